//! `cudaup env`

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::IsTerminal;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::json;

use crate::environment::state::{self, State};
use crate::environment::{Environment, Options, Purpose, tools};
use crate::selection::Context;
use crate::selection::VERSION_VARIABLE;
use crate::shell;
use crate::shell::formats::{self, EnvFormat};
use crate::util::error::Result;
use crate::util::ui;

#[derive(clap::Args)]
pub struct Args {
    /// [default: the active version]
    version: Option<String>,
    #[arg(long, default_value = "sh", ignore_case = true, value_parser = format_parser(), help = "The syntax to print")]
    format: EnvFormat,
    /// Also set CC and CXX to nvcc's host compiler
    #[arg(long)]
    with_cc: bool,
    /// Print the result as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let environment = Environment::of(context);
    let explicit = super::arguments::request(context, args.version.as_ref())?;
    let selection = environment.select(explicit.as_ref())?;
    let mut vars = environment.for_program(
        &selection,
        Options {
            with_cc: args.with_cc,
            is_fixed_text: !args.format.syntax.carries_state(),
            ..Purpose::Command.into()
        },
    )?;
    let state = State::read(&vars);
    let mut names: BTreeSet<&str> = state.names().chain(environment.state.names()).collect();
    if explicit.is_some() {
        tools::pass_down(&mut vars, &selection);
        names.insert(VERSION_VARIABLE);
    }
    if args.json {
        let variables: serde_json::Map<_, _> =
            names.iter().map(|name| ((*name).to_owned(), json!(vars.text(name)))).collect();
        return ui::print_json(&json!({ "variables": variables }));
    }
    // The record lets a second `eval` replace these entries instead of adding to them.
    let record = (args.format.syntax.carries_state() && !names.is_empty()).then_some(state::VARIABLE);
    ui::print(shell::assignments(args.format.syntax, &vars, names.into_iter().chain(record))?)
}

/// `eval "$(cudaup env)"` has the status of the code that it is given, so a failure has to be code too.
pub fn fail_the_callers_eval(arguments: &[OsString]) {
    let words: Vec<String> = arguments.iter().skip(1).map(|word| word.to_string_lossy().to_lowercase()).collect();
    let asks_for_data = words.iter().any(|word| ["--json", "dotenv", "github"].iter().any(|it| word.ends_with(it)));
    if words.first().is_some_and(|command| command == "env") && !asks_for_data && !std::io::stdout().is_terminal() {
        let _ = ui::out!("false");
    }
}

fn format_parser() -> impl TypedValueParser<Value = EnvFormat> {
    let values = formats::all().into_iter().map(|format| PossibleValue::new(format.name).help(format.purpose));
    let named = |name: String| formats::all().into_iter().find(|format| format.name.eq_ignore_ascii_case(&name));
    PossibleValuesParser::new(values).try_map(move |name| named(name).ok_or("no such format"))
}
