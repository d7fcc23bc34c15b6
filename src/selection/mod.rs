//! Which toolkit applies here, and why.

mod context;
mod external;
mod machine;
pub mod python;
mod toolkit;

use std::fmt;
use std::path::PathBuf;

use crate::config::keys;
use crate::model::component::{Parts, Profile};
use crate::model::library::{Library, LibraryRequest};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::project::lock::LockedToolkit;
use crate::project::{Project, pin};
use crate::python::{Place, PythonEnv, startup_file};
use crate::store::{Installed, PackageKind};
use crate::util::error::{Error, Result, error};
use crate::util::vars::Vars;
use crate::util::{files, text};
pub use context::Context;
pub use context::VERSION_VARIABLE;
pub use external::{ExternalToolkit, ROOT_VARIABLES, Sign};
pub use toolkit::{Toolkit, all, all_with_private, find};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    Argument,
    Variable,
    /// The `run` or `exec` that this process runs under.
    Inherited,
    Pin(PathBuf),
    /// The start-up file of the Python environment.
    EnvironmentPin(PathBuf),
    /// A package of the active Python environment.
    Framework {
        package: String,
        prefix: PathBuf,
    },
    /// What the project's files call for. Only `run` takes that.
    Detected,
    Default(Owner),
    /// The default stands back for a toolkit that was activated by other means.
    Yielded(ExternalToolkit),
    Nothing,
}

/// Whose settings name the default.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    User,
    Site,
}

impl Reason {
    /// Whether it applies without anyone having asked for it here.
    pub fn is_default(&self) -> bool {
        matches!(self, Self::Default(_) | Self::Framework { .. })
    }

    /// Whether nobody asked for this toolkit here, so that any pin which a program comes upon beats it.
    pub fn is_fallback(&self) -> bool {
        self.is_default() || matches!(self, Self::Yielded(_) | Self::Nothing)
    }

    pub fn id(&self) -> &'static str {
        match self {
            Self::Argument => "argument",
            Self::Variable => "variable",
            Self::Inherited => "inherited",
            Self::Pin(_) => "pin",
            Self::EnvironmentPin(_) => "environment_pin",
            Self::Framework { .. } => "framework",
            Self::Detected => "detected",
            Self::Default(_) => "default",
            Self::Yielded(ExternalToolkit { sign: Sign::CudaHome, .. }) => "cuda_home",
            Self::Yielded(_) => "other_toolkit",
            Self::Nothing => "nothing",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument => f.write_str("the command line"),
            Self::Variable => f.write_str(VERSION_VARIABLE),
            Self::Pin(path) | Self::EnvironmentPin(path) => f.write_str(&files::described(path)),
            Self::Framework { package, prefix } => write!(f, "the {package} in {}", prefix.display()),
            Self::Inherited => f.write_str("the cudaup command that started this one"),
            Self::Detected => f.write_str("the project's files"),
            Self::Default(Owner::User) => f.write_str("your default"),
            Self::Default(Owner::Site) => f.write_str("the site's default"),
            Self::Yielded(external) => write!(f, "{external}; your default yields to it"),
            Self::Nothing => f.write_str("nothing: there is no pin and no default"),
        }
    }
}

/// What is asked for here, installed or not.
#[derive(Debug, Clone)]
pub struct ToolkitRequest {
    pub request: Request,
    pub reason: Reason,
    pub project: Option<Project>,
}

#[derive(Debug, Clone)]
pub struct Selection {
    pub asked: ToolkitRequest,
    /// `None` leaves the machine as it is without cudaup.
    pub toolkit: Option<Toolkit>,
    /// The project's libraries, each with its prefix if it is installed.
    pub libraries: Vec<(LibraryRequest, Option<Installed>)>,
}

