//! What goes on `LD_LIBRARY_PATH`. A run-time's own copy of a library is never displaced.

use std::path::{Path, PathBuf};

use super::python_in_use::PythonInUse;
use crate::config::LibraryPath;
use crate::model::library::is_cuda_soname;
use crate::python::{PythonEnv, wheels};
use crate::store::Installed;
use crate::util::files;

#[derive(Debug, Clone)]
pub struct Decision {
    /// In search order.
    pub folders: Vec<PathBuf>,
    pub verdict: Verdict,
    pub python: PythonInUse,
    /// The folders of the trusted Python environment that hold NVIDIA's libraries.
    wheels: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The user's own setting.
    Always,
    Never,
    /// The toolkit has no folder of its own for its libraries.
    NothingToAdd,
    /// Nothing asks for the toolkit here, and what nvcc links has a `RUNPATH`.
    MereDefault,
    /// The sign of that environment.
    SparesUnseen(PathBuf),
    /// The wheel of a runtime that is older than the toolkit's, which would have to come first.
    SparesNative(PathBuf),
    /// The library that would be displaced.
    SparesInactive(PathBuf),
    SparesConda {
        folder: PathBuf,
        library: PathBuf,
    },
    OnPath,
}

/// The user's own setting, which needs no look at Python. `ours` are the folders of the libraries and the toolkit.
pub fn by_setting(mode: LibraryPath, ours: &[PathBuf]) -> Option<Decision> {
    let (folders, verdict) = match mode {
        LibraryPath::Always => (ours.to_vec(), Verdict::Always),
        LibraryPath::Never => (Vec::new(), Verdict::Never),
        LibraryPath::Auto => return None,
    };
    Some(Decision { folders, verdict, python: PythonInUse::default(), wheels: Vec::new() })
}

/// What the decision rests on, besides the Python environment.
#[derive(Debug, Default)]
pub struct Conditions {
    /// `library-path` in `cudaup.toml`.
    pub projects_setting: LibraryPath,
    /// Only the default applies, and no command was given to `run` or `exec`.
    pub is_mere_default: bool,
    pub python_needs_toolkit: bool,
    pub older_runtime: Option<PathBuf>,
    /// The command is a program that was linked with CUDA, and no Python.
    pub is_native_command: bool,
    /// The sign of Julia, or of an environment that the command is about to make.
    pub other_runtime: Option<PathBuf>,
}

pub fn decide(conditions: &Conditions, ours: &[PathBuf], python: PythonInUse) -> Decision {
    let sites = python.trusted.iter().flat_map(|environment| &environment.sites);
    let wheels: Vec<PathBuf> = sites.flat_map(|site| wheels::library_folders(site)).collect();
    let (folders, verdict) = if conditions.projects_setting == LibraryPath::Never {
        (Vec::new(), Verdict::Never)
    } else if ours.is_empty() {
        (Vec::new(), Verdict::NothingToAdd)
    } else if conditions.is_native_command {
        ([ours, &wheels].concat(), Verdict::OnPath)
    } else if let Some(verdict) = reason_to_stay_off(conditions, ours, &wheels, &python) {
        (Vec::new(), verdict)
    } else {
        beside_conda(ours, &wheels, conda_lib(&python).as_deref())
    };
    Decision { folders, verdict, python, wheels }
}

/// `always` in `cudaup.toml` adds the toolkit even beside an unseen environment. Libraries that are seen still win.
fn reason_to_stay_off(
    conditions: &Conditions,
    ours: &[PathBuf],
    wheels: &[PathBuf],
    python: &PythonInUse,
) -> Option<Verdict> {
    if conditions.is_mere_default && !conditions.python_needs_toolkit {
        return Some(Verdict::MereDefault);
    }
    if let Some(library) = ours.iter().chain(wheels).find_map(|folder| copy_in_inactive_venv(folder, python)) {
        return Some(Verdict::SparesInactive(library));
    }
    if conditions.projects_setting == LibraryPath::Always {
        return None;
    }
    if let Some(sign) = python.unseen.as_ref().or(conditions.other_runtime.as_ref()) {
        return Some(Verdict::SparesUnseen(sign.clone()));
    }
    if conditions.python_needs_toolkit {
        return None;
    }
    conditions.older_runtime.clone().map(Verdict::SparesNative)
}

/// conda's `lib` holds a whole distribution, so it can never go on the path to defend itself.
fn beside_conda(ours: &[PathBuf], wheels: &[PathBuf], conda_lib: Option<&Path>) -> (Vec<PathBuf>, Verdict) {
    let (mut harmless, mut verdict) = (Vec::new(), Verdict::OnPath);
    for folder in ours {
        match conda_lib.and_then(|conda_lib| copy_in(folder, conda_lib)) {
            Some(library) => verdict = Verdict::SparesConda { folder: folder.clone(), library },
            None => harmless.push(folder.clone()),
        }
    }
    if harmless.is_empty() {
        return (harmless, verdict);
    }
    ([wheels, &harmless].concat(), verdict)
}

fn conda_lib(python: &PythonInUse) -> Option<PathBuf> {
    Some(python.trusted.as_ref()?.conda.as_ref()?.join("lib"))
}

fn sonames(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let names = files::children(folder).into_iter().map(|file| files::name(&file).to_owned());
    names.filter(|name| name.contains(".so.") && is_cuda_soname(name))
}

