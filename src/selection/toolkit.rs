//! Finds a toolkit, installed or linked, for a request.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::path::PathBuf;

use crate::model::component::{self, Profile};
use crate::model::version::{Request, Version};
use crate::project::lock::LockedToolkit;
use crate::selection::Context;
use crate::store::links::Link;
use crate::store::receipt::Header;
use crate::store::{Installed, PackageKind};
use crate::util::error::{Result, error};

#[derive(Debug, Clone)]
pub struct Toolkit {
    /// Selects just this toolkit when given as a request.
    pub name: String,
    pub version: Version,
    pub root: PathBuf,
    /// What goes on `PATH`.
    pub bin: PathBuf,
    /// `None` where the libraries lie among other software, as in `/usr` or a conda environment.
    pub lib: Option<PathBuf>,
    /// `None` for a linked toolkit.
    pub installed: Option<Installed>,
}

impl Toolkit {
    pub fn is_shared(&self) -> bool {
        self.installed.as_ref().is_some_and(|installed| installed.shared)
    }

    pub fn kind(&self) -> &'static str {
        match &self.installed {
            Some(installed) if installed.shared => "shared",
            Some(_) => "installed",
            None => "linked",
        }
    }

    /// A shared toolkit is never changed, so its additions go into the user's own store.
    pub fn command_to_add(&self, components: &[impl Borrow<str>]) -> String {
        match self.is_shared() {
            true => format!("cudaup install {} -c {}", self.version, components.join(",")),
            false => format!("cudaup component add {}", components.join(" ")),
        }
    }

    /// Whether it has a component that `other` could have and lacks. A linked toolkit counts as having every library.
    pub fn has_more_than(&self, other: &Header) -> bool {
        let has = |name: &str| match &self.installed {
            Some(installed) => installed.header.has(name),
            None => component::profile_of(name) <= Profile::Libraries,
        };
        other.offered.iter().any(|name| !other.has(name) && has(name))
    }

    /// The receipt of a toolkit that this user may change.
    pub fn own(&self) -> Option<&Installed> {
        self.installed.as_ref().filter(|installed| !installed.shared)
    }
}

impl From<Installed> for Toolkit {
    fn from(installed: Installed) -> Self {
        let root = installed.root.clone();
        let (name, version) = (installed.name().to_owned(), installed.header.version.clone());
        Self { name, version, bin: root.join("bin"), lib: Some(root.join("lib64")), root, installed: Some(installed) }
    }
}

impl From<Link> for Toolkit {
    fn from(link: Link) -> Self {
        let lib = ["lib64", "lib"]
            .map(|name| link.root.join(name))
            .into_iter()
            .find(|lib| link.launchers.is_none() && lib.is_dir());
        let bin = link.launchers.unwrap_or_else(|| link.root.join("bin"));
        Self { name: link.name, version: link.version, root: link.root, bin, lib, installed: None }
    }
}

/// Every toolkit that any project may use, oldest first.
pub fn all(context: &Context) -> Vec<Toolkit> {
    all_with_private(context)
        .into_iter()
        .filter(|toolkit| !toolkit.installed.as_ref().is_some_and(Installed::is_private))
        .collect()
}

pub fn all_with_private(context: &Context) -> Vec<Toolkit> {
    let links = context.stores().flat_map(|store| store.links()).map(Toolkit::from);
    let mut toolkits: Vec<Toolkit> = context.installed(PackageKind::Toolkits).map(Toolkit::from).chain(links).collect();
    toolkits.sort_by(|a, b| a.version.cmp(&b.version));
    toolkits
}

