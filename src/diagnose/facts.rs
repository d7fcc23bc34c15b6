//! Everything that the checks look at, gathered once.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::build_tools::{self, Pick, Tool};
use super::host::ActiveCompiler;
use super::inventory::Contents;
use super::stock::Stock;
use crate::config::{ForwardCompat, keys};
use crate::detect::build_facts::{BuildFact, BuildFacts};
use crate::detect::constraint::FileLine;
use crate::detect::project_files::cargo;
use crate::detect::survey::Survey;
use crate::environment::forward_compat::Compat;
use crate::environment::library_path::Verdict;
use crate::environment::{Environment, Purpose, host_compiler};
use crate::host::driver::{self, Driver, Host};
use crate::host::ld_debug::LoaderLog;
use crate::host::loader::{Found, Loader};
use crate::host::toolkit_version;
use crate::model::compat::{self, DriverLevel};
use crate::model::library::is_cuda_soname;
use crate::model::version::Version;
use crate::python::PythonEnv;
use crate::python::packages::{self, Distribution};
use crate::python::wheels;
use crate::selection::Context;
use crate::selection::{Selection, Toolkit};
use crate::util::error::Result;
use crate::util::vars::Vars;
use crate::util::{files, text};

pub struct Facts<'a> {
    pub context: &'a Context,
    /// As they are: the checks are about what would happen if a command ran now.
    pub vars: &'a Vars,
    pub system_root: PathBuf,
    pub selection: Result<Selection>,
    pub python: Option<PythonEnv>,
    pub packages: Vec<Distribution>,
    pub inventory: Vec<Contents>,
    /// The folders of the Python environment that hold NVIDIA's libraries.
    pub python_libraries: Vec<PathBuf>,
    /// What the hook does with the toolkit's libraries here.
    pub library_path: Option<Verdict>,
    pub loader: Loader,
    pub picks: Vec<Pick>,
    pub compiler: Option<ActiveCompiler>,
    pub driver: Driver,
    pub(super) stock: OnceCell<Stock>,
    pub(super) copies: OnceCell<Vec<Found>>,
    build: OnceCell<BuildFacts>,
}

/// The cudarc that this project has locked.
pub struct CrateLimit {
    pub release: Version,
    pub newest_cuda: Version,
    pub place: String,
}

impl<'a> Facts<'a> {
    /// The driver is left empty, because probing it overlaps with this survey.
    pub fn survey(context: &'a Context, observed: Option<LoaderLog>) -> Self {
        let (environment, vars) = (Environment::of(context), &context.vars);
        let (selection, system_root) = (environment.select_for_tools(), driver::system_root(vars));
        let python = context.likely_python();
        let toolkit = selection.as_ref().ok().and_then(|selection| selection.toolkit.as_ref());
        let picks = build_tools::picks(vars, &system_root, toolkit);
        let runs_ours = |toolkit: &&Toolkit| {
            picks
                .iter()
                .find(|pick| pick.tool == Tool::Nvcc)
                .is_none_or(|pick| files::same_file(&pick.root, &toolkit.root))
        };
        let wish = context
            .host_compiler(selection.as_ref().ok().and_then(|selection| selection.asked.project.as_ref()))
            .unwrap_or_default();
        let chosen = toolkit
            .filter(runs_ours)
            .and_then(|toolkit| host_compiler::current(context, &environment.users_vars, toolkit, &wish));
        let inputs =
            selection.as_ref().ok().and_then(|selection| environment.inputs(selection, Purpose::Shell.into()).ok()?);
        let packages = python.as_ref().map(packages::installed).unwrap_or_default();
        let mut loader = loader_for(vars, python.as_ref());
        loader.observed = observed;
        Self {
            inventory: packages.iter().map(|package| Contents::of(package, &loader)).collect(),
            stock: OnceCell::new(),
            copies: OnceCell::new(),
            build: OnceCell::new(),
            library_path: inputs.map(|inputs| inputs.library_path.verdict),
            compiler: ActiveCompiler::find(
                vars,
                chosen,
                picks.iter().find(|pick| pick.tool == Tool::Nvcc).map(|pick| &*pick.root),
            ),
            packages,
            python_libraries: python.as_ref().map(library_folders).unwrap_or_default(),
            loader,
            driver: Driver::default(),
            context,
            vars,
            system_root,
            selection,
            python,
            picks,
        }
    }

    pub fn selected(&self) -> Option<&Toolkit> {
        self.selection.as_ref().ok()?.toolkit.as_ref()
    }

    pub fn pick(&self, tool: Tool) -> Option<&Pick> {
        self.picks.iter().find(|pick| pick.tool == tool)
    }

    /// The toolkit that `nvcc` runs, else the one that cudaup selects.
    pub fn toolkit(&self) -> Option<(&Path, &Version)> {
        let on_path = self.pick(Tool::Nvcc).and_then(|pick| Some((&*pick.root, pick.version.as_ref()?)));
        on_path.or_else(|| self.selected().map(|toolkit| (&*toolkit.root, &toolkit.version)))
    }