/// A library in `other` that one in `folder` would displace.
fn copy_in(folder: &Path, other: &Path) -> Option<PathBuf> {
    sonames(folder).map(|name| other.join(name)).find(|copy| copy.exists())
}

fn copy_in_inactive_venv(folder: &Path, python: &PythonInUse) -> Option<PathBuf> {
    let inactive = python.inactive.as_ref().filter(|inactive| !inactive.libraries.is_empty())?;
    sonames(folder).find_map(|name| inactive.libraries.get(&name).cloned())
}

impl Decision {
    /// The Python environment's own copy of a project library, which wins at run time.
    pub fn python_copy_of(&self, installed: &Installed) -> Option<PathBuf> {
        let lib = installed.root.join("lib");
        let mut trusted_folders = conda_lib(&self.python).into_iter().chain(self.wheels.iter().cloned());
        copy_in_inactive_venv(&lib, &self.python).or_else(|| trusted_folders.find_map(|folder| copy_in(&lib, &folder)))
    }

    /// Whether JAX should take libdevice and ptxas from the toolkit. It prefers `CUDA_ROOT` to a wheel that has them.
    pub fn suits_jax(&self) -> bool {
        let has_its_own = |lib: &PathBuf| {
            lib.with_file_name("nvvm").exists()
                || lib.ancestors().nth(2).is_some_and(|nvidia| nvidia.join("cuda_nvcc").exists())
        };
        !self.folders.is_empty() && !self.wheels.iter().any(has_its_own)
    }

    /// The environment that the decision was about.
    pub fn python_prefix(&self) -> Option<&Path> {
        let inactive = self.python.inactive.as_ref().map(|inactive| &*inactive.prefix);
        inactive.or(self.python.trusted.as_ref().map(|environment| &*environment.prefix))
    }

    pub fn explanation(&self) -> String {
        match &self.verdict {
            Verdict::Never => "left alone, because library-path is `never`".into(),
            Verdict::Always => "the toolkit comes first, because library-path is `always`".into(),
            Verdict::NothingToAdd => "left alone, because this toolkit's libraries lie among other software".into(),
            Verdict::MereDefault => "left alone, because nothing pins this toolkit".into(),
            Verdict::SparesUnseen(sign) => format!(
                "left alone, because the toolkit could displace libraries that this project brings ({})",
                sign.display()
            ),
            Verdict::SparesNative(wheel) => {
                format!("left alone, because your own programs would get the older runtime of {}", wheel.display())
            }
            Verdict::SparesInactive(library) => {
                format!("left alone, because the toolkit would displace {}", library.display())
            }
            Verdict::SparesConda { folder, library } => {
                format!("{} is left off, because it would displace conda's {}", folder.display(), library.display())
            }
            Verdict::OnPath => self.order_on_path(),
        }
    }

    /// What a user who needs the toolkit's libraries at run time can do about their absence.
    pub fn remedy(&self) -> Option<&'static str> {
        match self.verdict {
            Verdict::SparesUnseen(_) | Verdict::SparesNative(_) => {
                Some("if its programs need the toolkit, put `library-path = \"always\"` into cudaup.toml")
            }
            Verdict::SparesInactive(_) => {
                Some("to get both, the wheels first, activate that environment or use `cudaup exec`")
            }
            Verdict::Always
            | Verdict::Never
            | Verdict::MereDefault
            | Verdict::NothingToAdd
            | Verdict::SparesConda { .. }
            | Verdict::OnPath => None,
        }
    }

    fn order_on_path(&self) -> String {
        let Some(PythonEnv { prefix, found_by, .. }) = &self.python.trusted else {
            return "the toolkit's; no Python environment is in use".into();
        };
        let python = format!("the Python environment {} ({found_by})", prefix.display());
        if self.wheels.is_empty() {
            format!("the toolkit's; {python} has no NVIDIA libraries")
        } else {
            format!("the NVIDIA libraries of {python} come first, then the toolkit's")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_toolkit_stays_off_the_path_where_it_could_displace_something() {
        let (sign, none) = (|| PathBuf::from("sign"), Conditions::default);
        let cases = [
            (none(), false, Verdict::OnPath),
            (none(), true, Verdict::SparesUnseen(sign())),
            (Conditions { projects_setting: LibraryPath::Always, ..none() }, true, Verdict::OnPath),
            (
                Conditions { projects_setting: LibraryPath::Never, is_native_command: true, ..none() },
                false,
                Verdict::Never,
            ),
            (Conditions { is_native_command: true, ..none() }, true, Verdict::OnPath),
            (Conditions { is_mere_default: true, ..none() }, false, Verdict::MereDefault),
            (Conditions { is_mere_default: true, python_needs_toolkit: true, ..none() }, false, Verdict::OnPath),
            (Conditions { other_runtime: Some(sign()), ..none() }, false, Verdict::SparesUnseen(sign())),
            (Conditions { older_runtime: Some(sign()), ..none() }, false, Verdict::SparesNative(sign())),
            (Conditions { older_runtime: Some(sign()), python_needs_toolkit: true, ..none() }, false, Verdict::OnPath),
        ];
        for (conditions, has_unseen, verdict) in cases {
            let python = PythonInUse { unseen: has_unseen.then(sign), ..PythonInUse::default() };
            let decision = decide(&conditions, &["lib64".into()], python);
            assert_eq!(decision.folders.is_empty(), verdict != Verdict::OnPath, "{conditions:?}");
            assert_eq!(decision.verdict, verdict, "{conditions:?}");
        }
    }
}
