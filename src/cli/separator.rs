//! Lets `exec` and `run` take a command without the `--` before it.

use std::ffi::OsString;

use crate::model::version::Request;
use crate::selection::Context;
use crate::util::vars::Vars;

/// The arguments with `--` before the first word that is no flag, no flag's value and no toolkit.
pub fn inserted(cli: &clap::Command, vars: &Vars, arguments: &[OsString]) -> Option<Vec<OsString>> {
    let name = arguments.get(1).filter(|name| *name == "exec" || *name == "run")?;

    let command = cli.find_subcommand(name)?;
    let takes_value = |word: &str| {
        let Some(name) = word.strip_prefix("--") else { return false };
        command.get_arguments().any(|flag| flag.get_long() == Some(name) && flag.get_action().takes_values())
    };
    let (mut position, mut has_version) = (2, false);
    loop {
        match &*arguments.get(position)?.to_string_lossy() {
            "--" => return None,
            flag if flag.starts_with('-') => position += 1 + usize::from(takes_value(flag)),
            word if !has_version && is_toolkit(vars, word) => (position, has_version) = (position + 1, true),
            _ => return Some([&arguments[..position], &["--".into()], &arguments[position..]].concat()),
        }
    }
}

fn is_toolkit(vars: &Vars, word: &str) -> bool {
    let (Ok(request), Ok(context)) = (word.parse(), Context::load(vars.clone())) else { return false };
    match context.normalize_request(request) {
        Request::Linked(name) => context.has_link(&name),
        _ => true,
    }
}
