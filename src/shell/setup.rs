//! One line in each start-up file, which reads a file that cudaup owns.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::rc_file::{self, Removal};
use super::{Language, SHELLS, Shell};
use crate::environment::compiler_cache;
use crate::event::FileEvent;
use crate::model::platform::Platform;
use crate::selection::Context;
use crate::store::shims;
use crate::util::error::{Result, error};
use crate::util::mode::Mode;
use crate::util::{files, text};

/// Tells cudaup's init files from others of the same name.
const SIGNATURE: &str = "# Written by `cudaup setup`";

#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// Ahead of a `return` that commands over ssh would meet.
    Top,
    End,
}

/// An interactive shell gets the hook from the later line, after the user's own prompt.
fn unless_interactive(line: &[u8]) -> Vec<u8> {
    [b"case $- in *i*) ;; *) ", line, b" ;; esac"].concat()
}

/// The login shell, and those that have an rc file; else the first that cudaup knows.
pub fn shells_in_use(context: &Context) -> Result<Vec<&'static dyn Shell>> {
    let (home, login_shell) = (home(context)?, context.vars.path("SHELL").map(files::name));
    let is_in_use = |shell: &&dyn Shell| {
        let has_rc_file = shell.start_up_files(home, &context.vars).first().is_some_and(|file| file.exists());
        has_rc_file || login_shell == Some(shell.name())
    };
    let shells: Vec<_> = SHELLS.iter().copied().filter(is_in_use).collect();
    Ok(if shells.is_empty() { SHELLS[..1].to_vec() } else { shells })
}

pub fn write_init_files(context: &Context) -> Result<()> {
    for shell in SHELLS {
        let path = init_file(context, shell.language())?;
        files::create_public_dir(path.parent().unwrap_or(&path))?;
        let variable = context.vars.get("CUDAUP_HOME").map(|_| "CUDAUP_HOME");
        files::replace(&path, init_script(context, shell.language(), variable)?, None)?;
    }
    Ok(())
}

/// Start-up files for a folder such as /etc/profile.d, which make this store every user's shared one.
pub fn write_site_files(context: &Context, folder: &Path, mode: Mode) -> Result<()> {
    let languages: BTreeMap<&str, &dyn Language> =
        SHELLS.iter().map(|shell| (shell.language().init_file().0, shell.language())).collect();
    for (name, language) in languages {
        let path = folder.join(name.replace("init", &format!("cudaup{}", processor_suffix(context))));
        if path.symlink_metadata().is_ok() && !is_cudaups(&path) {
            return Err(error!("{} exists, and cudaup did not write it", path.display())
                .hint("rename it, or choose another folder"));
        }
        if mode == Mode::Real {
            files::create_public_dir(folder)?;
            files::replace(&path, init_script(context, language, Some("CUDAUP_SHARED"))?, Some(0o644))?;
        }
        FileEvent::Wrote { mode, path: &path }.report();
    }
    let executable = context.store.executable(&context.vars)?;
    if executable != shims::executable(&context.vars)? {
        FileEvent::SiteUsesCopy { executable: &executable }.report();
    }
    if let Some(closed) = files::closed_to_others(&context.store.root) {
        FileEvent::StoreClosedToOthers { closed }.report();
    }
    Ok(())
}

/// Empty for the processor that the store was made on.
fn processor_suffix(context: &Context) -> String {
    if context.store.root == context.settings.store { String::new() } else { format!("-{}", Platform::host().cpu()) }
}

/// A file that cannot be changed costs a message with the line to add, and the others go on.
pub fn add_lines(context: &Context, shell: &dyn Shell, mode: Mode) -> Result<()> {
    let line = source_line(shell.language(), &init_file(context, shell.language())?);
    let home = home(context)?;
    let at_ends = shell.start_up_files(home, &context.vars).into_iter().map(|file| (file, line.clone(), Position::End));
    let at_top =
        shell.remote_start_up_file(home, &context.vars).map(|file| (file, unless_interactive(&line), Position::Top));
    for (file, line, position) in at_ends.chain(at_top) {
        let shown = String::from_utf8_lossy(&line);
        match add_line(&file, &line, position, mode) {
            Ok(true) if position == Position::Top => {
                FileEvent::LineAddedAtTop { mode, file: &file, line: &shown }.report()
            }
            Ok(true) => FileEvent::LineAdded { mode, file: &file, line: &shown }.report(),
            // That file has been named for the line at its end.
            Ok(false) if position == Position::Top => {}
            Ok(false) => FileEvent::LinePresent { file: &file }.report(),
            Err(cause) => FileEvent::LineNotAdded { file: &file, line: &shown, cause: &cause }.report(),
        }
    }
    Ok(())
}

/// The command that does for an open shell what the line does for new ones.
pub fn load_command(context: &Context, shell: &dyn Shell) -> Result<String> {
    let language = shell.language();
    let word = language.word(init_file(context, language)?.as_os_str().as_encoded_bytes());
    Ok(format!("{} {}", language.source_command(), String::from_utf8_lossy(&word)))
}