impl ToolkitRequest {
    /// `users_vars` is the environment without cudaup's own changes.
    pub fn here(
        context: &Context,
        users_vars: &Vars,
        explicit: Option<&Request>,
        external: impl FnOnce() -> Option<ExternalToolkit>,
    ) -> Result<Self> {
        let project = context.project()?;
        let (request, reason) = if let Some(request) = explicit {
            (request.clone(), Reason::Argument)
        } else if let Some(text) = users_vars.text(VERSION_VARIABLE) {
            (text.parse().map_err(|cause: Error| cause.within(VERSION_VARIABLE))?, Reason::Variable)
        } else if let Some(project) = &project {
            (pin::read(&project.pin_path())?, Reason::Pin(project.pin_path()))
        } else {
            without_pin(context, users_vars, external)?
        };
        request.refuse_other_number()?;
        Ok(Self { request: context.normalize_request(request), reason, project })
    }

    /// For a command's own Python environment, which need not be activated.
    pub fn or_pin_of(self, python: impl FnOnce() -> Option<PythonEnv>) -> Result<Self> {
        let python = if self.reason.is_default() || self.reason == Reason::Nothing { python() } else { None };
        let pin = python.as_ref().map(startup_file::pin).transpose()?.flatten();
        Ok(pin.map_or(self, |(request, file)| Self { request, reason: Reason::EnvironmentPin(file), project: None }))
    }

    pub fn locked(&self) -> Option<&LockedToolkit> {
        self.project.as_ref()?.lock.as_ref()?.find(&self.request, Platform::host())
    }

    pub fn libraries(&self) -> &[LibraryRequest] {
        self.project.as_ref().map_or(&[], |project| &project.manifest.libraries)
    }

    pub fn select(self, context: &Context) -> Result<Selection> {
        if self.request == Request::System {
            return Ok(Selection { asked: self, toolkit: None, libraries: Vec::new() });
        }
        let toolkit = find(context, &self.request, self.locked())?.ok_or_else(|| self.not_installed(context))?;
        let library = |request: &LibraryRequest| {
            (request.clone(), find_library(context, request, &toolkit.version, self.locked()))
        };
        let libraries = self.libraries().iter().map(library).collect();
        Ok(Selection { asked: self, toolkit: Some(toolkit), libraries })
    }

    /// The command that installs all that is asked for here.
    pub fn install_command(&self) -> String {
        self.version_to_name().map_or("cudaup install".into(), |version| format!("cudaup install {version}"))
    }

    /// What `cudaup install` has to be told. A pin speaks for itself.
    pub fn version_to_name(&self) -> Option<String> {
        (!matches!(self.reason, Reason::Pin(_))).then(|| self.request.to_string())
    }

    pub fn not_installed(&self, context: &Context) -> Error {
        let request = &self.request;
        let what = match (request, self.locked()) {
            (Request::Linked(name), _) => format!("no toolkit is linked as `{name}`"),
            (_, Some(locked)) => {
                format!("CUDA {} from {}, as cudaup.lock has it, is not installed", locked.version, locked.source)
            }
            (Request::Latest, None) => "no toolkit is installed".to_owned(),
            (_, None) => format!("CUDA {request} is not installed"),
        };
        let error = if self.reason == Reason::Argument {
            Error::new(what)
        } else {
            error!("{what} (chosen by {})", self.reason)
        };
        if let Request::Linked(name) = request {
            return error.hint(hint_for_name(context, name));
        }
        match request.nvcc_number_hint() {
            Some(hint) => error.hint(hint),
            None => error.install(self.version_to_name()),
        }
    }
}

impl Selection {
    pub fn require_toolkit(&self) -> Result<&Toolkit> {
        self.toolkit.as_ref().ok_or_else(|| match &self.asked.reason {
            Reason::Nothing => {
                error!("no toolkit is selected here").hint("run `cudaup use VERSION` or `cudaup default VERSION`")
            }
            reason => error!("the system's toolkit is selected (by {reason})")
                .hint("name a version, or run `cudaup use VERSION`"),
        })
    }

