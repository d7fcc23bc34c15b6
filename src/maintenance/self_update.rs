//! Updates and removes cudaup itself.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::TempPath;

use crate::download::{Client, Location};
use crate::event::FileEvent;
use crate::host::release;
use crate::model::version::Version;
use crate::selection::Context;
use crate::shell;
use crate::store::PACKAGE_KINDS;
use crate::util::error::{Error, Result, error};
use crate::util::mode::Mode;
use crate::util::{digest, files, process, text, ui};

const CURRENT: &str = env!("CARGO_PKG_VERSION");
const UNCHANGED: &str = "this cudaup is unchanged; try again later";

/// What becomes of the toolkits and the settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Data {
    Delete,
    Keep,
}

pub fn update(context: &Context, executable: &Path) -> Result<()> {
    if let Some(manager) = release::package_manager(executable) {
        let refusal = error!("{} was installed by {manager}", executable.display());
        return Err(match manager {
            "uv tool" | "pipx" => refusal.run(format!("{manager} upgrade cudaup")),
            "pip or uv" => {
                refusal.hint("in that environment, run `pip install --upgrade cudaup`, or the same with `uv pip`")
            }
            _ => refusal.hint(format!("update it with {manager}")),
        });
    }
    let url = release::url(&context.vars).ok_or_else(|| {
        error!("cudaup has no public address yet")
            .hint(format!("set {} to the folder of a release", release::URL_VARIABLE))
    })?;
    let (folder, client) = (Location::parse(url.as_ref())?, context.settings.client(&context.vars)?);
    let sha256 = published_checksum(&client, &folder)?;
    if digest::sha256_of_file(executable)? == sha256 {
        FileEvent::UpToDate.report();
        return Ok(());
    }
    let asset = folder.join(&release::asset_name());
    let bytes = client.read(&asset, 500_000_000)?;
    if digest::sha256(&bytes) != sha256 {
        return Err(error!("{asset} has the wrong checksum").hint(UNCHANGED));
    }

    let new = write_beside(executable, &bytes)?;
    let version = version_by_running(&new)
        .ok_or_else(|| error!("the new executable does not run on this machine").hint(UNCHANGED))?;
    if Version::leading(CURRENT).is_some_and(|current| version < current) {
        FileEvent::NewerThanRelease { version: &version }.report();
        return Ok(());
    }
    new.persist(executable).map_err(|cause| Error::from(cause.error))?;
    FileEvent::Updated { version: &version }.report();
    Ok(())
}

fn published_checksum(client: &Client, folder: &Location) -> Result<String> {
    let (sums, name) = (text::decode(&client.read(&folder.join("SHA256SUMS"), 1 << 20)?), release::asset_name());
    let mut lines = sums.lines().filter_map(|line| line.split_once(' '));
    let listed = lines.find(|(_, file)| file.trim_start_matches([' ', '*']) == name);
    listed
        .map(|(sha256, _)| sha256.to_lowercase())
        .ok_or_else(|| error!("{folder} has no checksum for {name}").hint(UNCHANGED))
}

/// Beside the old one, so that one rename swaps them under running shims and shells.
fn write_beside(executable: &Path, bytes: &[u8]) -> Result<TempPath> {
    let new = tempfile::Builder::new().prefix(".cudaup-new-").tempfile_in(executable.parent().unwrap_or(executable));
    let new = new.map_err(|cause| {
        error!("cannot replace {}: {cause}", executable.display()).hint("ask whoever installed it to update it")
    })?;
    let path = new.into_temp_path();
    files::replace(&path, bytes, Some(executable.metadata()?.permissions().mode() & 0o777))?;
    Ok(path)
}

fn version_by_running(executable: &Path) -> Option<Version> {
    let trial = process::run(Command::new(executable).arg("--version"), Duration::from_secs(30)).ok();
    Version::leading(trial.filter(process::Finished::succeeded)?.output.strip_prefix("cudaup ")?)
}

/// Words for all that `Data::Delete` would take.
pub fn data(context: &Context) -> Vec<String> {
    let installed = PACKAGE_KINDS.into_iter().flat_map(|kind| context.store.contents(kind)).flatten();
    let mut data: Vec<String> =
        installed.map(|installed| format!("{} ({})", installed.name(), ui::size(installed.header.size))).collect();
    data.extend(context.store.links().iter().map(|link| format!("the link {}", link.name)));
    if context.settings.file.exists() {
        data.push("your settings".into());
    }
    data
}

pub fn uninstall(context: &Context, executable: &Path, fate: Data) -> Result<()> {
    let data = data(context);
    shell::setup::undo(context)?;
    context.store.remove_shims()?;
    if fate == Data::Delete {
        files::remove(&context.settings.file)?;
        files::remove(&crate::config::public_copy(&context.settings.file))?;
        context.store.erase()?;
        // Fails, as it should, where something else lies.
        let _ = context.settings.file.parent().map(std::fs::remove_dir);
    }
    if !data.is_empty() {
        FileEvent::Data { is_deleted: fate == Data::Delete, data: &data }.report();
    }
    if let Some(manager) = release::package_manager(executable) {
        match manager {
            "uv tool" | "pipx" => FileEvent::UninstallWithTool { manager }.report(),
            _ => FileEvent::UninstallWithManager { manager, executable }.report(),
        }
        return Ok(());
    }
    files::remove(executable)?;
    FileEvent::Removed { mode: Mode::Real, path: executable }.report();
    Ok(())
}
