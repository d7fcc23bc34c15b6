//! A URL that may hold a secret. Outside this folder it can be shown and stored only without it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use url::{Origin, Url};

const MASK: &str = "***";
/// The shortest tokens that package servers issue.
const TOKEN_LENGTH: usize = 16;

#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    /// Without its login.
    url: Url,
    /// Goes to that origin alone, wherever links and redirects lead.
    login: Option<Arc<(Origin, Login)>>,
    /// The server that a netrc file's `default` entry may go to.
    pub(super) netrc_default: Option<Arc<Origin>>,
    pub(super) transport: Arc<Transport>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Login {
    Basic { user: String, password: Option<String> },
    Bearer(String),
}

/// How the tool that names an address connects to it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Transport {
    /// Files or folders of certificates that are trusted beside the system's.
    pub ca_bundles: Vec<PathBuf>,
    /// The files that hold a client certificate and its key.
    pub identity: Vec<PathBuf>,
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Vec<String>,
    /// Each a host, a host with its port, or `*`. Their certificates are not verified.
    pub insecure_hosts: Vec<String>,
    /// Text from variables, which is how people keep a token out of a file.
    pub secrets: Vec<String>,
}

impl Address {
    pub(super) fn new(url: Url) -> Self {
        Self { url: url.clone(), login: None, netrc_default: None, transport: Arc::default() }.to(url)
    }

    /// Another URL that this one leads to, with the same transport.
    pub(super) fn to(&self, mut url: Url) -> Self {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = if url.username().is_empty() && url.password().is_none() {
            self.login.clone()
        } else {
            let login = Login::Basic { user: decoded(url.username()), password: url.password().map(decoded) };
            Some(Arc::new((url.origin(), login)))
        };
        let _ = url.set_username("").and(url.set_password(None));
        Self { url, login, ..self.clone() }
    }

    pub fn with_path(&self, change: impl FnOnce(&str) -> String) -> Self {
        let mut changed = self.clone();
        changed.url.set_path(&change(self.url.path()));
        changed
    }

    pub fn with_transport(self, transport: Transport) -> Self {
        Self { transport: Arc::new(transport), ..self }
    }

    /// pip, uv and conda send a netrc file's `default` entry, which is meant for a server that the user named.
    pub fn with_netrc_default(self) -> Self {
        Self { netrc_default: Some(self.url.origin().into()), ..self }
    }

    /// A login in the URL itself wins.
    pub fn or_login(mut self, login: Option<Login>) -> Self {
        self.login = self.login.or(login.map(|login| Arc::new((self.url.origin(), login))));
        self
    }

    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn login(&self) -> Option<&Login> {
        let (origin, login) = self.login.as_deref()?;
        let as_http = || Url::parse(&self.url.as_str().replacen("https:", "http:", 1)).map(|url| url.origin());
        (*origin == self.url.origin() || as_http().is_ok_and(|upgraded| upgraded == *origin)).then_some(login)
    }

    pub(super) fn is_verified(&self) -> bool {
        let with_port = format!("{}:{}", self.host(), self.url.port_or_known_default().unwrap_or_default());
        let names_it = |entry: &String| {
            let host = entry.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or_default();
            ["*", self.host(), &with_port].iter().any(|name| name.eq_ignore_ascii_case(host))
        };
        !self.transport.insecure_hosts.iter().any(names_it)
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// Whether it lies at or below `prefix`, which may leave out the scheme.
    pub fn is_below(&self, prefix: &str) -> bool {
        let start = if prefix.contains("://") { url::Position::BeforeScheme } else { url::Position::BeforeHost };
        let rest = self.url[start..url::Position::AfterPath].strip_prefix(prefix.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn has_secret(&self) -> bool {
        self.login.is_some() || self.url.query().is_some() || self.segments().any(|segment| segment.is_none())
    }

    /// The path without its tokens and its first slash.
    pub fn public_path(&self) -> String {
        self.segments().flatten().collect::<Vec<_>>().join("/")
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.public_path() == path || self.url.path().trim_start_matches('/') == path
    }

    /// With its secrets, for a variable of the tool that is to connect.
    pub fn reveal(&self) -> String {
        let mut url = self.url.clone();
        if let Some(Login::Basic { user, password }) = self.login() {
            let encoded = |text: &str| text.replace('%', "%25");
            let _ = url.set_username(&encoded(user)).and(url.set_password(password.as_deref().map(encoded).as_deref()));
        }
        url.into()
    }

    /// `None` stands for a token: what follows conda's `/t/`, what a variable gave, and what looks random.
    fn segments(&self) -> impl Iterator<Item = Option<&str>> {
        let segments = self.url.path().split('/');
        segments.clone().zip(segments.skip(1)).map(|(before, segment)| {
            let is_from_variable = self.transport.secrets.iter().any(|secret| segment.contains(secret));
            (before != "t" && !is_from_variable && !looks_random(segment)).then_some(segment)
        })
    }
}

fn looks_random(segment: &str) -> bool {
    let has = |text: &str, class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let is_mixed = |text: &str| {
        let classes = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
        classes.into_iter().filter(|class| has(text, *class)).count()
    };
    let is_uuid = segment.len() >= 32 && segment.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    let is_base64 = segment.len() >= TOKEN_LENGTH && !segment.contains('.') && is_mixed(segment) == 3;
    let mut words = segment.split(|c: char| !c.is_ascii_alphanumeric());
    is_uuid || is_base64 || words.any(|word| word.len() >= TOKEN_LENGTH && is_mixed(word) > 1)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())?;
        self.segments().try_for_each(|segment| write!(f, "/{}", segment.unwrap_or(MASK)))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_secret_is_masked_and_nothing_else() {
        let cases = [
            ("me:pw@host/simple", Some("host/simple")),
            ("host/simple?sig=abc", Some("host/simple")),
            ("host/api/repo/t/abc/conda-forge", Some("host/api/repo/t/***/conda-forge")),
            ("host/t/abc", Some("host/t/***")),
            ("host/k3j4h5g6f7d8s9a0/team/simple/", Some("host/***/team/simple/")),
            ("host/1aB2c3-XyZ9_8qRs7tUv/team", Some("host/***/team")),
            ("host/123e4567-e89b-12d3-a456-426614174000/simple", Some("host/***/simple")),
            ("host/simple/nvidia-cuda-runtime-cu12/", None),
            ("host/a/nvidia_cublas_cu12-12.4.5.8-py3-none-manylinux2014_x86_64.whl", None),
            ("host/compute/cuda/12.4.1/local_installers/cuda_12.4.1_550.54.15_linux.run", None),
        ];
        for (written, masked) in cases {
            let address = Address::new(format!("https://{written}").parse().unwrap());
            assert_eq!(format!("{address:?}"), format!("https://{}", masked.unwrap_or(written)));
            assert_eq!(address.has_secret(), masked.is_some(), "{written}");
        }
    }

    #[test]
    fn a_login_follows_only_to_its_own_origin() {
        let cases = [
            ("http://a/", "http://a/file", true),
            ("http://a/", "https://a/file", true),
            ("https://a/", "http://a/file", false),
            ("https://a/", "https://a:8443/file", false),
            ("https://a/", "https://b/file", false),
        ];
        for (start, target, is_sent) in cases {
            let start = Address::new(start.replace("://", "://me:pw@").parse().unwrap());
            assert_eq!(start.to(target.parse().unwrap()).login().is_some(), is_sent, "{target}");
        }
    }
}
