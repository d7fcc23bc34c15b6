//! A URL or a path. Shown without its credentials.

use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use url::Url;

use super::address::{Address, Transport};
use crate::util::error::{Error, Kind, Result, error};
use crate::util::files;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    Url(Address),
    File(PathBuf),
}

impl Location {
    pub fn parse(typed: &Path) -> Result<Self> {
        Self::refuse_login_without_scheme(&typed.to_string_lossy())?;
        let Some(text) = typed.to_str().map(str::trim).filter(|text| text.contains("://")) else {
            return Ok(Self::File(files::absolute(typed)));
        };
        // The text may hold a password, so the message does not repeat it.
        let invalid = |cause: &dyn fmt::Display| {
            error!("the URL is not valid: {cause}")
                .hint("write an http(s) URL, with special characters %-encoded, or a path")
        };
        let url = Url::parse(text).map_err(|cause| invalid(&cause))?;
        match url.scheme() {
            "http" | "https" => Ok(Self::Url(Address::new(url))),
            "file" => url.to_file_path().map(Self::File).map_err(|()| invalid(&"it names a host")),
            scheme => Err(invalid(&format_args!("{scheme} is not supported"))),
        }
    }

    /// As a path, such text would be shown and stored with its password.
    pub fn refuse_login_without_scheme(text: &str) -> Result<()> {
        let start = text.split('/').next().unwrap_or_default();
        if start.contains('@') && start.contains(':') {
            return Err(error!("the URL has a login, but no scheme").hint("start it with https://"));
        }
        Ok(())
    }

    /// Appends a relative path. One that ends in `/` names a folder.
    pub fn join(&self, path: &str) -> Self {
        match self {
            Self::File(folder) => Self::File(folder.join(path)),
            Self::Url(base) => Self::Url(base.with_path(|base| format!("{}/{path}", base.trim_end_matches('/')))),
        }
    }

    /// Where a link on the page at this location leads. A server does not get to name this machine's files.
    pub fn link(&self, target: &str) -> Option<Self> {
        let base = match self {
            Self::Url(address) => address.url().clone(),
            Self::File(folder) => Url::from_directory_path(folder).ok()?,
        };
        let mut url = base.join(target).ok()?;
        url.set_fragment(None);
        match (url.scheme(), self) {
            ("http" | "https", Self::Url(address)) => Some(Self::Url(address.to(url))),
            ("http" | "https", Self::File(_)) => Some(Self::Url(Address::new(url))),
            ("file", Self::File(_)) => url.to_file_path().ok().map(Self::File),
            _ => None,
        }
    }

    /// Changes it if it is a URL.
    pub fn map_address(self, change: impl FnOnce(Address) -> Address) -> Self {
        match self {
            Self::Url(address) => Self::Url(change(address)),
            file @ Self::File(_) => file,
        }
    }

    pub fn with_transport(self, transport: &Transport) -> Self {
        self.map_address(|address| address.with_transport(transport.clone()))
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Url(address) => {
                let name = address.url().path().rsplit('/').next().unwrap_or_default();
                percent_decode_str(name).decode_utf8_lossy().into_owned()
            }
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Url(_))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Url(address) => address.fmt(f),
        }
    }
}

pub fn open(path: &Path) -> Result<fs_err::File> {
    if path.is_dir() {
        return Err(error!("{} is a folder, not a file", path.display()).hint("name the file itself"));
    }
    fs_err::File::open(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => error!("{} does not exist", path.display())
            .kind(Kind::Missing)
            .hint("check the path, or that the mirror holds it"),
        _ => Error::from(cause),
    })
}
