//! A loopback file server that misbehaves on request. It also serves as an HTTP proxy for itself.

use std::io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub path: String,
    /// Lower-case names, as one text.
    pub headers: String,
    pub range: Option<(usize, usize)>,
    /// How many requests for this path came before.
    pub repeat: usize,
    pub sent: usize,
}

pub enum Answer {
    Normal,
    IgnoreRange,
    /// With these header lines.
    Status(u16, String),
    /// Closes the connection after this many bytes of the body.
    Drop(usize),
    /// Falls silent after this many bytes of the body.
    Stall(usize),
    /// Sends the body in this many slices, 100 ms apart.
    Trickle(usize),
    /// Serves these bytes instead of the file.
    Instead(Vec<u8>),
    /// Likewise, as HTML.
    Page(String),
}

trait Content: Read + Seek {}

impl<T: Read + Seek> Content for T {}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn plain(root: &Path) -> Self {
        Self::start(root, |_| Answer::Normal)
    }

    pub fn start(root: &Path, behaviour: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let (shared, root, behaviour) = (server.clone(), root.to_owned(), Arc::new(behaviour));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, root, behaviour) = (shared.clone(), root.clone(), behaviour.clone());
                std::thread::spawn(move || server.serve(stream, root, &*behaviour));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().clone()
    }

    pub fn bytes_sent(&self) -> usize {
        self.requests().iter().map(|request| request.sent).sum()
    }

    fn serve(&self, mut stream: TcpStream, root: PathBuf, behaviour: &dyn Fn(&Request) -> Answer) -> Option<()> {
        let mut lines =
            BufReader::new(stream.try_clone().ok()?).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let target = lines.next()?.split(' ').nth(1)?.to_owned();
        let path =
            target.strip_prefix("http://").map_or(&*target, |rest| &rest[rest.find('/').unwrap_or(0)..]).to_owned();
        let headers: String = lines.map(|line| line + "\n").collect();
        let range = headers.lines().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
        let range = range.map(|(first, last)| (first.parse().unwrap(), last.parse().unwrap_or(usize::MAX)));
        let mut log = self.log.lock().unwrap();
        let request = Request {
            repeat: log.iter().filter(|earlier| earlier.path == path).count(),
            path,
            headers,
            range,
            sent: 0,
        };
        let index = log.len();
        log.push(request.clone());
        drop(log);

        let answer = behaviour(&request);
        let file = root.join(&request.path[1..]);
        let listing = || {
            cudaup::util::files::children(&file)
                .iter()
                .map(|path| format!("<a href='{0}'>{0}</a>", cudaup::util::files::name(path)))
                .collect::<String>()
        };
        let mut content: Box<dyn Content> = match (&answer, std::fs::File::open(&file)) {
            (Answer::Instead(bytes), _) => Box::new(Cursor::new(bytes.clone())),
            (Answer::Page(page), _) => Box::new(Cursor::new(page.clone())),
            (_, Ok(_)) if file.is_dir() => Box::new(Cursor::new(listing())),
            (_, Ok(file)) => Box::new(file),
            (_, Err(_)) => Box::new(Cursor::new("")),
        };
        let size = content.seek(SeekFrom::End(0)).ok()? as usize;
        let (status, extra, wanted) = match (&answer, range) {
            (Answer::Status(status, extra), _) => (*status, extra.clone(), 0..0),
            (Answer::Page(_), _) => (200, "Content-Type: text/html\r\n".into(), 0..size),
            _ if size == 0 => (404, String::new(), 0..0),
            (Answer::IgnoreRange, _) | (_, None) => (200, String::new(), 0..size),
            (_, Some((first, _))) if first >= size => (416, String::new(), 0..0),
            (_, Some((first, last))) => {
                let last = last.min(size - 1);
                (206, format!("Content-Range: bytes {first}-{last}/{size}\r\n"), first..last + 1)
            }
        };
        let mut body = vec![0; wanted.len()];
        content.seek(SeekFrom::Start(wanted.start as u64)).and_then(|_| content.read_exact(&mut body)).ok()?;
        let body = &body[..];
        write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n{extra}\r\n", body.len())
            .ok()?;
        let (part, slice) = match answer {
            Answer::Drop(bytes) | Answer::Stall(bytes) => (&body[..bytes.min(body.len())], 1 << 16),
            Answer::Trickle(slices) => (body, body.len() / slices + 1),
            _ => (body, 1 << 16),
        };
        for slice in part.chunks(slice) {
            self.log.lock().unwrap()[index].sent += slice.len();
            stream.write_all(slice).ok()?;
            if matches!(answer, Answer::Trickle(_)) {
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        if matches!(answer, Answer::Stall(_)) && part.len() < body.len() {
            std::thread::sleep(Duration::from_secs(60));
        }
        Some(())
    }
}

/// A loopback address where nothing listens.
pub const CLOSED: &str = "http://127.0.0.1:1";