/// Takes out what `setup` added.
pub fn undo(context: &Context) -> Result<()> {
    let home = home(context)?;
    for shell in SHELLS {
        let remote = Vec::from_iter(shell.remote_start_up_file(home, &context.vars));
        let start_up_files =
            [shell.start_up_files(home, &context.vars), shell.hidden_start_up_files(home), remote].concat();
        for init in init_file_names(context, shell.language()) {
            let line = source_line(shell.language(), &init);
            for file in &start_up_files {
                if let Err(cause) = remove_both_forms(file, &line) {
                    FileEvent::LineNotRemoved { cause: &cause }.report();
                }
            }
            if is_cudaups(&init) {
                files::remove(&init)?;
            }
        }
    }
    Ok(())
}

fn home(context: &Context) -> Result<&Path> {
    context.vars.path("HOME").ok_or_else(|| error!("HOME is not set").hint("set it to your home folder"))
}

/// Beside the settings rather than in the store, which may be on a disk that gets purged.
/// The second name is for a folder where the first is someone else's.
fn init_file_names(context: &Context, language: &dyn Language) -> [PathBuf; 2] {
    let name = language.init_file().0.replace("init", &format!("init{}", processor_suffix(context)));
    [name.clone(), format!("cudaup-{name}")].map(|name| context.settings.file.with_file_name(name))
}

fn init_file(context: &Context, language: &dyn Language) -> Result<PathBuf> {
    let names = init_file_names(context, language);
    let is_free = |path: &&PathBuf| path.symlink_metadata().is_err();
    let chosen = names.iter().find(|path| is_cudaups(path)).or_else(|| names.iter().find(is_free));
    chosen.cloned().ok_or_else(|| {
        error!("{} and {} exist, and cudaup wrote neither", names[0].display(), names[1].display())
            .hint("rename one of them, or set CUDAUP_HOME to another folder")
    })
}

fn is_cudaups(init_file: &Path) -> bool {
    let content = text::read_or_empty(init_file, 1 << 20);
    content.lines().take(2).any(|line| line.starts_with(SIGNATURE))
}

/// `variable` is the one that has to name the store, if any.
fn init_script(context: &Context, language: &dyn Language, variable: Option<&str>) -> Result<Vec<u8>> {
    let (executable, (_, template)) = (context.store.executable(&context.vars)?, language.init_file());
    let word = |path: &Path| language.word(path.as_os_str().as_encoded_bytes());
    let mut script = Vec::new();
    // Placeholders are the odd pieces, so that a path which looks like one stays text.
    for (index, piece) in template.split('@').enumerate() {
        script.extend(match piece {
            text if index % 2 == 0 => text.into(),
            "CUDAUP" => word(&executable),
            "BIN" => word(executable.parent().unwrap_or(&executable)),
            "CCACHE_CHECK" => language.word(compiler_cache::CHECK.as_bytes()),
            "SHIMS" => word(&context.store.shims()),
            "OTHER_PROCESSOR" => if Platform::host().cpu() == "x86_64" { "aarch64" } else { "x86_64" }.into(),
            "STORE" if let Some(name) = variable => {
                language.default_assignment(name, context.settings.store.as_os_str().as_encoded_bytes())
            }
            _ => Vec::new(),
        });
    }
    Ok(script)
}

fn source_line(language: &dyn Language, init_file: &Path) -> Vec<u8> {
    language.guarded_source(&language.word(init_file.as_os_str().as_encoded_bytes()))
}

/// False if the file has the line already.
fn add_line(file: &Path, line: &[u8], position: Position, mode: Mode) -> std::io::Result<bool> {
    let content = if file.symlink_metadata().is_ok() { Some(std::fs::read(file)?) } else { None };
    let Some(addition) = rc_file::addition(content.as_deref(), line) else { return Ok(false) };
    // Root could write to it all the same, but the mode says what its owner wants.
    if file.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(std::io::Error::other("it is read-only"));
    }
    if let (Mode::Real, Position::Top, Some(content)) = (mode, position, &content) {
        let first = rc_file::addition(Some(b""), line).unwrap_or_default();
        files::replace_target(file, [&first[..], content].concat(), None)
            .map_err(|cause| std::io::Error::other(cause.message))?;
    } else if mode == Mode::Real {
        std::fs::create_dir_all(file.parent().unwrap_or(file))?;
        std::fs::OpenOptions::new().create(true).append(true).open(file)?.write_all(&addition)?;
    }
    Ok(true)
}

/// Takes out the line itself and its form for commands over ssh.
fn remove_both_forms(file: &Path, line: &[u8]) -> Result<()> {
    let had_remote_form = remove_line(file, &unless_interactive(line))?;
    let had_plain_form = remove_line(file, line)?;
    if had_remote_form || had_plain_form {
        FileEvent::LineRemoved { file }.report();
    }
    Ok(())
}

/// Returns whether the file had the line.
fn remove_line(file: &Path, line: &[u8]) -> Result<bool> {
    match rc_file::removal(&std::fs::read(file).unwrap_or_default(), line) {
        Removal::NoSuchLine => return Ok(false),
        Removal::Rewrite(content) => files::replace_target(file, content, None)?,
        Removal::Delete => files::remove(file)?,
    }
    Ok(true)
}
