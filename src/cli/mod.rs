//! The command line: a file for each command, or pair of commands.

mod arguments;
mod completions;
mod component;
mod config;
mod default;
mod doctor;
mod env;
mod exec;
mod export;
mod flags;
mod hook;
mod inspect;
mod install;
mod library;
mod link;
mod list;
mod locate;
mod lock;
mod mirror;
mod narration;
mod prune;
mod run;
mod self_update;
mod separator;
mod setup;
mod shell;
mod shim;
mod show;
mod suggest;
mod trace;
mod uninstall;
mod update;
mod use_version;
mod verify;
mod views;

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};

use crate::selection::Context;
use crate::supervise::relay;
use crate::util::error::Kind;
use crate::util::error::{Error, Result};
use crate::util::ui;
use crate::util::vars::Vars;
use arguments::example;

/// Install CUDA toolkits side by side, without root, and switch between them by folder
#[derive(Parser)]
#[command(name = "cudaup", bin_name = "cudaup", version, max_term_width = 100, after_help = example(&["run -- make", "install 11.8", "use 12.4"]))]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Get all that this project needs, run a command ready to build, and explain a failure
    #[command(after_help = example(&["run -- uv pip install flash-attn", "run --gpu H100 -- make", "run 11.8 -- cmake --build build"]))]
    Run(run::Args),
    /// Install toolkits, or what this project pins
    #[command(after_help = example(&["install 12.4", "install 12.4 --profile minimal -c cublas", "install --locked"]))]
    Install(install::Args),
    /// Pin a version for this folder, installing it if needed
    #[command(after_help = example(&["use 12.4", "use --auto", "use --env"]))]
    Use(use_version::Args),
    /// Move to the newest patch release of the toolkit in use
    #[command(visible_alias = "upgrade", after_help = example(&["update", "update 12.4"]))]
    Update(update::Args),
    /// Show or set the version for folders that pin none
    #[command(after_help = example(&["default 12.4"]))]
    Default(default::Args),
    /// Use a version in this shell, whatever is pinned
    #[command(after_help = example(&["shell 11.8", "shell --unset"]))]
    Shell(shell::Args),
    /// List installed toolkits, or those that can be installed
    #[command(visible_alias = "ls", after_help = example(&["list --available"]))]
    List(list::Args),
    /// Show the active toolkit and what chose it
    #[command(after_help = example(&["show --json"]))]
    Show(show::Args),
    /// Print the real path of a CUDA tool
    #[command(after_help = example(&["which nvcc"]))]
    Which(locate::WhichArgs),
    /// Print a toolkit's root folder
    #[command(after_help = example(&["prefix 12.4"]))]
    Prefix(locate::PrefixArgs),
    /// Run a command with a toolkit's environment
    #[command(after_help = example(&["exec 11.8 -- make", "exec --with-cc -- pip install ."]))]
    Exec(exec::Args),
    /// Print a toolkit's environment
    #[command(after_help = example(&["env --format dotenv"]))]
    Env(env::Args),
    /// Print the code that makes a shell follow the pins
    #[command(after_help = example(&["hook fish | source"]))]
    Hook(hook::Args),
    /// Add the hook and the shims to your shell's start-up files
    #[command(after_help = example(&["setup --dry-run"]))]
    Setup(setup::Args),
    /// Register a toolkit that cudaup did not install
    #[command(after_help = example(&["link site /opt/cuda-12.2", "link --scan"]))]
    Link(link::Args),
    /// List, add or remove parts of an installed toolkit
    #[command(subcommand, after_help = example(&["component add cublas nvrtc"]))]
    Component(component::Command),
    /// List, add or remove this project's libraries, such as cuDNN and NCCL
    #[command(subcommand, after_help = example(&["library add cudnn@9"]))]
    Library(library::Command),
    /// Record the exact archives in cudaup.lock
    #[command(after_help = example(&["lock", "lock 11.8 12.4 13", "lock --upgrade"]))]
    Lock(lock::Args),
    /// Find out what is wrong with CUDA here, and how to fix it
    #[command(after_help = example(&["doctor", "doctor --log build.log", "doctor -- ./program", "doctor --driver 535.104 --gpu A100"]))]
    Doctor(doctor::Args),
    /// Work out the CUDA that a framework, driver and GPU need
    #[command(after_help = example(&["suggest", "suggest -r requirements/cuda.txt", "suggest torch==2.4 --driver 470.256.02"]))]
    Suggest(suggest::Args),
    /// Show which file each CUDA library would be loaded from, and why
    #[command(after_help = example(&["trace ./a.out", "trace libcusparse.so.12"]))]
    Trace(trace::Args),
    /// Show what a program, library, wheel or folder needs to run, without running it
    #[command(after_help = example(&["inspect ./a.out", "inspect dist/*.whl --gpu H100 --driver 550.54"]))]
    Inspect(inspect::Args),
    /// Carry the pin to where cudaup is not
    #[command(after_help = example(&["export dockerfile -o Dockerfile", "export modulefile 12.4"]))]
    Export(export::Args),
    /// Fill a folder that serves a site without a network
    #[command(after_help = example(&["mirror /media/usb/cuda 12.4 --profile libraries"]))]
    Mirror(mirror::Args),
    /// Check installed files against their receipts
    #[command(after_help = example(&["verify --repair"]))]
    Verify(verify::Args),
    /// Remove toolkits or libraries, or forget a linked toolkit
    #[command(visible_alias = "remove", after_help = example(&["uninstall 11.8", "uninstall cudnn@8"]))]
    Uninstall(uninstall::Args),
    /// Remove leftovers, cached downloads, and compilers and driver packages that nothing uses
    #[command(after_help = example(&["prune --dry-run"]))]
    Prune(prune::Args),
    /// Read or change your settings
    #[command(subcommand, after_help = example(&["config set home /scratch/cudaup"]))]
    Config(config::Command),
    /// Print the script that completes cudaup's arguments
    #[command(after_help = example(&["completions fish > ~/.config/fish/completions/cudaup.fish"]))]
    Completions(completions::Args),
    /// Update or uninstall cudaup itself
    #[command(subcommand, name = "self", after_help = example(&["self update"]))]
    SelfUpdate(self_update::Command),
}

