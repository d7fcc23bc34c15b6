//! `cudaup self`

use crate::maintenance::self_update::{self, Data};
use crate::selection::Context;
use crate::util::error::{Result, error};
use crate::util::{text, ui};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace cudaup with the newest release
    #[command(after_help = super::arguments::example(&["self update"]))]
    Update,
    /// Remove cudaup and what `setup` added
    #[command(after_help = super::arguments::example(&["self uninstall --keep-toolkits"]))]
    Uninstall {
        /// Delete the toolkits and settings without asking
        #[arg(short, long)]
        yes: bool,
        /// Keep the toolkits and settings without asking
        #[arg(long, conflicts_with = "yes")]
        keep_toolkits: bool,
    },
}

pub fn run(context: &Context, command: &Command) -> Result<()> {
    let executable = std::env::current_exe()?;
    let fate = match command {
        Command::Update => return self_update::update(context, &executable),
        Command::Uninstall { yes: true, .. } => Data::Delete,
        Command::Uninstall { keep_toolkits: true, .. } => Data::Keep,
        Command::Uninstall { .. } => ask(&self_update::data(context))?,
    };
    self_update::uninstall(context, &executable, fate)
}

fn ask(data: &[String]) -> Result<Data> {
    if data.is_empty() || confirm(&format!("Also delete {}?", text::summary(data)))? {
        Ok(Data::Delete)
    } else {
        Ok(Data::Keep)
    }
}

fn confirm(question: &str) -> Result<bool> {
    ui::confirm(question).ok_or_else(|| {
        error!("there is no terminal to ask whether your toolkits and settings go too")
            .hint("add --yes to delete them, or --keep-toolkits")
    })
}
