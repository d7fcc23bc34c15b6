//! A kernel spec. It starts Python through `cudaup exec`, so it follows the pin when that changes.

use std::path::Path;

use serde_json::json;

use crate::environment::{Environment, Purpose};
use crate::event::ExportEvent;
use crate::selection::{Reason, Selection};
use crate::store::receipt::to_json;
use crate::util::error::{Result, error};
use crate::util::files;

pub fn kernel_spec(environment: &Environment, selection: &Selection) -> Result<String> {
    let (context, asked, toolkit) = (environment.context, &selection.asked, selection.require_toolkit()?);
    let text = |path: &Path| {
        path.to_str().map(str::to_owned).ok_or_else(|| {
            error!("{} is not UTF-8, which a kernel spec must be", path.display()).hint("rename that folder")
        })
    };
    let python = environment.python(&selection.asked, Purpose::Command.into()).trusted.ok_or_else(|| {
        error!("there is no Python environment here").hint("activate the one that the kernel should use")
    })?;
    if !python.sites.iter().any(|site| site.join("ipykernel").exists()) {
        ExportEvent::NoIpykernel { python: &python.prefix }.report();
    }
    let mut argv = vec![text(&context.store.executable(&context.vars)?)?, "exec".into()];
    if let Some(project) = &asked.project {
        argv.extend(["--project".into(), text(&project.folder)?]);
    }
    let follows_pin = matches!(asked.reason, Reason::Pin(_));
    argv.extend((!follows_pin).then(|| asked.request.to_string()));
    argv.extend(["--".into(), text(&python.prefix.join("bin/python3"))?]);
    argv.extend(["-m", "ipykernel_launcher", "-f", "{connection_file}"].map(String::from));

    let name = match &asked.project {
        Some(project) if follows_pin => format!("{} (CUDA)", files::name(&project.folder)),
        _ => format!("Python (CUDA {})", toolkit.version.series()),
    };
    // The server's own override must not outrank the pin.
    let mut env = json!({"CUDAUP_VERSION": ""});
    for name in ["CUDAUP_HOME", "CUDAUP_SHARED"] {
        if let Some(value) = context.vars.path(name) {
            // Jupyter expands `$NAME` in these values.
            env[name] =
                text(if name == "CUDAUP_HOME" { &context.store.root } else { value })?.replace('$', "$$").into();
        }
    }
    to_json(
        &json!({"argv": argv, "display_name": name, "language": "python", "env": env, "metadata": {"debugger": true}}),
    )
}
