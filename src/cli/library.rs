//! `cudaup library`

use std::path::PathBuf;

use serde_json::{Value, json};

use super::flags::{DryRunFlag, HardwareFlags, NetworkFlags};
use super::views;
use crate::apply::Installer;
use crate::environment::Environment;
use crate::model::library::{Library, LibraryRequest};
use crate::resolve::Flags;
use crate::resolve::LocalArchive;
use crate::selection::{self, Context, ToolkitRequest};
use crate::store::Installed;
use crate::util::error::{Kind, Result, error};
use crate::util::mode::Mode;
use crate::util::{text, ui};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List this project's libraries
    #[command(after_help = super::arguments::example(&["library list"]))]
    List {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Install libraries that fit the pinned toolkit, and record them in cudaup.toml
    #[command(after_help = super::arguments::example(&["library add cudnn@8.9 nccl", "library add cudnn --from cudnn-linux-x86_64-8.9.7.29_cuda12-archive.tar.xz"]))]
    Add(AddArgs),
    /// Take libraries out of cudaup.toml; `cudaup uninstall cudnn@9` deletes the files
    #[command(after_help = super::arguments::example(&["library remove nccl"]))]
    Remove {
        #[arg(required = true, value_name = "LIBRARY", help = text::join(Library::names()))]
        libraries: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct AddArgs {
    #[arg(required = true, value_name = "LIBRARY", help = format!("Any of {}, with a version if you like: cudnn@8.9", text::join(Library::names())))]
    libraries: Vec<String>,
    /// Install from this archive instead of a source
    #[arg(long, value_name = "FILE_OR_URL", conflicts_with = "source")]
    from: Option<PathBuf>,
    /// The checksum that the --from file must have
    #[arg(long, value_name = "HEX", requires = "from")]
    sha256: Option<String>,
    #[command(flatten)]
    network: NetworkFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
    #[command(flatten)]
    dry_run: DryRunFlag,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut context: Context, command: &Command) -> Result<()> {
    match command {
        Command::List { json: true } => ui::print_json(&as_json(&context, &Environment::of(&context).asked(None)?)),
        Command::List { json: false } => list(&context),
        Command::Add(args) => {
            args.network.apply(&mut context);
            args.hardware.apply(&mut context)?;
            add(&context, args)
        }
        Command::Remove { libraries } => {
            let libraries: Vec<Library> = parsed(libraries)?.iter().map(|request| request.library).collect();
            let installer = Installer::new(&context, Flags::default(), Mode::Real)?;
            installer.remove_libraries(Environment::of(&context).asked(None)?, &libraries)
        }
    }
}

fn parsed(typed: &[String]) -> Result<Vec<LibraryRequest>> {
    typed.iter().map(|typed| LibraryRequest::parse(typed)).collect()
}

fn add(context: &Context, args: &AddArgs) -> Result<()> {
    let requests = parsed(&args.libraries)?;
    let local_archive = args.from.as_ref().map(|from| LocalArchive::new(from, args.sha256.as_deref())).transpose()?;
    if local_archive.is_some() && requests.len() > 1 {
        return Err(error!("--from installs one library").kind(Kind::Usage).hint("name one library"));
    }
    context.require_project()?;
    let installer = Installer::new(context, Flags::default(), args.dry_run.mode())?;
    let asked = installer.add_libraries(Environment::of(context).select(None)?, &requests, local_archive.as_ref())?;
    if args.json {
        views::print_with_downloads(&installer, as_json(context, &asked))?;
    }
    Ok(())
}

/// The project's libraries, each with its prefix if that and the toolkit are installed.
fn libraries<'a>(context: &Context, asked: &'a ToolkitRequest) -> Vec<(&'a LibraryRequest, Option<Installed>)> {
    let toolkit = selection::find(context, &asked.request, asked.locked()).ok().flatten();
    let installed = |request| selection::find_library(context, request, &toolkit.as_ref()?.version, asked.locked());
    asked.libraries().iter().map(|request| (request, installed(request))).collect()
}

fn as_json(context: &Context, asked: &ToolkitRequest) -> Value {
    let entry = |(request, installed): (&LibraryRequest, Option<Installed>)| {
        let mut entry = views::library(request, installed.as_ref());
        entry["request"] = request.version_text().into();
        entry
    };
    json!({"libraries": libraries(context, asked).into_iter().map(entry).collect::<Vec<_>>()})
}

fn list(context: &Context) -> Result<()> {
    let asked = Environment::of(context).asked(None)?;
    if asked.libraries().is_empty() {
        ui::say!("This project lists no library. `cudaup library add` takes {}.", text::join(Library::names()));
    }
    let row = |(request, installed): (&LibraryRequest, Option<Installed>)| {
        let name = format!("{}@{}", request.library.name(), request.version_text());
        match installed {
            Some(Installed { root, header, .. }) => {
                vec![name, header.version.to_string(), header.source.to_string(), root.display().to_string()]
            }
            None => vec![name, "not installed".into()],
        }
    };
    ui::print_table(&libraries(context, &asked).into_iter().map(row).collect::<Vec<_>>())
}
