//! HTTP requests: logins, redirects, and what is worth retrying.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{ACCEPT, CONTENT_RANGE, HeaderName, LOCATION, RANGE, RETRY_AFTER};

use super::address::{Address, Login, Transport};
use super::location::{self, Location};
use super::{netrc, transport};
use crate::util::error::root_cause;
use crate::util::error::{Error, Kind, Result, error};
use crate::util::{files, text, ui};

const MAX_REDIRECTS: usize = 10;
const RETRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Connection {
    /// How long a server may say nothing.
    pub silence: Duration,
    pub offline: bool,
    pub netrc: Option<std::path::PathBuf>,
}

pub struct Client {
    /// By transport, and by whether it verifies certificates.
    http: Mutex<HashMap<(Arc<Transport>, bool), reqwest::blocking::Client>>,
    silence: Duration,
    offline: bool,
    netrc: String,
    /// How first contact with each host went. One that is down is not waited for twice.
    hosts: Mutex<HashMap<url::Origin, Result<()>>>,
}

/// A failed attempt, and whether another could succeed.
pub enum Fault {
    Lasting(Error),
    Passing(Error, Option<Duration>),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

/// Counts failures in a row, and waits longer after each.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    /// How long to wait before the next attempt, or the error to give up with.
    pub fn after(&mut self, fault: Fault) -> Result<(Duration, Error)> {
        match fault {
            Fault::Passing(error, asked) if self.0 < RETRIES && asked.is_none_or(|wait| wait <= LONGEST_WAIT) => {
                self.0 += 1;
                Ok((asked.unwrap_or(Duration::from_millis(125 << self.0)), error))
            }
            Fault::Passing(error, _) | Fault::Lasting(error) => Err(error),
        }
    }
}

impl Client {
    pub fn new(connection: Connection) -> Self {
        let Connection { silence, offline, netrc } = connection;
        let netrc = netrc.and_then(|path| text::read(&path, 1 << 20).ok()?).unwrap_or_default();
        Self { http: Mutex::default(), silence, offline, netrc, hosts: Mutex::default() }
    }

    /// Reads an index or a manifest. A local folder reads as the names in it.
    pub fn read(&self, location: &Location, limit: u64) -> Result<Vec<u8>> {
        let read = |stream: &mut dyn Read| {
            let mut bytes = Vec::new();
            stream.take(limit + 1).read_to_end(&mut bytes).map(|_| bytes)
        };
        let bytes = match location {
            Location::File(path) if path.is_dir() => files::children(path)
                .iter()
                .flat_map(|child| format!("{}\n", files::name(child)).into_bytes())
                .collect(),
            Location::File(path) => read(&mut location::open(path)?)?,
            Location::Url(url) => {
                self.retrying(|| read(&mut self.get(url, None)?).map_err(|cause| interrupted(url, &cause)))?
            }
        };
        within_limit(bytes, limit, location)
    }

    /// Reads a page in one of the `formats`. Also returns the address that its links are relative to.
    pub fn read_page(&self, url: &Address, formats: &str, limit: u64) -> Result<(Vec<u8>, Location)> {
        let (bytes, address) = self.retrying(|| {
            let ((response, address), mut bytes) = (self.send(url, Some((ACCEPT, formats.to_owned())))?, Vec::new());
            response.take(limit + 1).read_to_end(&mut bytes).map_err(|cause| interrupted(url, &cause))?;
            Ok((bytes, address))
        })?;
        Ok((within_limit(bytes, limit, &Location::Url(url.clone()))?, Location::Url(address)))
    }

    /// Lets `parse` read a document as it arrives. It starts again if the connection drops.
    pub fn parse<T>(&self, location: &Location, parse: impl Fn(&mut dyn Read) -> Result<T>) -> Result<T> {
        let url = match location {
            Location::File(path) => return parse(&mut location::open(path)?),
            Location::Url(url) => url,
        };
        self.retrying(|| {
            let mut body = Watched { stream: self.get(url, None)?, failure: None };
            let parsed = parse(&mut body);
            match body.failure {
                Some(cause) => Err(interrupted(url, &cause)),
                None => Ok(parsed?),
            }
        })
    }

