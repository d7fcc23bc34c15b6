//! `cudaup component`

use std::collections::BTreeSet;

use serde_json::json;

use super::flags::{DryRunFlag, NetworkFlags};
use super::views;
use crate::apply::Installer;
use crate::environment::Environment;
use crate::model::component;
use crate::resolve::Flags;
use crate::selection::{Context, Selection, ToolkitRequest};
use crate::store::Installed;
use crate::store::receipt::Header;
use crate::util::error::{Error, Result, error};
use crate::util::mode::Mode;
use crate::util::ui;

#[derive(clap::Args)]
pub struct Names {
    /// Such as cublas, libcublas or cuda_nvrtc
    #[arg(required = true, value_name = "COMPONENT", value_delimiter = ',')]
    names: Vec<String>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a toolkit's components
    #[command(after_help = super::arguments::example(&["component list --toolkit 12.4"]))]
    List(ToolkitToChange),
    /// Add components, and those that they need
    #[command(after_help = super::arguments::example(&["component add cublas nvrtc"]))]
    Add {
        #[command(flatten)]
        names: Names,
        #[command(flatten)]
        target: ToolkitToChange,
        #[command(flatten)]
        network: NetworkFlags,
        #[command(flatten)]
        dry_run: DryRunFlag,
    },
    /// Remove components
    #[command(after_help = super::arguments::example(&["component remove nsight_compute"]))]
    Remove {
        #[command(flatten)]
        names: Names,
        #[command(flatten)]
        target: ToolkitToChange,
    },
}

#[derive(clap::Args)]
pub struct ToolkitToChange {
    /// The toolkit [default: the active one]
    #[arg(long, value_name = "VERSION")]
    toolkit: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut context: Context, command: &Command) -> Result<()> {
    match command {
        Command::List(target) if target.json => ui::print_json(&as_json(&target.select(&context)?)?),
        Command::List(target) => list(&target.select(&context)?),
        Command::Add { names: Names { names }, target, network, dry_run } => {
            network.apply(&mut context);
            let (selection, installer) =
                (target.select(&context)?, Installer::new(&context, Flags::default(), dry_run.mode())?);
            let (toolkit, names) = (selection.require_toolkit()?, parsed(names)?);
            let with_names = |refusal: Error| {
                if toolkit.is_shared() { refusal.run(toolkit.command_to_add(&names)) } else { refusal }
            };
            installer.add_components(
                changeable(&selection).map_err(with_names)?,
                &names,
                project_of(&context, &selection),
            )?;
            if target.json {
                views::print_with_downloads(&installer, as_json(&target.select(&context)?)?)?;
            }
            Ok(())
        }
        Command::Remove { names: Names { names }, target } => {
            let (selection, installer) =
                (target.select(&context)?, Installer::new(&context, Flags::default(), Mode::Real)?);
            installer.remove_components(changeable(&selection)?, &parsed(names)?, project_of(&context, &selection))?;
            if target.json {
                ui::print_json(&as_json(&target.select(&context)?)?)?;
            }
            Ok(())
        }
    }
}

impl ToolkitToChange {
    fn select(&self, context: &Context) -> Result<Selection> {
        Environment::of(context).select(super::arguments::request(context, self.toolkit.as_ref())?.as_ref())
    }
}

fn parsed(names: &[String]) -> Result<Vec<String>> {
    names.iter().map(|name| component::parse(name)).collect()
}

/// The project here, unless `--toolkit` names another toolkit than its own.
fn project_of(context: &Context, selection: &Selection) -> Option<ToolkitRequest> {
    let own = Environment::of(context).select(None).ok()?;
    let is_projects = own.asked.project.is_some() && own.toolkit?.root == selection.toolkit.as_ref()?.root;
    is_projects.then_some(own.asked)
}

fn changeable(selection: &Selection) -> Result<&Installed> {
    let toolkit = selection.require_toolkit()?;
    toolkit.own().ok_or_else(|| {
        error!("{} is a {} toolkit, which cudaup does not change", toolkit.name, toolkit.kind())
            .hint(format!("`cudaup install {} -c COMPONENT` gives you a copy of your own", toolkit.version))
    })
}

/// A toolkit's receipt, and the components that it has or could have.
fn components(selection: &Selection) -> Result<(&Header, BTreeSet<&String>)> {
    let header = &selection.require_toolkit()?.installed.as_ref().map_or_else(|| changeable(selection), Ok)?.header;
    Ok((header, header.offered.iter().chain(header.components.keys()).collect()))
}

fn as_json(selection: &Selection) -> Result<serde_json::Value> {
    let (header, names) = components(selection)?;
    let entry = |name: &String| {
        let version = header.components.get(name).map(|component| &component.version);
        json!({"name": name, "installed": version.is_some(), "version": version, "profile": component::profile_of(name)})
    };
    Ok(
        json!({"toolkit": selection.require_toolkit()?.name, "components": names.into_iter().map(entry).collect::<Vec<_>>()}),
    )
}

fn list(selection: &Selection) -> Result<()> {
    let (header, names) = components(selection)?;
    let row = |name: &String| {
        let state =
            header.components.get(name).map_or("-".into(), |component| format!("installed {}", component.version));
        vec![name.clone(), state, component::description(name).into()]
    };
    ui::print_table(&names.into_iter().map(row).collect::<Vec<_>>())
}
