//! The host compiler that nvcc uses here, found by reading alone. `install::compiler` makes the choices.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Change;
use crate::config::HostCompiler;
use crate::host::layout;
use crate::model::version::Version;
use crate::selection::Context;
use crate::selection::Toolkit;
use crate::store::receipt::{self, CompilerChoice, CompilerKind};
use crate::store::{PackageKind, Store};
use crate::util::vars::Vars;
use crate::util::{digest, files, table};

/// The C++ driver inside a managed compiler's prefix.
pub const MANAGED_CXX: &str = "host/g++";

#[derive(Debug, Clone)]
pub struct Compiler {
    pub cxx: PathBuf,
    pub description: String,
    /// Its major, if it is known to be a gcc.
    pub gcc: Option<u32>,
    pub reason: String,
    /// The toolkit would not pick it by itself, so the environment has to name it.
    pub needs_flag: bool,
}

/// A choice that is not written into the toolkit: because cudaup may not, or because it is for one `gcc@N` only.
#[derive(Serialize, Deserialize)]
pub struct OutsideChoice {
    pub format: u32,
    pub toolkit: String,
    pub choice: CompilerChoice,
}

impl OutsideChoice {
    pub fn folder(store: &Store) -> PathBuf {
        store.folder_of(PackageKind::Compilers).join("choices")
    }

    pub fn path(store: &Store, toolkit: &Toolkit, gcc: Option<u32>) -> PathBuf {
        let suffix = gcc.map(|major| format!("-gcc{major}")).unwrap_or_default();
        Self::folder(store)
            .join(format!("{}{suffix}.json", &digest::sha256(toolkit.root.as_os_str().as_encoded_bytes())[..16]))
    }

    pub fn read(path: &Path) -> Option<Self> {
        let mut record: Self = receipt::parse(path, &std::fs::read(path).ok()?).ok()?;
        record.choice.migrate();
        Some(record)
    }
}

/// `None` where nothing is known and nvcc is left to itself, or where the gcc that is wished for is absent.
pub fn current(context: &Context, vars: &Vars, toolkit: &Toolkit, wish: &HostCompiler) -> Option<Compiler> {
    let inside = toolkit.installed.as_ref().and_then(|installed| installed.header.host_compiler.as_ref());
    let built_in =
        inside.filter(|choice| choice.kind != CompilerKind::Default).map(|choice| toolkit.root.join(&choice.path));
    let compiler = |cxx: PathBuf, description: String, reason: String| {
        let cxx = files::without_parent_steps(&cxx);
        Compiler {
            needs_flag: !built_in.as_ref().is_some_and(|own| files::same_file(own, &cxx)),
            gcc: None,
            cxx,
            description,
            reason,
        }
    };
    let by_setting = format!("host-compiler is {wish}");
    match wish {
        HostCompiler::None => return None,
        HostCompiler::Path(path) => return Some(compiler(path.clone(), files::name(path).into(), by_setting)),
        HostCompiler::Gcc(major) => {
            let own = OutsideChoice::read(&OutsideChoice::path(&context.store, toolkit, Some(*major)))
                .map(|record| record.choice);
            let recorded = own.iter().chain(inside).filter(|choice| choice.gcc == Some(*major));
            let recorded = recorded.map(|choice| toolkit.root.join(&choice.path)).find(|cxx| files::is_executable(cxx));
            let cxx =
                recorded.or_else(|| Some(present(context, vars).into_iter().find(|(found, _)| found == major)?.1))?;
            return Some(compiler(cxx, format!("gcc {major}"), by_setting));
        }
        HostCompiler::Auto => {}
    }
    let outside = OutsideChoice::read(&OutsideChoice::path(&context.store, toolkit, None)).map(|record| record.choice);
    let choice = outside.as_ref().or(inside)?;
    let (description, reason) = (choice.description.clone(), choice.reason.clone());
    let limit = || gcc_limit(&toolkit.root, &toolkit.version);
    if choice.kind == CompilerKind::Default {
        if let Some(cxx) = vars.program("g++") {
            let same = files::same_file(&cxx, &choice.path);
            if same || major_in_name(&cxx).is_none_or(|major| limit().is_none_or(|limit| major <= limit)) {
                let description = if same { description } else { "g++".into() };
                let gcc = if same { choice.gcc } else { major_in_name(&cxx) };
                return Some(Compiler { cxx, description, gcc, reason, needs_flag: false });
            }
        }
    } else if files::is_executable(&toolkit.root.join(&choice.path)) {
        return Some(Compiler { gcc: choice.gcc, ..compiler(toolkit.root.join(&choice.path), description, reason) });
    }
    let (major, cxx) =
        present(context, vars).into_iter().find(|(major, _)| limit().is_some_and(|limit| *major <= limit))?;
    let reason = "the compiler chosen at install time does not fit this host".into();
    Some(Compiler { gcc: Some(major), ..compiler(cxx, format!("gcc {major}"), reason) })
}

