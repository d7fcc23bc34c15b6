//! Picks a decoder by magic number.

use std::io::{self, BufRead, Cursor, Read};

use super::errors::malformed;
use super::looks_like_html;

/// xz's own presets need at most 65 MiB.
const XZ_MEMORY_LIMIT: u64 = 1 << 30;

pub fn decoder<'a>(mut stream: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    stream.by_ref().take(512).read_to_end(&mut start)?;
    let stream = Cursor::new(start.clone()).chain(stream);
    Ok(match start[..] {
        [0x1F, 0x8B, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => {
            let state = liblzma::stream::Stream::new_stream_decoder(XZ_MEMORY_LIMIT, liblzma::stream::CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(stream, state))
        }
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Box::new(zstd::Decoder::with_buffer(stream)?),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(stream)),
        _ if start.get(257..262) == Some(b"ustar") => Box::new(stream),
        _ if looks_like_html(&start) => return Err(malformed("it is a web page (HTML), not an archive").into()),
        _ => return Err(malformed("it is not a tar archive, plain or with gzip, xz, zstd or bzip2").into()),
    })
}
