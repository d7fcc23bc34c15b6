//! `cudaup list`

use std::collections::BTreeMap;

use serde_json::json;

use super::flags::NetworkFlags;
use super::views;
use crate::config::keys;
use crate::environment::Environment;
use crate::model::origin::SourceName;
use crate::model::package::Product;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::selection::{self, Context, Toolkit};
use crate::source::Sources;
use crate::store::{Installed, PackageKind};
use crate::util::error::{Kind, Result, error};
use crate::util::{text, ui};

#[derive(clap::Args)]
pub struct Args {
    /// List the releases that the sources have
    #[arg(long)]
    available: bool,
    #[command(flatten)]
    network: NetworkFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    args.network.apply(&mut context);
    if args.available {
        return available(&context, args);
    }
    if args.network.name_sources() {
        return Err(error!("--source only steers --available")
            .kind(Kind::Usage)
            .hint("add --available, or leave it out"));
    }
    let listing = Listing::of(&context);
    if args.json { listing.print_json() } else { listing.print_table() }
}

struct Listing {
    toolkits: Vec<Toolkit>,
    active: Option<Toolkit>,
    default: Option<Toolkit>,
    libraries: Vec<Installed>,
    compilers: Vec<Installed>,
    compat: Vec<Installed>,
}

impl Listing {
    fn of(context: &Context) -> Self {
        for installed in context.stores().flat_map(|store| store.contents(PackageKind::Toolkits)) {
            if let Err(cause) = installed.and_then(|installed| installed.require_host()) {
                ui::warning!("{}", cause.one_line());
            }
        }
        let default = context.settings.value(&keys::DEFAULT).ok().flatten();
        Self {
            toolkits: selection::all_with_private(context),
            active: Environment::of(context).select_for_tools().ok().and_then(|selection| selection.toolkit),
            default: default.and_then(|request| selection::find(context, &request, None).ok()?),
            libraries: context.installed(PackageKind::Libraries).collect(),
            compilers: context.installed(PackageKind::Compilers).collect(),
            compat: context.installed(PackageKind::Compat).collect(),
        }
    }

    fn print_json(&self) -> Result<()> {
        let entry = |toolkit: &Toolkit| {
            let mut entry = views::toolkit(toolkit);
            (entry["active"], entry["default"]) = (is(toolkit, &self.active).into(), is(toolkit, &self.default).into());
            entry
        };
        ui::print_json(&json!({
            "toolkits": self.toolkits.iter().map(entry).collect::<Vec<_>>(),
            "libraries": self.libraries.iter().map(views::prefix).collect::<Vec<_>>(),
            "compilers": self.compilers.iter().map(views::prefix).collect::<Vec<_>>(),
            "forward_compat": self.compat.iter().map(views::prefix).collect::<Vec<_>>(),
        }))
    }

    fn print_table(&self) -> Result<()> {
        if self.toolkits.is_empty() {
            ui::say!(
                "No toolkit is installed. Run `cudaup install 12.4`, or `cudaup link --scan` for those that this machine has."
            );
        }
        let others = self.libraries.iter().chain(&self.compilers).chain(&self.compat).map(other_row);
        ui::print_table(
            &self.toolkits.iter().map(|toolkit| self.toolkit_row(toolkit)).chain(others).collect::<Vec<_>>(),
        )
    }

    fn toolkit_row(&self, toolkit: &Toolkit) -> Vec<String> {
        let name = format!("{} {}", if is(toolkit, &self.active) { '*' } else { ' ' }, toolkit.name);
        let notes = [is(toolkit, &self.default).then_some("default"), toolkit.is_shared().then_some("shared")];
        let notes = text::join(notes.into_iter().flatten());
        match &toolkit.installed {
            Some(installed) => vec![name, installed.header.source.to_string(), ui::size(installed.header.size), notes],
            None => vec![
                name,
                "linked".into(),
                String::new(),
                format!("{} in {} {notes}", toolkit.version, toolkit.root.display()),
            ],
        }
    }
}

fn is(toolkit: &Toolkit, other: &Option<Toolkit>) -> bool {
    other.as_ref().is_some_and(|other| other.root == toolkit.root && other.name == toolkit.name)
}

fn other_row(installed: &Installed) -> Vec<String> {
    let header = &installed.header;
    let purpose = if header.product == Product::Compat.name() { "for old drivers" } else { "host compiler" };
    let note = header.cuda.as_ref().map_or(purpose.into(), |cuda| format!("for CUDA {cuda}"));
    vec![format!("  {}@{}", header.product, header.version), header.source.to_string(), ui::size(header.size), note]
}

fn available(context: &Context, args: &Args) -> Result<()> {
    let mut releases: BTreeMap<Version, Vec<SourceName>> = BTreeMap::new();
    for source in Sources::new(context)?.for_whole_toolkit() {
        match source.versions(Platform::host()) {
            Ok(versions) => {
                versions.into_iter().for_each(|version| releases.entry(version).or_default().push(source.name()))
            }
            Err(cause) => ui::warning!("leaving out {}: {cause}", source.name()),
        }
    }
    let toolkits = selection::all_with_private(context);
    let is_installed = |version: &Version| toolkits.iter().any(|toolkit| toolkit.version == *version);
    if args.json {
        let release =
            |(version, sources)| json!({"version": version, "sources": sources, "installed": is_installed(version)});
        return ui::print_json(&json!({"releases": releases.iter().map(release).collect::<Vec<_>>()}));
    }
    let row = |(version, sources): (&Version, &Vec<SourceName>)| {
        vec![version.to_string(), text::join(sources), if is_installed(version) { "installed" } else { "" }.into()]
    };
    ui::print_table(&releases.iter().map(row).collect::<Vec<_>>())
}
