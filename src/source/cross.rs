//! The Arm side of a toolkit for x86: the same source's archives for Arm, under twin names.

use super::interface::Source;
use super::layout::{Destination, Unpacking};
use crate::model::component::{Parts, twin_on_host, twin_on_sbsa};
use crate::model::origin::Archive;
use crate::model::package::Package;
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::util::error::{Kind, Result, error};

impl dyn Source + '_ {
    /// Like `toolkit`, with the Arm side if `parts` has it.
    pub fn release(&self, request: &Request, platform: Platform, parts: &Parts) -> Result<Package> {
        if parts.is_cross() && self.is_all_in_one() {
            return Err(error!("it has no Arm side apart").kind(Kind::Missing));
        }
        let mut release = self.toolkit(request, platform, parts)?;
        if parts.is_cross() {
            let arm = self.toolkit(&Request::Version(release.version.clone()), Platform::Sbsa, parts)?;
            let twin = |archive: Archive| Some(Archive { component: twin_on_sbsa(&archive.component)?, ..archive });
            release.archives.extend(arm.archives.into_iter().filter_map(twin));
            release.offered.extend(arm.offered.iter().filter_map(|name| twin_on_sbsa(name)));
        }
        Ok(release)
    }

    /// Like `place`. Of an archive for Arm, only headers and libraries count.
    pub fn destination(&self, unpacking: &Unpacking, name: &str) -> Option<Destination> {
        let Some(archive) = under_own_name(unpacking.archive) else { return self.place(unpacking, name) };
        let path = self.place(&Unpacking { archive: &archive, platform: Platform::Sbsa, ..*unpacking }, name)?.path;
        Destination::new(path, &unpacking.archive.component)
            .filter(|place| place.path.starts_with(&Platform::Sbsa.target_dir()))
    }

    pub fn could_give_for_either_side(&self, archive: &Archive, cuda: &Version) -> bool {
        self.could_give(under_own_name(archive).as_ref().unwrap_or(archive), cuda)
    }
}

/// `None` unless it is of the Arm side.
fn under_own_name(archive: &Archive) -> Option<Archive> {
    Some(Archive { component: twin_on_host(&archive.component)?.to_owned(), ..archive.clone() })
}

/// The package without its Arm side, and then that side as its source lists it.
pub fn by_side(mut package: Package) -> Vec<Package> {
    let archives: Vec<Archive> = package.archives.iter().filter_map(under_own_name).collect();
    package.archives.retain(|archive| twin_on_host(&archive.component).is_none());
    let arm = (!archives.is_empty()).then(|| Package { platform: Platform::Sbsa, archives, ..package.clone() });
    [package].into_iter().chain(arm).collect()
}
