//! A Tcl modulefile, which both Lmod and Environment Modules read.

use std::ffi::OsStr;

use crate::environment::Change;
use crate::model::version::Version;
use crate::selection::{Context, Reason, ToolkitRequest};
use crate::util::error::{Result, error};

/// The release, which names the file, and the module. The project may choose the toolkit, but nothing else of it
/// belongs in a site's module.
pub fn of(context: &Context, asked: ToolkitRequest) -> Result<(Version, String)> {
    let request = asked.select(context)?.require_toolkit()?.name.parse()?;
    let selection = ToolkitRequest { request, reason: Reason::Argument, project: None }.select(context)?;
    let version = selection.require_toolkit()?.version.clone();
    let text = render(&version, &super::standalone_changes(context, &selection, None)?)?;
    Ok((version, text))
}

fn render(version: &Version, changes: &[Change]) -> Result<String> {
    let mut text = format!(
        "#%Module1.0\n# Written by `cudaup export modulefile`.\nmodule-whatis \"CUDA {version}\"\nconflict cuda\n"
    );
    for change in changes {
        match change {
            Change::Prepend(name, entries) => {
                for entry in entries.iter().rev() {
                    text += &format!("prepend-path {name} {}\n", word(entry.as_os_str())?);
                }
            }
            Change::Set(name, value) => text += &format!("setenv {name} {}\n", word(value)?),
            Change::Correct(name, value) => {
                text += &format!("if {{[info exists env({name})]}} {{ setenv {name} {} }}\n", word(value)?)
            }
        }
    }
    Ok(text)
}

/// Module systems pass values on through Lua and a shell, each with quoting of its own, so only plain ones are let through.
fn word(value: &OsStr) -> Result<String> {
    let is_plain = |text: &&str| !text.contains(|c: char| c.is_control() || "\"'`$\\{}[]".contains(c));
    let text = value.to_str().filter(is_plain).ok_or_else(|| {
        error!("{} holds characters that a modulefile cannot carry safely", value.display())
            .hint("use a store with a plainer name")
    })?;
    Ok(format!("{{{text}}}"))
}
