//! `cudaup inspect`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::flags::HardwareFlags;
use crate::diagnose::inspect::verdict::{self, Obstacle};
use crate::diagnose::inspect::{self, Needs};
use crate::host::driver::{Driver, Host};
use crate::selection::Context;
use crate::util::error::{Error, Result};
use crate::util::{text, ui};

#[derive(clap::Args)]
pub struct Args {
    /// Programs, shared libraries, objects, wheels or folders
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hardware: HardwareFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut context: Context, args: &Args) -> Result<()> {
    args.hardware.apply(&mut context)?;
    let machine = context.stand_in_machine()?.unwrap_or_else(|| Driver::at_a_glance(&context.vars));
    let is_known = machine.level.is_known() || !machine.gpus.is_empty();
    let (mut results, mut all_run) = (Vec::new(), true);
    for (position, file) in args.files.iter().enumerate() {
        let needs = inspect::read(file)?;
        let obstacles = (is_known && !needs.binaries.is_empty()).then(|| verdict::obstacles(&needs, &machine));
        all_run &= obstacles.as_ref().is_none_or(Vec::is_empty);
        if args.json {
            results.push(as_json(file, &needs, obstacles.as_deref()));
        } else {
            ui::out!(
                "{}{}",
                if position > 0 { "\n" } else { "" },
                ui::printable(&describe(file, &needs, obstacles.as_deref(), &machine))
            )?;
        }
    }
    if args.json {
        ui::print_json(&json!({"files": results}))?;
    }
    if all_run || machine.host != Host::Described { Ok(()) } else { Err(Error::silent(3)) }
}

fn describe(file: &Path, needs: &Needs, obstacles: Option<&[Obstacle]>, machine: &Driver) -> String {
    if needs.binaries.is_empty() {
        return format!("{}: no CUDA in it", file.display());
    }
    let or = |text: String, otherwise: &str| if text.is_empty() { otherwise.to_owned() } else { text };
    let for_ptx = needs.oldest_driver_for_ptx().filter(|driver| Some(driver) != needs.oldest_driver().as_ref());
    let for_ptx = for_ptx.map(|driver| format!("; {driver} to compile its PTX")).unwrap_or_default();
    let mut rows = vec![
        ("Processor", or(text::join(needs.processors()), "unknown")),
        ("Machine code", or(text::join(needs.architectures(false)), "none")),
        (
            "PTX",
            or(text::join(needs.architectures(true).iter().map(|arch| format!("compute_{}", arch.packed()))), "none"),
        ),
        ("Built with", needs.cuda().map_or("a CUDA that it does not name".into(), |cuda| format!("CUDA {cuda}"))),
        ("Driver", needs.oldest_driver().map_or("unknown".into(), |driver| format!("{driver} or newer{for_ptx}"))),
        ("Ship with it", or(text::join(needs.libraries()), "none of NVIDIA's libraries")),
        ("Local paths", or(text::join(needs.local_paths()), "none in its RUNPATH")),
    ];
    if !needs.damaged().is_empty() {
        rows.push(("Damaged", format!("{}, so this may be incomplete", text::summary(needs.damaged()))));
    }
    if obstacles.is_some() {
        let mut hardware: Vec<String> = machine.hardware().gpus.iter().map(ToString::to_string).collect();
        if machine.level.is_known() {
            hardware.push(machine.level.label());
        }
        rows.push(("Judged for", text::join(hardware)));
    }
    let place = if machine.host == Host::Described { "there" } else { "here" };
    let mut lines = vec![file.display().to_string()];
    lines.extend(rows.iter().map(|(label, value)| format!("  {label:<12}  {value}")));
    match obstacles {
        None => lines.push("There is no GPU here; --gpu and --driver describe the machine that will run it.".into()),
        Some([]) => lines.push(format!(
            "It runs {place}{}.",
            if needs.libraries().is_empty() { "" } else { ", given those libraries" }
        )),
        Some(obstacles) => lines.extend(
            obstacles.iter().map(|Obstacle { cause, fix }| format!("It will not run {place}: {cause}\n  fix: {fix}")),
        ),
    }
    lines.join("\n")
}

fn as_json(file: &Path, needs: &Needs, obstacles: Option<&[Obstacle]>) -> Value {
    let names = |is_ptx| needs.architectures(is_ptx).iter().map(ToString::to_string).collect::<Vec<_>>();
    json!({
        "path": file.to_string_lossy(),
        "has_cuda": needs.binaries.iter().any(|(_, binary)| binary.has_cuda()),
        "processors": needs.processors(),
        "machine_code": names(false),
        "ptx": names(true),
        "cuda": needs.cuda(),
        "min_driver": needs.oldest_driver(),
        "min_driver_for_ptx": needs.oldest_driver_for_ptx(),
        "libraries": needs.libraries(),
        "local_paths": needs.local_paths(),
        "damaged": needs.damaged(),
        "runs": obstacles.map(<[Obstacle]>::is_empty),
        "obstacles": obstacles,
    })
}