/// The gcc installations whose version shows without running them: the system's, newest first, then the managed ones.
pub fn present(context: &Context, vars: &Vars) -> Vec<(u32, PathBuf)> {
    let versioned = (4..=20).rev().filter_map(|major| {
        let toolsets =
            ["gcc-toolset", "devtoolset"].map(|kind| PathBuf::from(format!("/opt/rh/{kind}-{major}/root/usr/bin/g++")));
        let toolset = || toolsets.into_iter().find(|cxx| files::is_executable(cxx));
        Some((major, vars.program(&format!("g++-{major}")).or_else(toolset)?))
    });
    let mut managed: Vec<_> = context.installed(PackageKind::Compilers).collect();
    managed.retain(|gcc| gcc.root.join(MANAGED_CXX).exists());
    managed.sort_by(|a, b| b.header.version.cmp(&a.header.version));
    versioned.chain(managed.iter().map(|gcc| (gcc.header.version.major(), gcc.root.join(MANAGED_CXX)))).collect()
}

/// Debian and Ubuntu link `g++` to `x86_64-linux-gnu-g++-12`.
pub(super) fn major_in_name(cxx: &Path) -> Option<u32> {
    files::name(&cxx.canonicalize().ok()?).rsplit_once("g++-")?.1.parse().ok()
}

/// The newest gcc that a toolkit accepts, from its own header, else from the table.
pub fn gcc_limit(root: &Path, version: &Version) -> Option<u32> {
    let headers = ["crt/host_config.h", "host_config.h"].into_iter().filter_map(|name| layout::header(root, name));
    let declared = headers.filter_map(|header| std::fs::read_to_string(header).ok()).find_map(|header| {
        let bounds = header.lines().filter_map(|line| line.trim().strip_prefix("#if __GNUC__ > "));
        bounds.filter_map(Version::leading).map(|bound| bound.major()).next()
    });
    declared.or_else(|| gcc_range(version).map(|(_, newest)| newest))
}

/// The oldest and newest gcc for a release, as the table has them.
pub fn gcc_range(version: &Version) -> Option<(u32, u32)> {
    let rows = table::rows(include_str!("../../data/compat/host-compilers.tsv"));
    let rows =
        rows.filter(|row| Version::parse(row.get("toolkit")).is_some_and(|toolkit| version.starts_with(&toolkit)));
    let row = rows.max_by_key(|row| row.get("toolkit").len())?;
    Some((row.get("min_gcc").parse().unwrap_or(4), row.get("max_gcc").parse().ok()?))
}

pub fn user_chose(vars: &Vars, command: &[OsString]) -> bool {
    let names_one =
        |text: &OsStr| ["-ccbin", "--compiler-bindir"].iter().any(|flag| text.to_string_lossy().contains(flag));
    ["CUDAHOSTCXX", "NVCC_CCBIN"].iter().any(|name| vars.get(name).is_some())
        || ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].iter().filter_map(|name| vars.get(name)).any(names_one)
        || command.iter().any(|word| names_one(word))
}

impl Compiler {
    /// The C driver that goes with the C++ one.
    pub fn cc(&self) -> PathBuf {
        let name = files::name(&self.cxx).replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc");
        Some(self.cxx.with_file_name(name)).filter(|cc| files::is_executable(cc)).unwrap_or_else(|| self.cxx.clone())
    }

    pub(super) fn changes(&self, cuda: &Version, users_flags: Option<&OsStr>, with_cc: bool) -> Vec<Change> {
        let mut changes = match with_cc {
            true => vec![Change::Set("CC", self.cc().into()), Change::Set("CXX", (&self.cxx).into())],
            false => Vec::new(),
        };
        // Older releases ignore NVCC_CCBIN, which is the better way: it never collides with a -ccbin.
        if self.needs_flag && *cuda >= Version::new(&[12, 6]) {
            changes.push(Change::Set("NVCC_CCBIN", (&self.cxx).into()));
        } else if self.needs_flag && with_cc {
            // The tools that read CC pass a -ccbin of their own, and nvcc would warn of a second.
            changes.push(Change::Set("CUDAHOSTCXX", (&self.cxx).into()));
        } else if self.needs_flag {
            let flags = [OsStr::new("-ccbin"), self.cxx.as_os_str()].into_iter().chain(users_flags).collect::<Vec<_>>();
            changes.push(Change::Set("NVCC_PREPEND_FLAGS", flags.join(OsStr::new(" "))));
        }
        changes
    }
}
