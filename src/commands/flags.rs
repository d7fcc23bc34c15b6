//! Flags that several commands take.

use crate::component::{self, Profile};
use crate::context::Context;
use crate::error::Result;
use crate::install::Options;
use crate::origin::Source;
use crate::text;

/// The flags of every command that may download.
#[derive(clap::Args, Default)]
pub struct NetworkFlags {
    /// Sources to try, in order
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    source: Vec<Source>,
    /// Make no request
    #[arg(long)]
    offline: bool,
}

impl NetworkFlags {
    pub fn apply(&self, context: &mut Context) {
        if !self.source.is_empty() {
            context.settings.set_by_flag("source", text::join(&self.source));
        }
        if self.offline {
            context.settings.set_by_flag("offline", "true");
        }
    }
}

/// The flags that say how much of a toolkit is wanted.
#[derive(clap::Args, Default)]
pub struct PartFlags {
    /// How much of the toolkit [default: full; minimal with -c]
    #[arg(long, ignore_case = true)]
    profile: Option<Profile>,
    /// A component on top of the profile, such as cublas; can be repeated
    #[arg(short, long = "component", value_name = "COMPONENT", value_delimiter = ',')]
    components: Vec<String>,
}

impl PartFlags {
    pub fn options(&self) -> Result<Options> {
        let components = self.components.iter().map(|typed| component::parse(typed)).collect::<Result<_>>()?;
        Ok(Options { profile: self.profile, components, ..Default::default() })
    }
}
