//! `cudaup install`, and the steps that `use` shares with it.

use serde_json::json;

use super::arguments::requests;
use super::flags::InstallFlags;
use super::views;
use crate::environment::Environment;
use crate::model::version::Request;
use crate::plan::Recheck;
use crate::resolve::LocalArchive;
use crate::resolve::{Freshness, InstallRequest};
use crate::selection::{self, Context, Reason, ToolkitRequest};
use crate::util::error::{Kind, Result, error};
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// Such as 12, 12.4, 12.4.1 or latest [default: what this project pins]
    #[arg(value_name = "VERSION")]
    versions: Vec<String>,
    #[command(flatten)]
    flags: InstallFlags,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    args.flags.apply(&mut context)?;
    context.warn_of_ignored_files();
    let (installer, local_archive) = (args.flags.installer(&context)?, args.flags.local_archive()?);
    let mut reports = Vec::new();
    for asked in all_asked(&Environment::of(&context), &requests(&context, &args.versions)?, local_archive.as_ref())? {
        if asked.request == Request::System {
            installer.resolver.refuse_parts_of(&asked.request)?;
            ui::say!("`system` is this machine's own toolkit, so there is nothing to install");
            continue;
        }
        installer.resolver.require_locked_source_allowed(&asked)?;
        // A pin is content with what is there. Naming a version asks for its newest release.
        let toolkit = if asked.reason == Reason::Argument { Freshness::Newest } else { Freshness::Installed };
        let (steps_before, request) = (installer.steps_taken(), asked.request.clone());
        let outcome =
            installer.install(&InstallRequest { toolkit, ..asked.into() }, local_archive.as_ref(), Recheck::Always)?;
        if let Some(toolkit) = &outcome.toolkit
            && installer.steps_taken() == steps_before
        {
            let origin = outcome.source.as_ref().map(|source| format!(", from {source}")).unwrap_or_default();
            ui::say!("CUDA {} is already installed in {}{origin}", toolkit.version, toolkit.root.display());
        }
        if let (Some(new), Ok(Some(chosen))) = (&outcome.toolkit, selection::find(&context, &request, None))
            && chosen.version < new.version
        {
            ui::say!(
                "{request} still means {}, which has more components; `cudaup update {request}` adds them to {}",
                chosen.name,
                new.name
            );
        }
        reports.push(views::outcome(&outcome));
    }
    views::advise_on_path(&installer);
    if args.flags.json {
        views::print_with_downloads(&installer, json!({ "toolkits": reports }))?;
    }
    Ok(())
}

fn all_asked(
    environment: &Environment,
    requests: &[Request],
    local_archive: Option<&LocalArchive>,
) -> Result<Vec<ToolkitRequest>> {
    if local_archive.is_some() && requests.len() > 1 {
        return Err(error!("--from installs one toolkit").kind(Kind::Usage).hint("name at most one version"));
    }
    if !requests.is_empty() {
        return requests.iter().map(|request| environment.asked(Some(request))).collect();
    }
    let asked =
        if local_archive.is_some() { environment.asked(Some(&Request::Latest))? } else { environment.pinned()? };
    Ok(vec![asked])
}