    /// Finds out that a file is there, and its size if the server tells.
    pub fn probe(&self, location: &Location) -> Result<Option<u64>> {
        match location {
            Location::File(path) => Ok(Some(location::open(path)?.metadata()?.len())),
            // Not HEAD, which signed URLs and some mirrors refuse.
            Location::Url(url) => self.retrying(|| {
                let response = self.get(url, Some((0, 0)))?;
                Ok(match response.status() {
                    StatusCode::OK => response.content_length(),
                    _ => content_range(&response).map(|(_, total)| total),
                })
            }),
        }
    }

    pub(super) fn retrying<T>(&self, attempt: impl Fn() -> Result<T, Fault>) -> Result<T> {
        let mut backoff = Backoff::default();
        loop {
            let (wait, cause) = match attempt() {
                Ok(value) => return Ok(value),
                Err(fault) => backoff.after(fault)?,
            };
            ui::say!("  {cause}; retrying in {:.1} s", wait.as_secs_f32());
            std::thread::sleep(wait);
        }
    }

    /// One attempt. The answer is a success, or 416 to a `range`.
    pub(super) fn get(&self, url: &Address, range: Option<(u64, u64)>) -> Result<Response, Fault> {
        Ok(self.send(url, range.map(|(first, last)| (RANGE, format!("bytes={first}-{last}"))))?.0)
    }

    /// Also returns the address that the redirects ended at.
    fn send(&self, url: &Address, extra: Option<(HeaderName, String)>) -> Result<(Response, Address), Fault> {
        if self.offline {
            let refusal = error!("{url} is on the network, and cudaup is offline")
                .hint("drop --offline (or the `offline` setting), or set a mirror that is a folder");
            return Err(refusal.kind(Kind::Unreachable).into());
        }
        let is_ranged = extra.as_ref().is_some_and(|(name, _)| name == RANGE);
        let mut current = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_to(&current, extra.clone())?;
            let target = if response.status().is_redirection() { header(&response, &LOCATION) } else { None };
            match target.and_then(|target| Location::Url(current.clone()).link(target)) {
                Some(Location::Url(next)) => current = next,
                _ => return Ok((check_status(url, response, is_ranged)?, current)),
            }
        }
        Err(unreachable(url, &Error::new("too many redirects")).into())
    }

    fn send_to(&self, url: &Address, extra: Option<(HeaderName, String)>) -> Result<Response, Fault> {
        let (hosts, origin) = (|| self.hosts.lock().unwrap_or_else(PoisonError::into_inner), url.url().origin());
        let answered_before = hosts().get(&origin).cloned().transpose()?.is_some();
        let mut request = self.http(url)?.get(url.url().clone());
        if let Some((name, value)) = extra {
            request = request.header(name, value);
        }
        request = match url.login().cloned().or_else(|| self.netrc_login(url)) {
            Some(Login::Basic { user, password }) => request.basic_auth(user, password),
            Some(Login::Bearer(token)) => request.bearer_auth(token),
            None => request,
        };
        match request.send().map_err(reqwest::Error::without_url) {
            Ok(response) => {
                hosts().insert(origin, Ok(()));
                Ok(response)
            }
            Err(cause) if cause.is_connect() && !answered_before => {
                let error = unreachable(url, &cause);
                hosts().insert(origin, Err(error.clone()));
                Err(error.into())
            }
            Err(cause) if cause.is_builder() => Err(unreachable(url, &cause).into()),
            Err(cause) => Err(interrupted(url, &cause)),
        }
    }

    fn netrc_login(&self, url: &Address) -> Option<Login> {
        let takes_default = url.netrc_default.as_deref() == Some(&url.url().origin());
        let (user, password) = netrc::login(&self.netrc, url.host(), takes_default)?;
        Some(Login::Basic { user, password: Some(password) })
    }

    fn http(&self, url: &Address) -> Result<reqwest::blocking::Client> {
        let mut clients = self.http.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (url.transport.clone(), url.is_verified());
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = transport::client(&url.transport, url.is_verified(), self.silence)?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

fn within_limit(bytes: Vec<u8>, limit: u64, location: &Location) -> Result<Vec<u8>> {
    if bytes.len() as u64 > limit {
        return Err(error!("{location} is larger than the limit of {}", ui::size(limit)).kind(Kind::Unreachable));
    }
    Ok(bytes)
}

/// Keeps a failure of the network apart from the complaints of whoever reads through it.
struct Watched {
    stream: Response,
    failure: Option<std::io::Error>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.stream.read(buffer).map_err(|cause| {
            self.failure = Some(cause);
            std::io::Error::other("the download stopped")
        })
    }
}