impl Command {
    fn may_change_project(&self) -> bool {
        match self {
            Self::Use(_) | Self::Update(_) | Self::Lock(_) => true,
            Self::Component(command) => !matches!(command, component::Command::List(_)),
            Self::Library(command) => !matches!(command, library::Command::List { .. }),
            _ => false,
        }
    }
}

pub fn dispatch(arguments: Vec<OsString>) -> Result<()> {
    crate::event::set_reporter(narration::narrate);
    let result = dispatch_by_name(&arguments);
    if let Err(cause) = &result
        && cause.status() != 0
    {
        env::fail_the_callers_eval(&arguments);
        if has_flag(&arguments, "--json") && !cause.message.is_empty() {
            ui::print_error_as_json(cause);
        }
    }
    result
}

fn dispatch_by_name(arguments: &[OsString]) -> Result<()> {
    let mut vars = Vars::of_process();
    crate::util::process::end_with_subshell(&mut vars);
    let called = arguments.first().map_or("", |called| crate::util::files::name(Path::new(called)));
    if let Some((tool, _)) = crate::model::component::tools().find(|(tool, _)| *tool == called) {
        return shim::run_tool(vars, tool, arguments);
    }
    if crate::store::shims::LINKERS.contains(&called) {
        return shim::run_linker(vars, called, &arguments[1..]);
    }
    if let Some(which) = crate::store::shims::HOST_COMPILERS.iter().position(|name| *name == called) {
        return shim::run_host_compiler(vars, which, &arguments[1..]);
    }
    if called == crate::store::shims::NVIDIA_SMI {
        return shim::run_nvidia_smi(&vars, &arguments[1..]);
    }
    if arguments.get(1).is_some_and(|command| command == crate::host::namespace::COMMAND) {
        return shim::run_in_namespace(&vars, &arguments[2..]);
    }
    if called == relay::NAME {
        return Ok(relay::serve(&vars)?);
    }
    if arguments.get(1).is_some_and(|command| command == hook::REFRESH_DRIVER) {
        return hook::refresh_driver(vars, &arguments[2..]);
    }
    // Runs at every prompt, so it does not wait for the parser to be built.
    if arguments.get(1).is_some_and(|command| command == hook::REFRESH) {
        return hook::refresh(vars, &arguments[2..]);
    }
    if arguments.get(1).is_some_and(|command| command == crate::host::probe::COMMAND) {
        return crate::host::probe::run();
    }
    if vars.get(completions::VARIABLE).is_some() {
        return completions::answer(Cli::command, arguments.to_vec());
    }
    let with_separator = |usage| {
        separator::inserted(&Cli::command(), &vars, arguments)
            .and_then(|amended| Cli::try_parse_from(amended).ok())
            .ok_or(usage)
    };
    let cli = Cli::try_parse_from(arguments).or_else(with_separator).map_err(|usage| {
        let _ = usage.print();
        if usage.use_stderr() && has_flag(arguments, "--json") {
            ui::print_error_as_json(&Error::new(usage.to_string().trim()).kind(Kind::Usage));
        }
        Error::silent(usage.exit_code() as u8)
    })?;
    let context = || Context::load(vars.clone());
    let is_dry_run = has_flag(arguments, "--dry-run");
    let _project_lock = if cli.command.may_change_project() && !is_dry_run { context()?.lock_project()? } else { None };
    match cli.command {
        Command::Run(args) => run::run(context()?, &args),
        Command::Install(args) => install::run(context()?, &args),
        Command::Use(args) => use_version::run(context()?, &args),
        Command::Update(args) => update::run(context()?, &args),
        Command::Default(args) => default::run(&context()?, &args),
        Command::Shell(args) => shell::run(&context()?, &args),
        Command::List(args) => list::run(context()?, &args),
        Command::Show(args) => show::run(&context()?, &args),
        Command::Which(args) => locate::which(&context()?, &args),
        Command::Prefix(args) => locate::prefix(&context()?, &args),
        Command::Env(args) => env::run(&context()?, &args),
        Command::Setup(args) => setup::run(&context()?, &args),
        Command::Link(args) => link::run(&context()?, &args),
        Command::Component(command) => component::run(context()?, &command),
        Command::Library(command) => library::run(context()?, &command),
        Command::Lock(args) => lock::run(context()?, &args),
        Command::Export(args) => export::run(&context()?, &args),
        Command::Mirror(args) => mirror::run(context()?, &args),
        Command::Verify(args) => verify::run(context()?, &args),
        Command::Uninstall(args) => uninstall::run(&context()?, &args),
        Command::Prune(args) => prune::run(&context()?, &args),
        Command::Suggest(args) => suggest::run(context()?, &args),
        Command::Inspect(args) => inspect::run(context()?, &args),
        Command::Trace(args) => trace::run(&context()?, &args),
        Command::SelfUpdate(command) => self_update::run(&context()?, &command),
        Command::Exec(args) => exec::run(vars, &args),
        // These work while the settings are broken.
        Command::Config(command) => config::run(vars, command),
        Command::Doctor(args) => doctor::run(vars, &args),
        Command::Completions(args) => completions::print(&Cli::command(), &args),
        Command::Hook(args) => hook::print(&vars, &args),
    }
}

/// For the flags that matter outside a command, also when the rest cannot be parsed.
fn has_flag(arguments: &[OsString], flag: &str) -> bool {
    arguments.iter().take_while(|argument| *argument != "--").any(|argument| argument == flag)
}
