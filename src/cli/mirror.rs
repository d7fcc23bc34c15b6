//! `cudaup mirror`

use std::path::PathBuf;

use super::flags::{NetworkFlags, PartFlags};
use crate::environment::Environment;
use crate::maintenance::mirror::Mirror;
use crate::model::platform::Platform;
use crate::project::file;
use crate::resolve::Resolver;
use crate::selection::Context;
use crate::util::error::Result;
use crate::util::{files, text, ui};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to fill; what it holds already stays
    dir: PathBuf,
    /// [default: all that this project's lock names, else its pin]
    #[arg(value_name = "VERSION")]
    versions: Vec<String>,
    /// The platforms to copy for [default: this machine's]
    #[arg(long, value_delimiter = ',')]
    platform: Vec<Platform>,
    #[command(flatten)]
    parts: PartFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    args.network.apply(&mut context);
    let (mirror, environment) =
        (Mirror { resolver: Resolver::new(&context, args.parts.parsed()?)? }, Environment::of(&context));
    let mut requests = super::arguments::requests(&context, &args.versions)?;
    if let Some(project) = context.project()? {
        file::refuse_way_out(&project.folder, context.cwd()?, &args.dir)?;
        if requests.is_empty() {
            requests = project.lock.unwrap_or_default().requests();
        }
    }
    if requests.is_empty() {
        requests.push(environment.pinned()?.request);
    }
    let all_asked = requests.iter().map(|request| environment.asked(Some(request))).collect::<Result<Vec<_>>>()?;
    let platforms = if args.platform.is_empty() { vec![Platform::host()] } else { args.platform.clone() };

    let settings = mirror.fill(&files::absolute(&args.dir), &all_asked, &platforms)?;
    ui::say!("To install from it, name the folder or its URL:");
    for (key, folder) in settings {
        ui::say!("  cudaup config set {key} {}", text::typed(folder));
    }
    Ok(())
}
