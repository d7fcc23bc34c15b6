//! `cudaup show`

use std::path::Path;

use serde_json::{Value, json};

use super::views;
use super::views::json_path;
use crate::environment::borrowing::Borrowing;
use crate::environment::{Environment, Inputs, Purpose};
use crate::model::library::LibraryRequest;
use crate::python::lending::Lender;
use crate::selection::{Context, Reason, Selection, Toolkit, ToolkitRequest};
use crate::store::Installed;
use crate::util::error::Result;
use crate::util::{files, text, ui};

#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// A label and its text.
type Row = (String, String);

pub fn run(context: &Context, args: &Args) -> Result<()> {
    context.warn_of_ignored_files();
    let environment = Environment::of(context);
    let selection = environment.select_for_tools()?;
    let inputs = environment.inputs(&selection, Purpose::Shell.into())?;
    let borrowing =
        selection.toolkit.as_ref().and_then(|toolkit| environment.borrowing_of_commands(&selection.asked, toolkit));
    let borrowing = borrowing.filter(|borrowing| !borrowing.lenders.is_empty());
    let nvcc_ahead = selection.toolkit.as_ref().and_then(|toolkit| environment.tool_ahead_of(toolkit, "nvcc"));
    let nvcc = nvcc_ahead.clone().or_else(|| environment.tool_path(&selection, "nvcc").ok());
    if args.json {
        let mut result = as_json(&selection, inputs.as_ref(), nvcc.as_deref());
        result["borrowed"] = borrowing.iter().flat_map(borrowed_as_json).collect();
        return ui::print_json(&result);
    }
    let rows = match inputs {
        Some(inputs) => {
            let mut rows = toolkit_rows(&selection, inputs.toolkit, nvcc_ahead.as_deref());
            rows.extend(borrowing.iter().flat_map(|borrowing| borrowed_rows(borrowing, &selection.asked, &inputs)));
            rows.extend(environment_rows(&selection, &inputs));
            rows
        }
        None => vec![
            row(
                "Toolkit",
                nvcc.map_or("none; there is no nvcc on PATH".into(), |nvcc| {
                    format!("the system's, {}", nvcc.display())
                }),
            ),
            row("Chosen by", &selection.asked.reason),
        ],
    };
    ui::print_table(&rows.into_iter().map(|(label, text)| vec![label, text]).collect::<Vec<_>>())
}

fn row(label: impl ToString, text: impl ToString) -> Row {
    (label.to_string(), text.to_string())
}

fn toolkit_rows(selection: &Selection, toolkit: &Toolkit, nvcc_ahead: Option<&Path>) -> Vec<Row> {
    let asked = &selection.asked;
    let origin = match &toolkit.installed {
        Some(installed) if installed.shared => format!("from {}, shared", installed.header.source),
        Some(installed) => format!("from {}", installed.header.source),
        None => format!("linked as {}", toolkit.name),
    };
    let mut rows = vec![row("Toolkit", format!("CUDA {} ({origin})", toolkit.version))];
    rows.extend(
        nvcc_ahead
            .map(|other| row("", format!("but plain `nvcc` runs {}, which comes first on PATH", other.display()))),
    );
    let locked = if asked.locked().is_some() { ", locked" } else { "" };
    rows.push(row("Chosen by", format!("{} ({}{locked})", asked.reason, asked.request)));
    rows.extend(
        asked
            .project
            .iter()
            .flat_map(|project| project.links())
            .map(|link| row("Project file", files::described(&link))),
    );
    rows.push(row("Prefix", toolkit.root.display()));

    let Some(Installed { header, .. }) = &toolkit.installed else { return rows };
    rows.push(match header.components.len() {
        count @ 9.. => row("Components", format!("{count} of {}; see `cudaup component list`", header.offered.len())),
        _ => row("Components", text::join(header.components.keys())),
    });
    let missing = selection.missing_components();
    if !missing.is_empty() {
        rows.push(row("", format!("cudaup.toml also asks for {}; run `cudaup install`", text::summary(missing))));
    }
    rows
}