    /// The driver's level, with the forward-compatibility package that its programs get.
    pub fn effective_level(&self) -> DriverLevel {
        let on_path = self.loader.find("libcuda.so.1", &[]).and_then(|found| found.path.parent().map(Path::to_owned));
        let serves = |package: &Compat| match (self.driver.node(), self.driver.host) {
            (Some(node), Host::Described) => package.support.refusal(node, &package.support.cuda).is_none(),
            _ => Some(package.folder()) == on_path,
        };
        let is_off = matches!(self.context.settings.value(&keys::FORWARD_COMPAT), Ok(Some(ForwardCompat::Never)));
        let lifted = if is_off {
            None
        } else {
            Compat::all(self.context).into_iter().find(serves).map(|package| package.support.cuda)
        };
        DriverLevel { reported_cuda: lifted.or(self.driver.level.reported_cuda.clone()), ..self.driver.level.clone() }
    }

    /// The forward-compatibility `libcuda` that programs get here.
    pub fn compat_in_front(&self) -> Option<PathBuf> {
        if self.driver.host == Host::Described {
            return None;
        }
        let found = self.loader.find("libcuda.so.1", &[])?;
        Compat::all(self.context).iter().any(|package| found.path.starts_with(package.folder())).then_some(found.path)
    }

    pub fn crate_limit(&self) -> Option<CrateLimit> {
        let lock = files::ancestors_with(self.context.cwd().ok()?, "Cargo.lock").next()?.join("Cargo.lock");
        let (release, line) = cargo::locked_cudarc(&text::read_or_empty(&lock, 4 << 20))?;
        Some(CrateLimit {
            newest_cuda: compat::newest_cuda_of_cudarc(&release)?,
            place: format!("{}:{line}", lock.display()),
            release,
        })
    }

    /// The project's files are read only if a log calls for it.
    pub fn build_facts(&self) -> &BuildFacts {
        self.build.get_or_init(|| Survey::of_sources(self.context).map(|survey| survey.facts).unwrap_or_default())
    }

    pub fn place_of(&self, is_it: impl Fn(&BuildFact) -> bool) -> Option<&FileLine> {
        self.build_facts().iter().find(|(fact, _)| is_it(fact)).map(|(_, place)| place)
    }

    pub fn is_in_project(&self) -> bool {
        matches!(self.context.project(), Ok(Some(_)))
    }

    /// Whether cudaup put this file where it is.
    pub fn is_cudaups(&self, file: &Path) -> bool {
        self.context.own_folders().iter().any(|folder| file.starts_with(folder))
    }

    /// The loader names a program as it was typed.
    pub fn requester(&self, named: &Path) -> Option<PathBuf> {
        if named.components().count() == 1 { self.vars.program(named.to_str()?) } else { named.canonicalize().ok() }
    }

    pub fn triton(&self) -> Option<&Distribution> {
        self.package("triton").or(self.package("pytorch-triton"))
    }

    pub fn package(&self, name: &str) -> Option<&Distribution> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// The installed frameworks that use CUDA, each with the CUDA that it was built with.
    pub fn frameworks(&self) -> Vec<(&Distribution, Version)> {
        self.packages.iter().filter_map(|package| Some((package, package.built_with()?))).collect()
    }

    /// The Python environment's own copy of a library.
    pub fn python_copy(&self, soname: &str) -> Option<PathBuf> {
        self.python_libraries
            .iter()
            .map(|folder| folder.join(soname))
            .find(|path| is_cuda_soname(soname) && path.is_file())
    }

    /// The package whose record lists a file.
    pub fn owner(&self, file: &Path) -> Option<&Distribution> {
        let is_it = |library: &Path| library.file_name() == file.file_name() && files::same_file(library, file);
        let mut nvidias = self.inventory.iter().filter(|contents| contents.is_nvidias());
        Some(&nvidias.find(|contents| contents.library_files().any(is_it))?.package)
    }

    /// The cuDNN of a major that a framework would get, with its version.
    pub fn cudnn(&self, major: u32, first: LooksFirst) -> Option<(Found, Version)> {
        let soname = format!("libcudnn.so.{major}");
        let own = self.python_copy(&soname).map(|path| Found { path, rule: crate::host::loader::Rule::Path });
        let on_path = self.loader.find(&soname, &[]);
        let is_observed = self.loader.observed.as_ref().is_some_and(|log| log.answer(&soname, None).is_some());
        let found = match first {
            LooksFirst::InWheels if !is_observed => own.or(on_path),
            _ => on_path.or(own),
        }?;
        let real = found.path.canonicalize().ok()?;
        let in_name = files::name(&real)
            .strip_prefix("libcudnn.so.")
            .and_then(Version::parse)
            .filter(|version| version.parts().len() > 1);
        let in_header = || {
            let header = text::read_or_empty(&real.parent()?.parent()?.join("include/cudnn_version.h"), 1 << 20);
            Some(Version::new(&[major, toolkit_version::defined(&header, "CUDNN_MINOR")?]))
        };
        let version = in_name.or_else(|| Version::leading(&self.owner(&real)?.version)).or_else(in_header)?;
        Some((found, version))
    }
}

/// Where a framework looks for a library first.
#[derive(Clone, Copy)]
pub enum LooksFirst {
    InWheels,
    OnSearchPath,
}

/// The loader as it works inside this Python's process.
pub fn loader_for(vars: &Vars, python: Option<&PythonEnv>) -> Loader {
    Loader::new(vars, &driver::system_root(vars), python.map(|python| python.prefix.join("bin/python3")))
}

pub fn library_folders(python: &PythonEnv) -> Vec<PathBuf> {
    python
        .sites
        .iter()
        .flat_map(|site| wheels::library_folders(site))
        .chain(python.conda.iter().map(|conda| conda.join("lib")))
        .collect()
}
