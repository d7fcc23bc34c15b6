//! Lists the forward-compatibility packages that may serve. Which one does is for its own files to say.

use super::{Provenance, Resolved, Resolver};
use crate::model::compat::{self, DriverLevel, Fit};
use crate::model::forward::{self, Support};
use crate::model::origin::Archive;
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::project::lock::LockedToolkit;
use crate::util::error::{Error, Result};

impl Resolver<'_> {
    /// Newest first.
    pub fn locked_compat(&self, locked: &LockedToolkit) -> Result<Vec<Resolved>> {
        let validated = |package| self.validated(package, &locked.version, |name| name == Product::Compat.name());
        locked
            .compat_packages()
            .into_iter()
            .map(|package| Ok(Resolved::whole(validated(package)?, Provenance::Lock)))
            .collect()
    }

    /// Newest first, and of one version in the order of the sources. Also returns why a source could not be asked.
    pub fn compat_packages(&self, platform: Platform) -> (Vec<Package>, Option<Error>) {
        let mut order = self.sources.for_parts();
        // A choice of sources is about toolkits, and may name none that has this.
        order.extend(
            self.sources.for_compilers().ok().filter(|last| order.iter().all(|source| source.name() != last.name())),
        );
        let (mut packages, mut failure) = (Vec::new(), None);
        for source in order {
            match source.compat_packages(platform) {
                Ok(found) => packages.extend(found),
                Err(cause) => failure = Some(cause),
            }
        }
        packages.sort_by(|a, b| b.version.cmp(&a.version));
        (packages, failure)
    }

    /// Those that some driver could need for this toolkit, whatever machine the lock is made on.
    pub(super) fn compat_to_lock(&self, cuda: &Version, platform: Platform) -> Vec<Archive> {
        let branches = forward::known().flat_map(|(support, _)| support.branches);
        let oldest = DriverLevel { version: branches.min().map(|branch| Version::new(&[branch])), reported_cuda: None };
        if oldest.fit(cuda) != Fit::TooOld {
            return Vec::new();
        }
        let (mut packages, _) = self.compat_packages(platform);
        packages.retain(|package| could_run(package, cuda));
        packages.dedup_by(|a, b| a.version == b.version);
        packages.into_iter().flat_map(|package| package.archives).collect()
    }
}

/// By the driver that it was taken from.
pub fn could_run(package: &Package, cuda: &Version) -> bool {
    compat::oldest_driver(cuda).is_none_or(|oldest| package.version >= oldest)
}

/// What a package's note is known to say. The size tells that it is the very file that was opened.
pub fn known_support(package: &Package) -> Option<Support> {
    let size = package.archives.first()?.size?;
    forward::known()
        .find(|(support, known)| support.driver == package.version && *known == size)
        .map(|(support, _)| support)
}