fn borrowed_rows(borrowing: &Borrowing, asked: &ToolkitRequest, of_shell: &Inputs) -> Vec<Row> {
    let python = &borrowing.record.borrower.python;
    let mut rows = vec![
        row("Borrowed", text::join(borrowing.parts())),
        row("", format!("from the wheels in {}", python.display())),
    ];
    if of_shell.borrowing.as_ref().is_none_or(|in_shell| in_shell.record.borrower.python != *python) {
        rows.push(row("", "under `cudaup exec`, or once that environment is activated"));
    }
    if borrowing.needs_writing() {
        rows.push(row(
            "",
            format!("only the headers so far; run `{}` to link against them too", asked.install_command()),
        ));
    }
    rows
}

fn borrowed_as_json(borrowing: &Borrowing) -> Vec<Value> {
    let entry = |lender: &Lender| {
        json!({
            "name": lender.part,
            "package": lender.package.name,
            "version": lender.package.version,
            "folder": json_path(&lender.folder),
            "linkable": borrowing.is_linked(lender),
        })
    };
    borrowing.lenders.iter().map(entry).collect()
}

fn environment_rows(selection: &Selection, inputs: &Inputs) -> Vec<Row> {
    let mut rows = Vec::new();
    for (request, installed) in &selection.libraries {
        let Some(installed) = installed else {
            rows.push(row(request.library, "not installed; run `cudaup install`"));
            continue;
        };
        rows.push(row(request.library, format!("{} in {}", installed.header.version, installed.root.display())));
        if let Some(copy) = inputs.library_path.python_copy_of(installed) {
            rows.push(row("", format!("at run time the Python environment's own copy wins: {}", copy.display())));
        }
    }
    let compiler = match &inputs.compiler {
        Some(compiler) => format!("{}, {} ({})", compiler.description, compiler.cxx.display(), compiler.reason),
        None => format!("none is chosen; `cudaup install {}` finds one that fits", inputs.toolkit.name),
    };
    rows.push(row("Host compiler", compiler));
    rows.push(row("Library path", inputs.library_path.explanation()));
    rows.extend(inputs.library_path.remedy().map(|remedy| row("", remedy)));
    rows.push(row("Forward compat", &inputs.forward_compat));
    rows
}

fn as_json(selection: &Selection, inputs: Option<&Inputs>, nvcc: Option<&Path>) -> Value {
    let asked = &selection.asked;
    let library = |(request, installed): &(LibraryRequest, Option<Installed>)| {
        let mut library = views::library(request, installed.as_ref());
        let copy = installed
            .as_ref()
            .zip(inputs)
            .and_then(|(installed, inputs)| inputs.library_path.python_copy_of(installed));
        library["python_copy"] = json!(copy.as_deref().map(json_path));
        library
    };
    let compiler = inputs.and_then(|inputs| inputs.compiler.as_ref()).map(
        |compiler| json!({"name": compiler.description, "path": json_path(&compiler.cxx), "reason": compiler.reason}),
    );
    let library_path = inputs.map(|inputs| &inputs.library_path).map(|decision| {
        let folders: Vec<Value> = decision.folders.iter().map(|folder| json_path(folder)).collect();
        json!({"folders": folders, "python": decision.python_prefix().map(json_path), "reason": decision.explanation()})
    });
    let forward_compat = inputs
        .map(|inputs| &inputs.forward_compat)
        .map(|decision| json!({"folder": decision.folder().as_deref().map(json_path), "reason": decision.to_string()}));
    json!({
        "request": asked.request,
        "chosen_by": asked.reason.id(),
        "pin": if let Reason::Pin(path) = &asked.reason { json_path(path) } else { Value::Null },
        "locked": asked.locked().is_some(),
        "toolkit": selection.toolkit.as_ref().map(views::toolkit),
        "nvcc": nvcc.map(json_path),
        "missing_components": selection.missing_components(),
        "libraries": selection.libraries.iter().map(library).collect::<Vec<_>>(),
        "host_compiler": compiler,
        "library_path": library_path,
        "forward_compat": forward_compat,
    })
}
