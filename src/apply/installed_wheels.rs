//! Takes a wheel's files from the Python environment that has it, in place of a download.

use base64::Engine;

use super::Installer;
use crate::archive::blobs::Blobs;
use crate::archive::{Content, Member, normal_name};
use crate::model::origin::Archive;
use crate::python::packages::{self, Distribution};
use crate::resolve::Resolved;
use crate::selection::python::copy_name;
use crate::util::{digest, files};

impl Installer<'_> {
    /// `None` unless the toolkit is that environment's own.
    pub(super) fn installed_wheel(&self, resolved: &Resolved, archive: &Archive) -> Option<Distribution> {
        let copy =
            resolved.private_copy().filter(|_| crate::model::component::twin_on_host(&archive.component).is_none())?;
        let python = self.context.likely_python().filter(|python| copy_name(python) == copy)?;
        let mut name = archive.file_name().split('-');
        let start = format!("{}-{}.dist-info", name.next()?, name.next()?);
        packages::starting_with(&python, &[&start]).pop()
    }
}

/// `None` if a file is missing, or is not what the wheel's record says.
pub fn members(wheel: &Distribution, blobs: &Blobs, is_wanted: &dyn Fn(&str) -> bool) -> Option<Vec<Member>> {
    let mut members = Vec::new();
    for (path, recorded) in wheel.record()? {
        let Some(name) = path.strip_prefix(&wheel.site).ok()?.to_str().and_then(normal_name) else { continue };
        if recorded.is_empty() || !is_wanted(&name) {
            continue;
        }
        let size = path.metadata().ok().filter(|file| file.is_file())?.len();
        let blob = blobs.write(&mut std::fs::File::open(&path).ok()?, size, files::is_executable(&path)).ok()?;
        let sha256 = hex::decode(digest::sha256_of_file(&blob.path).ok()?).ok()?;
        let found = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(sha256);
        if recorded.strip_prefix("sha256=")? != found {
            return None;
        }
        members.push(Member { name, content: Content::File(blob) });
    }
    (!members.is_empty()).then_some(members)
}
