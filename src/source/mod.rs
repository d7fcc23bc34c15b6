//! The places that packages come from: what each has, where, and where its files go in a prefix. Installs nothing.
//!
//! A new source is a file that implements [`Source`], and a line in [`SOURCES`].

pub mod conda;
pub mod cross;
pub mod file;
mod interface;
pub mod layout;
mod nvidia;
pub mod pypi;
pub mod redist;
pub mod runfile;

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::config::{Origin, keys};
use crate::download::Client;
use crate::model::origin::SourceName;
use crate::selection::Context;
use crate::util::error::{Result, error};
use crate::util::text;
use interface::Access;
pub use interface::{LibraryQuery, Registration, Source};
use nvidia::Nvidia;
use runfile::catalog::Catalog;

/// In the order in which they are tried for a whole toolkit.
pub const SOURCES: &[Registration] = &[runfile::SOURCE, redist::SOURCE, conda::SOURCE, pypi::SOURCE];

/// Every source, set up as the user's settings say.
pub struct Sources {
    pub client: Arc<Client>,
    pub catalog: Arc<Catalog>,
    all: Vec<Box<dyn Source>>,
    mirrored: BTreeSet<SourceName>,
    /// The user's own list.
    chosen: Option<(Vec<SourceName>, Origin)>,
}

impl Sources {
    pub fn new(context: &Context) -> Result<Self> {
        let settings = &context.settings;
        let client = Arc::new(settings.client(&context.vars)?);
        let catalog = Arc::new(Catalog::load(settings.value(&keys::CATALOG)?.as_deref())?);
        let nvidia = Arc::new(Nvidia::new(client.clone(), settings.value(&keys::NVIDIA_MIRROR)?));
        let access = Access {
            settings,
            vars: &context.vars,
            client: client.clone(),
            nvidia,
            catalog: catalog.clone(),
            downloads: context.store.downloads(),
        };
        let all = SOURCES.iter().map(|source| (source.open)(&access)).collect::<Result<Vec<_>>>()?;

        let is_mirrored = |source: &dyn Source| source.mirror().is_some_and(|(key, _)| settings.origin(key).is_some());
        let mirrored = all.iter().filter(|source| is_mirrored(&***source)).map(|source| source.name()).collect();
        let mut chosen = None;
        if let Some(setting) = settings.get(&keys::SOURCE)? {
            let names = setting.value.0.iter().map(|name| known_name(name.as_str())).collect::<Result<_>>();
            chosen = Some((names.map_err(|cause| cause.within(&setting.origin))?, setting.origin));
        }
        Ok(Self { client, catalog, all, mirrored, chosen })
    }

    pub fn all(&self) -> impl Iterator<Item = &dyn Source> {
        self.all.iter().map(|source| &**source)
    }

    pub fn get(&self, name: &SourceName) -> Result<&dyn Source> {
        if *name == file::NAME {
            return Ok(&file::LocalFile);
        }
        let found = self.all().find(|source| source.name() == *name);
        found.ok_or_else(|| error!("this cudaup has no source `{name}`").run("cudaup self update"))
    }

    /// The user's list, else all of them, with mirrored ones first.
    pub fn for_whole_toolkit(&self) -> Vec<&dyn Source> {
        self.ordered(|_| 0)
    }

    /// Likewise, but a source that would have to send everything goes after those that need not.
    pub fn for_parts(&self) -> Vec<&dyn Source> {
        self.ordered(|source| u8::from(source.is_all_in_one()))
    }

    /// Likewise, and one that has the stubs apart goes before the others.
    pub fn for_stubs(&self) -> Vec<&dyn Source> {
        self.ordered(|source| u8::from(!source.has_stubs_apart()) + u8::from(source.is_all_in_one()))
    }

    /// A standing choice of a source that has no libraries is about toolkits, so the first that has some stands in.
    pub fn for_libraries(&self) -> Vec<&dyn Source> {
        let order: Vec<_> = self.for_parts().into_iter().filter(|source| source.has_libraries()).collect();
        if !order.is_empty() {
            return order;
        }
        self.all().filter(|source| source.has_libraries()).take(1).collect()
    }

    pub fn for_compilers(&self) -> Result<&dyn Source> {
        let found = self.all().find(|source| source.has_compilers());
        found.ok_or_else(|| error!("no source has compilers"))
    }

    /// The sources that `--source` names.
    pub fn named_by_flag(&self) -> Option<&[SourceName]> {
        match &self.chosen {
            Some((names, Origin::Flag(_))) => Some(names),
            _ => None,
        }
    }

    /// Whether a flag or a variable rules a source out.
    pub fn is_excluded_now(&self, name: &SourceName) -> bool {
        self.chosen.as_ref().is_some_and(|(names, origin)| origin.is_for_this_command() && !names.contains(name))
    }

    fn ordered(&self, cost: impl Fn(&dyn Source) -> u8) -> Vec<&dyn Source> {
        if let Some((names, _)) = &self.chosen {
            return names.iter().filter_map(|name| self.get(name).ok()).collect();
        }
        let mut order: Vec<&dyn Source> = self.all().collect();
        order.sort_by_key(|source| {
            let is_mirrored = self.mirrored.contains(&source.name());
            (!is_mirrored, !(is_mirrored && source.leads_when_mirrored()), cost(*source))
        });
        order
    }
}

/// The name of the source that the user means.
pub fn known_name(typed: &str) -> Result<SourceName> {
    let word = typed.trim().to_lowercase();
    let found = SOURCES.iter().find(|source| source.name.as_str() == word || source.aliases.contains(&&*word));
    found.map(|source| source.name.clone()).ok_or_else(|| {
        let names = SOURCES.iter().map(|source| source.name.as_str());
        error!("`{}` is not a source", text::excerpt(typed)).hint(text::did_you_mean(&word, names))
    })
}
