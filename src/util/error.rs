//! The one error type: a cause, a fix, and a kind that callers can react to.

use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// What the hint proposes, if that is all there is to do.
    pub remedy: Option<Remedy>,
}

#[derive(Debug, Clone)]
pub enum Remedy {
    /// `cudaup install`, with a version unless the project names it.
    Install(Option<String>),
    Command(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Failure,
    /// The command line is wrong.
    Usage,
    /// A source does not have this; another may.
    Missing,
    /// A source gives no usable answer; another may.
    Unreachable,
    /// A server answers 403 or another 4xx, which many do for a file that is not there.
    Forbidden,
    /// The lock lacks something that `--locked` needs.
    Stale,
    /// Bytes that cannot be parsed. The checksum tells whether they are damaged or just unknown.
    Malformed,
    /// Bytes that are not the ones asked for.
    Checksum,
    /// Exit with this status. An empty message prints nothing.
    Exit(u8),
}

impl Kind {
    /// As `--json` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failure | Self::Exit(_) => "failure",
            Self::Usage => "usage",
            Self::Missing => "missing",
            Self::Unreachable | Self::Forbidden => "unreachable",
            Self::Stale => "stale",
            Self::Malformed | Self::Checksum => "checksum",
        }
    }
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { kind: Kind::Failure, message: message.into(), hint: None, remedy: None }
    }

    pub fn silent(status: u8) -> Self {
        Self::new("").kind(Kind::Exit(status))
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        (self.hint, self.remedy) = (Some(hint.into()), None);
        self
    }

    /// Gives the hint to run a command.
    pub fn run(self, command: impl Into<String>) -> Self {
        let command = command.into();
        Self { hint: Some(format!("run `{command}`")), remedy: Some(Remedy::Command(command)), ..self }
    }

    pub fn install(self, request: Option<String>) -> Self {
        let version = request.as_ref().map(|request| format!(" {request}")).unwrap_or_default();
        Self { remedy: Some(Remedy::Install(request)), ..self.run(format!("cudaup install{version}")) }
    }

    pub fn kind(mut self, kind: Kind) -> Self {
        self.kind = kind;
        self
    }

    /// Names the file, line or variable that the error is about.
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    pub fn allows_another_source(&self) -> bool {
        matches!(self.kind, Kind::Missing | Kind::Unreachable | Kind::Forbidden)
    }

    pub fn status(&self) -> u8 {
        match self.kind {
            Kind::Usage => 2,
            Kind::Exit(status) => status,
            _ => 1,
        }
    }

    pub fn one_line(&self) -> String {
        let message = self.message.replace('\n', " ");
        self.hint.as_ref().map_or(message.clone(), |hint| format!("{message}; {hint}"))
    }
}

/// Builds an [`Error`] from a format string.
macro_rules! error {
    ($($argument:tt)*) => { $crate::util::error::Error::new(format!($($argument)*)) };
}
pub(crate) use error;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::new(format!("the disk or your quota is full: {error}")).hint(MAKE_ROOM)
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Self::new(error.to_string())
                .hint("check the permissions of that path; CUDAUP_HOME moves the store to a folder that you own"),
            _ => Self::new(error.to_string()),
        }
    }
}

/// Lets an error pass through readers that only know `io::Error`.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

pub const MAKE_ROOM: &str =
    "free some space (`cudaup prune`), take less (`--profile minimal`), or set CUDAUP_HOME to a larger disk";

pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
