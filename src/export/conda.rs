//! An `environment.yml`, and scripts that tie an existing conda environment to a toolkit.

use super::{Portable, yaml_string};
use crate::environment::Change;
use crate::event::ExportEvent;
use crate::model::component::Profile;
use crate::util::error::{Result, error};
use crate::util::text::shell_word;

pub fn environment(needs: &Portable, name: &str) -> Result<String> {
    let cuda = &needs.cuda;
    if cuda.major() < 12 {
        return Err(error!("conda-forge has no nvcc before CUDA 12.0, so it cannot express {cuda}")
            .hint("`cudaup export conda-activate` ties a conda environment to cudaup's own toolkit"));
    }
    let series = if cuda.parts().len() > 1 { cuda.series() } else { cuda.clone() };
    let mut packages = vec![format!("cuda-version={series}")];
    match needs.parts.profile {
        Profile::Full => packages.push(format!("cuda-toolkit={cuda}")),
        Profile::Build | Profile::Libraries => {
            packages.extend([format!("cuda-compiler={cuda}"), format!("cuda-libraries-dev={cuda}")])
        }
        Profile::Minimal => packages.push(format!("cuda-compiler={cuda}")),
    }
    for component in
        needs.parts.named.iter().filter(|name| crate::model::component::profile_of(name) > needs.parts.profile)
    {
        match package_of(component) {
            Some(package) => packages.push(package),
            None => ExportEvent::NoCondaComponent { component }.report(),
        }
    }
    // Its own metadata would admit any nvJitLink of the major.
    if needs.parts.profile == Profile::Minimal && needs.parts.includes("nvjitlink") {
        packages.push(format!("libnvjitlink={series}"));
    }
    for request in &needs.libraries {
        let version = request.version.as_ref().map(|version| format!("={version}")).unwrap_or_default();
        match request.library.conda_packages().next() {
            Some(package) => packages.push(format!("{package}{version}")),
            None => ExportEvent::NoCondaLibrary { library: request.library }.report(),
        }
    }
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-");
    let dependencies: String = packages.iter().map(|package| format!("  - {package}\n")).collect();
    Ok(format!(
        "# Written by `cudaup export conda`.\nname: {}\nchannels:\n  - conda-forge\n  - nodefaults\ndependencies:\n{dependencies}",
        yaml_string(&name)
    ))
}

/// conda-forge's package for a component or library, with its headers.
pub fn package_of(component: &str) -> Option<String> {
    if let Some(library) = crate::model::library::Library::named(component) {
        return library.conda_packages().next().map(Into::into);
    }
    let hyphenated = component.replace('_', "-");
    Some(match component {
        "demo_suite" | "documentation" | "memcheck" | "nsight_systems" | "nvvm_samples" => return None,
        "gds_tools" | "nsight_compute" => hyphenated,
        "culibos" => "cuda-culibos-static".into(),
        "cupti" | "nvrtc" | "nvtx" | "opencl" => format!("cuda-{component}-dev"),
        _ if crate::model::component::profile_of(component) == Profile::Libraries && !component.contains('_') => {
            format!("lib{component}-dev")
        }
        _ => format!("cuda-{hyphenated}"),
    })
}

/// The POSIX scripts for `activate.d` and `deactivate.d`. They need no cudaup.
pub fn activation_scripts(changes: &[Change]) -> [Vec<u8>; 2] {
    let header = b"# Written by `cudaup export conda-activate`.\n".to_vec();
    let (mut activate, mut deactivate) = (header.clone(), header);
    let add = |script: &mut Vec<u8>, template: &str, name: &str, value: &std::ffi::OsStr| {
        let template = template.replace("NAME", name);
        script.extend(
            template
                .split("VALUE")
                .map(str::as_bytes)
                .collect::<Vec<_>>()
                .join(&shell_word(value.as_encoded_bytes())[..]),
        );
    };
    for change in changes {
        match change {
            Change::Prepend(name, entries) => {
                for entry in entries.iter().rev() {
                    add(&mut activate, "export NAME=VALUE\"${NAME:+:$NAME}\"\n", name, entry.as_os_str());
                    add(&mut deactivate, REMOVE_ENTRY, name, entry.as_os_str());
                }
            }
            Change::Set(name, value) | Change::Correct(name, value) => {
                let condition = if matches!(change, Change::Set(..)) { "" } else { "[ -z \"${NAME-}\" ] || " };
                let save = "[ -z \"${NAME+set}\" ] || export _CUDAUP_BEFORE_NAME=\"$NAME\"\n";
                add(&mut activate, &format!("{save}{condition}export NAME=VALUE\n"), name, value);
                add(&mut deactivate, RESTORE_VALUE, name, value);
            }
        }
    }
    [activate, deactivate]
}

const REMOVE_ENTRY: &str = r#"_cudaup_entry=VALUE _cudaup_list=:${NAME-}:
case $_cudaup_list in *:"$_cudaup_entry":*)
    _cudaup_list=${_cudaup_list%%:"$_cudaup_entry":*}:${_cudaup_list#*:"$_cudaup_entry":}
    _cudaup_list=${_cudaup_list#:}
    if [ -n "${_cudaup_list%:}" ]; then export NAME="${_cudaup_list%:}"; else unset NAME; fi
esac
unset _cudaup_entry _cudaup_list
"#;

const RESTORE_VALUE: &str = r#"if [ "${NAME-}" = VALUE ]; then
    if [ -n "${_CUDAUP_BEFORE_NAME+set}" ]; then export NAME="$_CUDAUP_BEFORE_NAME"; else unset NAME; fi
fi
unset _CUDAUP_BEFORE_NAME
"#;