/// The locked release if there is one, else the newest that fits and that takes no component from an older one.
///
/// Of several copies of a release, one that bears the plain number comes first, the user's own before a shared one.
/// Then comes a linked toolkit, and last a copy that was put beside those for one project's sake.
pub fn find(context: &Context, request: &Request, locked: Option<&LockedToolkit>) -> Result<Option<Toolkit>> {
    let (installed, for_other_platform) = find_installed(context, request, locked)?;
    let linked = if locked.is_some() { None } else { find_linked(context, request) };
    let is_outdone = |installed: &Installed| {
        let version = &installed.header.version;
        linked
            .as_ref()
            .is_some_and(|link| link.version > *version || (link.version == *version && installed.is_beside_another()))
    };
    if let Some(installed) = installed.filter(|installed| !is_outdone(installed)) {
        return Ok(Some(installed.into()));
    }
    if let Some(link) = linked {
        if !link.root.join("bin/nvcc").exists() {
            return Err(error!("the linked toolkit `{}` is no longer at {}", link.name, link.root.display())
                .hint(format!("link it again, or forget it with `cudaup uninstall {}`", link.name)));
        }
        return Ok(Some(link.into()));
    }
    for_other_platform.as_ref().map_or(Ok(()), Installed::require_host)?;
    Ok(None)
}

/// The best copy for this machine, and one for another that was passed over.
fn find_installed(
    context: &Context,
    request: &Request,
    locked: Option<&LockedToolkit>,
) -> Result<(Option<Installed>, Option<Installed>)> {
    let admits = |version: &Version| request.admits(version) && locked.is_none_or(|locked| locked.version == *version);
    let mut candidates = Vec::new();
    for store in context.stores() {
        // Names alone order the candidates, so that one receipt is read however many there are.
        for entry in std::fs::read_dir(store.folder_of(PackageKind::Toolkits)).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap_or_default();
            if let Some(version) = Version::leading(&name).filter(admits) {
                // Any copy that fits a lock is as good as another, and the user's own may have more.
                let is_beside = locked.is_none() && name.contains('+');
                candidates.push((Reverse(version), is_beside, store.shared, name, store));
            }
        }
    }
    candidates.sort_by(|a, b| (&a.0, a.1, a.2, &a.3).cmp(&(&b.0, b.1, b.2, &b.3)));

    let mut for_other_platform = None;
    for (.., name, store) in candidates {
        let Some(installed) = store.open(&store.folder_of(PackageKind::Toolkits).join(name))? else { continue };
        let is_asked_for = match (request, locked) {
            (Request::Copy(_, copy), _) => installed.copy_name() == copy,
            _ if installed.is_private() => false,
            (_, Some(locked)) => installed.header.is_copy_of(&locked.source, &locked.archives),
            (_, None) => true,
        };
        if !installed.fits_host() {
            for_other_platform = Some(installed);
        } else if is_asked_for && (locked.is_some() || !yields(context, &installed.header, request)) {
            return Ok((Some(installed), for_other_platform));
        }
    }
    Ok((None, for_other_platform))
}

fn yields(context: &Context, header: &Header, request: &Request) -> bool {
    let is_in_the_way = |older: &Toolkit| {
        header.yields_to.contains(&older.name) && request.admits(&older.version) && older.has_more_than(header)
    };
    !header.yields_to.is_empty() && all(context).iter().any(is_in_the_way)
}

fn find_linked(context: &Context, request: &Request) -> Option<Link> {
    let mut links = context.stores().flat_map(|store| store.links());
    match request {
        Request::Linked(name) => links.find(|link| link.name == *name),
        Request::Version(_) | Request::Latest => {
            links.filter(|link| request.admits(&link.version)).min_by_key(|link| Reverse(link.version.clone()))
        }
        Request::Copy(..) | Request::System => None,
    }
}

impl Context {
    /// Brings the shims, and the views that lead to them, up to date with the toolkits.
    pub fn write_shims(&self) -> Result<()> {
        self.store.write_shims(&self.vars)?;
        let mut toolkits: Vec<(String, PathBuf)> = Vec::new();
        // A toolkit among other software has no prefix of its own to make a view of.
        for toolkit in all_with_private(self).into_iter().filter(|toolkit| toolkit.lib.is_some()) {
            if toolkits.iter().all(|(name, _)| *name != toolkit.name) {
                toolkits.push((toolkit.name, toolkit.root));
            }
        }
        self.store.write_views(&toolkits);
        Ok(())
    }
}
