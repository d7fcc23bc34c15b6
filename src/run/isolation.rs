//! Gives a source package's build the torch that is installed. In isolation it would have none, or today's.

use std::collections::BTreeSet;

use super::Job;
use super::prepared::Adapted;
use crate::detect::source_packages::{Import, SourcePackage};
use crate::environment::{Change, Environment};
use crate::event::{Adaptation, RunEvent};
use crate::model::version::Version;
use crate::python::install_command::{ALL, Frontend, InstallCommand, lists, shown};
use crate::python::packages::{self, Distribution, normal_name};
use crate::util::error::{Result, error};
use crate::util::vars::Vars;
use crate::util::{files, runtime_dir, text};

/// Modules that a `setup.py` often imports without declaring them, and whose packages bear their names.
const USUAL_IMPORTS: [&str; 7] = ["setuptools", "wheel", "packaging", "psutil", "numpy", "pybind11", "Cython"];
const BUILD_CONSTRAINT: &str = "UV_BUILD_CONSTRAINT";

pub fn adapt(job: &Job, adapted: &mut Adapted) -> Result<()> {
    let (Some(install), Some(python), found) =
        (InstallCommand::parse(job.command), job.python(), job.source_packages()?)
    else {
        return Ok(());
    };
    let (installed, vars) = (packages::installed(&python), Environment::of(job.context).users_vars);
    let lacking = |packages: &[&SourcePackage]| {
        packages.iter().flat_map(|package| missing(package, &installed, &vars)).collect::<BTreeSet<_>>()
    };
    let installer =
        if python.is_made_by_uv() || install.frontend != Frontend::Pip { "uv pip install" } else { "pip install" };
    let to_install =
        |names: &BTreeSet<String>| format!("{installer} {}", Vec::from_iter(names.iter().cloned()).join(" "));

    let (isolated, others): (Vec<&SourcePackage>, Vec<&SourcePackage>) =
        found.packages.iter().partition(|package| is_isolated(package, &install, &vars));
    if let (Some(package), names) = (others.first(), lacking(&others))
        && !names.is_empty()
    {
        RunEvent::BuildRequirementsMissing { package: &package.label, command: &to_install(&names) }.report();
    }
    let Some(torch) = installed.iter().find(|package| package.name == "torch" && !found.replaces_torch) else {
        return Ok(());
    };
    let needing: Vec<&SourcePackage> =
        isolated.iter().copied().filter(|package| package.use_of_torch().is_some() && admits(package, torch)).collect();
    if needing.is_empty() {
        return Ok(());
    }
    let (package, version) = (text::summary(needing.iter().map(|package| &package.label)), torch.version.clone());

    // pip can only switch isolation off for all packages.
    let names: Option<Vec<&str>> = needing.iter().map(|package| package.name.as_deref()).collect();
    let (options, absent) = match names {
        Some(names) if install.frontend != Frontend::Pip => {
            (names.into_iter().flat_map(|name| ["--no-build-isolation-package", name]).collect(), lacking(&needing))
        }
        _ => (vec!["--no-build-isolation"], lacking(&isolated)),
    };
    let mended = install.with_options(job.command, &options);
    if absent.is_empty() {
        adapted.command = mended;
        adapted.adaptations.push(Adaptation::NoIsolation { package, torch: version });
    } else if let Some(constraint) = build_constraint(&install, &needing, torch, &vars) {
        adapted.changes.push(constraint);
        adapted.adaptations.push(Adaptation::SameTorch { package, torch: version });
    } else if !install.arguments.has_find_links
        && needing.iter().any(|package| package.use_of_torch() == Some(Import::Always))
    {
        let cause = error!(
            "{package} has to be built against the installed torch {version}, and for that the environment lacks {}",
            text::join(&absent)
        );
        return Err(cause.run(format!("{} && {} -- {}", to_install(&absent), job.as_typed(), shown(&mended))));
    }
    Ok(())
}

fn is_isolated(package: &SourcePackage, install: &InstallCommand, vars: &Vars) -> bool {
    let variable = if install.frontend == Frontend::Pip { "PIP_NO_BUILD_ISOLATION" } else { "UV_NO_BUILD_ISOLATION" };
    // pip reads its variable the other way round.
    let is_off = vars.text(variable).is_some_and(|value| {
        ["0", "false", "no", "off"].contains(&&*value.to_lowercase()) == (install.frontend == Frontend::Pip)
    });
    !is_off && !lists(&install.arguments.no_isolation, package.name.as_deref().unwrap_or(ALL))
}

fn admits(package: &SourcePackage, torch: &Distribution) -> bool {
    let is_excluded = |wanted: &&crate::detect::dependency::Dependency| {
        Version::leading(&torch.version).is_some_and(|release| !wanted.versions.contains_release(&release))
    };
    let Some(wanted) = package.required_torch().filter(is_excluded) else { return true };
    RunEvent::OtherTorch { package: &package.label, wanted, installed: &torch.version }.report();
    false
}

/// What a build without isolation would lack.
fn missing(package: &SourcePackage, installed: &[Distribution], vars: &Vars) -> BTreeSet<String> {
    let version = |name: &str| {
        installed.iter().find(|package| package.name == name).and_then(|package| Version::leading(&package.version))
    };
    let mut names: BTreeSet<String> =
        package.build_requirements.iter().map(|requirement| requirement.name.clone()).collect();
    // From 70.1, setuptools makes wheels by itself.
    if names.contains("setuptools") && version("setuptools").is_some_and(|release| release < Version::new(&[70, 1])) {
        names.insert("wheel".into());
    } else {
        names.remove("wheel");
    }
    names.extend(
        USUAL_IMPORTS
            .into_iter()
            .filter(|module| package.imports.get(*module) == Some(&Import::Always))
            .map(normal_name),
    );
    names.retain(|name| {
        version(name).is_none() && !(["ninja", "cmake"].contains(&&**name) && vars.program(name).is_some())
    });
    names
}

/// uv links the files of a torch that it has cached, so a second copy of the index's own build costs nothing.
fn build_constraint(
    install: &InstallCommand,
    needing: &[&SourcePackage],
    torch: &Distribution,
    vars: &Vars,
) -> Option<Change> {
    let is_from_index =
        !torch.version.contains('+') && torch.installer() != "conda" && !torch.info.join("direct_url.json").exists();
    let takes_constraints =
        matches!(install.frontend, Frontend::UvPip | Frontend::UvBuild) && vars.get(BUILD_CONSTRAINT).is_none();
    if !is_from_index || !takes_constraints || needing.iter().any(|package| package.required_torch().is_none()) {
        return None;
    }
    let file = runtime_dir::folder(vars)?.join(format!("torch-{}.txt", torch.version));
    files::replace(&file, torch.pinned(), None).ok()?;
    Some(Change::Set(BUILD_CONSTRAINT, file.into()))
}