    /// What `cudaup.toml` asks for that the installed toolkit lacks.
    pub fn missing_components(&self) -> Vec<String> {
        let installed = self.toolkit.as_ref().and_then(|toolkit| toolkit.installed.as_ref());
        let Some((installed, Project { manifest, .. })) = installed.zip(self.asked.project.as_ref()) else {
            return Vec::new();
        };
        installed.header.missing(&Parts::new(manifest.profile.unwrap_or(Profile::Minimal), manifest.components.clone()))
    }

    /// Building against some other cuDNN would be a silent fall-through.
    pub fn require_libraries(&self) -> Result<()> {
        match (self.libraries.iter().find(|(_, installed)| installed.is_none()), &self.asked.project) {
            (Some((request, _)), Some(project)) => {
                let version = (self.asked.reason == Reason::Argument).then(|| self.asked.request.to_string());
                Err(error!("{request} is not installed (chosen by {})", project.manifest_path().display())
                    .install(version))
            }
            _ => Ok(()),
        }
    }
}

/// The active Python environment, else the default. Both yield to a toolkit that was activated by other means.
fn without_pin(
    context: &Context,
    users_vars: &Vars,
    external: impl FnOnce() -> Option<ExternalToolkit>,
) -> Result<(Request, Reason)> {
    let place = Place { vars: users_vars, cwd: Some(context.cwd()?), project: None };
    let default = context.settings.value(&keys::DEFAULT)?;
    let of_python =
        place.activated().map(|python| of_environment(context, &python, default.as_ref())).transpose()?.flatten();
    let owner = if context.settings.is_from_site(&keys::DEFAULT) { Owner::Site } else { Owner::User };
    let Some(chosen) = of_python.or(default.map(|default| (default, Reason::Default(owner)))) else {
        return Ok((Request::System, Reason::Nothing));
    };
    Ok(external().map_or(chosen, |external| (Request::System, Reason::Yielded(external))))
}

fn of_environment(
    context: &Context,
    python: &PythonEnv,
    default: Option<&Request>,
) -> Result<Option<(Request, Reason)>> {
    if let Some((request, file)) = startup_file::pin(python)? {
        return Ok(Some((request, Reason::EnvironmentPin(file))));
    }
    let Some(python::EnvironmentCuda { package, cuda }) = python::cuda_of(python) else { return Ok(None) };
    let reason = Reason::Framework { package, prefix: python.prefix.clone() };
    Ok(python::instead_of_default(context, python, &cuda, default).map(|request| (request, reason)))
}

/// For a name that no toolkit is linked as.
fn hint_for_name(context: &Context, name: &str) -> String {
    if Library::parse(name).is_ok() {
        return format!("that is a library: run `cudaup library add {name}`");
    }
    let links: Vec<_> = context.stores().flat_map(|store| store.links()).map(|link| link.name).collect();
    match text::nearest(name, links.iter().map(String::as_str).chain(["latest", "system"])) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("run `cudaup link {name} PATH`, or ask for a version such as 12.4"),
    }
}

/// The locked build of a library, else the newest installed one that fits the toolkit.
pub fn find_library(
    context: &Context,
    request: &LibraryRequest,
    cuda: &Version,
    locked: Option<&LockedToolkit>,
) -> Option<Installed> {
    let locked = locked.and_then(|locked| locked.library(request));
    let fits = |installed: &Installed| {
        let header = &installed.header;
        installed.fits_host()
            && request.admits(&header.version)
            && header.cuda.as_ref().is_some_and(|served| cuda.starts_with(served))
            && locked.is_none_or(|build| build.version == header.version && header.agrees_with(&build.archives))
    };
    let candidates = context.stores().flat_map(|store| {
        let roots = files::children(&store.folder_of(PackageKind::Libraries)).into_iter();
        roots
            .filter(|root| files::name(root).starts_with(request.library.name()))
            .filter_map(|root| store.open(&root).ok()?)
    });
    candidates.filter(fits).min_by(|a, b| b.header.version.cmp(&a.header.version))
}
