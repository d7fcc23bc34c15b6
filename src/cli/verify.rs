//! `cudaup verify`

use serde_json::{Value, json};

use super::flags::NetworkFlags;
use crate::apply::Installer;
use crate::apply::verify::{self, Verification};
use crate::environment::Environment;
use crate::resolve::Flags;
use crate::selection::Context;
use crate::store::{Installed, PACKAGE_KINDS};
use crate::util::error::{Error, Kind, Result, error};
use crate::util::mode::Mode;
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// [default: everything that is installed]
    #[arg(value_name = "VERSION")]
    versions: Vec<String>,
    /// Restore damaged files from the archives that the receipt names
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    network: NetworkFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// How many damaged files of one prefix are named on the screen.
const SHOWN: usize = 10;

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    if args.network.name_sources() && !args.repair {
        return Err(error!("--source only steers --repair").kind(Kind::Usage).hint("add --repair, or leave it out"));
    }
    args.network.apply(&mut context);
    let installer = if args.repair { Some(Installer::new(&context, Flags::default(), Mode::Real)?) } else { None };
    let check = |installed: Installed| {
        let report = match &installer {
            Some(installer) => installer.repair(&installed)?,
            None => verify::verify(&installed)?,
        };
        Ok((installed, report))
    };
    let mut results = Vec::new();
    for prefix in prefixes(&context, &args.versions)? {
        let result = prefix.and_then(check);
        match &result {
            Ok((installed, report)) if !args.json => print(installed, report)?,
            Ok(_) => {}
            Err(cause) => ui::report(cause),
        }
        results.push(result);
    }

    let is_sound = results.iter().all(|result| result.as_ref().is_ok_and(|(_, report)| report.is_sound()));
    if args.json {
        ui::print_json(&json!({"ok": is_sound, "prefixes": results.iter().map(as_json).collect::<Vec<_>>()}))?;
    } else if results.is_empty() {
        ui::say!("Nothing is installed");
    }
    if is_sound {
        return Ok(());
    }
    if args.repair {
        return Err(error!("not everything could be repaired")
            .hint("uninstall what is damaged and install it again; a shared store is for its administrator to repair")
            .kind(Kind::Exit(3)));
    }
    let is_mislabelled = results.iter().flatten().any(|(_, report)| report.mislabel.is_some());
    let hint = if is_mislabelled {
        "uninstall what is mislabelled, and install it again"
    } else {
        "run `cudaup verify --repair`"
    };
    Err(Error::silent(3).hint(hint))
}

/// With an error for each receipt that cannot be read.
fn prefixes(context: &Context, versions: &[String]) -> Result<Vec<Result<Installed>>> {
    if versions.is_empty() {
        return Ok(context
            .stores()
            .flat_map(|store| PACKAGE_KINDS.into_iter().flat_map(|kind| store.contents(kind)))
            .collect());
    }
    let mut prefixes = Vec::new();
    for request in super::arguments::requests(context, versions)? {
        let installed = Environment::of(context).select(Some(&request))?.require_toolkit()?.installed.clone();
        prefixes.push(Ok(installed.ok_or_else(|| {
            error!("{request} is a linked toolkit, which has no receipt")
                .hint("only what cudaup installed can be verified")
        })?));
    }
    Ok(prefixes)
}

fn print(installed: &Installed, report: &Verification) -> Result<()> {
    let verdict = match (&report.mislabel, report.damaged.len()) {
        (Some(evidence), _) => format!("mislabelled: {evidence}"),
        (None, 0) => "ok".into(),
        (None, count) => format!("{count} damaged"),
    };
    ui::out!("{}: {}", installed.root.display(), ui::printable(&verdict))?;
    report.damaged.iter().take(SHOWN).try_for_each(|(name, fault)| ui::out!("  {fault}: {}", ui::printable(name)))
}

fn as_json(result: &Result<(Installed, Verification)>) -> Value {
    let (installed, report) = match result {
        Ok(checked) => checked,
        Err(cause) => return json!({"prefix": null, "ok": false, "faults": [], "error": cause.message}),
    };
    let mut faults: Vec<Value> =
        report.damaged.iter().map(|(name, fault)| json!({"path": name, "fault": fault})).collect();
    faults.extend(
        report.mislabel.iter().map(|evidence| json!({"path": ".", "fault": "mislabelled", "evidence": evidence})),
    );
    json!({"prefix": super::views::json_path(&installed.root), "ok": report.is_sound(), "faults": faults})
}