fn check_status(url: &Address, response: Response, ranged: bool) -> Result<Response, Fault> {
    let status = response.status();
    let refused = error!("{url} answered {status}").kind(Kind::Unreachable);
    Err(match status.as_u16() {
        200..=299 => return Ok(response),
        416 if ranged => return Ok(response),
        404 | 410 => refused.kind(Kind::Missing).hint("check the URL or the mirror setting").into(),
        401 => refused.hint(LOGIN).into(),
        403 => refused.kind(Kind::Forbidden).hint(LOGIN).into(),
        407 => refused.hint(PROXY_LOGIN).into(),
        408 | 425 | 429 | 500 | 502..=504 => Fault::Passing(refused.hint("try again later"), retry_after(&response)),
        400..=499 => refused.kind(Kind::Forbidden).hint("check the URL or the mirror setting").into(),
        _ => refused.hint("check the URL or the mirror setting").into(),
    })
}

const LOGIN: &str = "put the login for this host in ~/.netrc or in the mirror's URL; cudaup asks no keyring";
const SELF_SIGNED: &str = "cudaup cannot verify a server whose certificate is its own authority; give the server one that an \
    authority signed, or exempt it in pip's trusted-host, uv's allow-insecure-host or conda's ssl_verify, and set no mirror";
const PROXY_LOGIN: &str = "put the proxy's login in its variable: HTTPS_PROXY=http://USER:PASSWORD@HOST:PORT";

fn unreachable(url: &Address, cause: &dyn std::error::Error) -> Error {
    let cause = root_cause(cause);
    let hint = match cause.to_lowercase() {
        text if text.contains("causedasendentity") => SELF_SIGNED,
        text if text.contains("certificate") => {
            "if your network has its own certificate authority, name its file in SSL_CERT_FILE"
        }
        text if text.contains("proxy auth") => PROXY_LOGIN,
        _ => "check the network and HTTPS_PROXY, or set a mirror (`cudaup config list`)",
    };
    error!("cannot reach {}: {cause}", url.url().origin().ascii_serialization()).kind(Kind::Unreachable).hint(hint)
}

pub(super) fn interrupted(url: &Address, cause: &dyn std::error::Error) -> Fault {
    let error = error!("the download of {url} stopped: {}", root_cause(cause))
        .hint("run the command again to resume; on a slow link, raise CUDAUP_TIMEOUT");
    Fault::Passing(error.kind(Kind::Unreachable), None)
}

pub(super) fn header<'a>(response: &'a Response, name: &HeaderName) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The first byte of a partial answer, and the size of the whole file.
pub(super) fn content_range(response: &Response) -> Option<(u64, u64)> {
    let (range, total) = header(response, &CONTENT_RANGE)?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, total.parse().ok()?))
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = header(response, &RETRY_AFTER)?.trim();
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until)
}
