//! `cudaup config`

use std::ffi::OsStr;
use std::path::Path;

use serde_json::{Value, json};

use crate::config::{self, AnyKey, KEYS, Settings, keys};
use crate::download::Location;
use crate::source;
use crate::util::error::{Result, error};
use crate::util::vars::Vars;
use crate::util::{text, toml_file, ui};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a setting
    #[command(after_help = super::arguments::example(&["config get profile"]))]
    Get {
        /// A key from `cudaup config list`
        key: String,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Change a setting in your config.toml
    #[command(after_help = super::arguments::example(&["config set profile minimal"]))]
    Set {
        /// A key from `cudaup config list`
        key: String,
        /// The new value
        value: String,
    },
    /// Remove a setting from your config.toml
    #[command(after_help = super::arguments::example(&["config unset profile"]))]
    Unset {
        /// A key from `cudaup config list`
        key: String,
    },
    /// Print every setting and where it comes from
    #[command(after_help = super::arguments::example(&["config list"]))]
    List {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(vars: Vars, command: Command) -> Result<()> {
    let (file, _) = config::places(&vars)?;
    match command {
        Command::Get { key, json: true } => ui::print_json(&as_json(AnyKey::find(&key)?, &Settings::load(&vars)?)),
        Command::Get { key, json: false } => get(AnyKey::find(&key)?, &Settings::load(&vars)?),
        Command::Set { key, value } => set(&vars, &file, AnyKey::find(&key)?, &value),
        Command::Unset { key } => unset(&file, &key),
        Command::List { json: true } => list_as_json(&Settings::load(&vars)?),
        Command::List { json: false } => list(&Settings::load(&vars)?),
    }
}

fn get(key: &AnyKey, settings: &Settings) -> Result<()> {
    match settings.text(key) {
        Some(setting) => ui::out!("{}", shown(&setting.value)),
        None if key.is(&keys::HOME) => ui::print_path(&settings.store),
        None => Err(error!("{} is not set", key.name).run(format!("cudaup config set {} VALUE", key.name))),
    }
}

fn set(vars: &Vars, file: &Path, key: &AnyKey, typed: &str) -> Result<()> {
    let value = key.check(typed)?;
    if key.is(&keys::SOURCE) {
        value.split_terminator(',').try_for_each(|name| source::known_name(name).map(drop))?;
    }
    let store = || Some(Settings::load(vars).ok()?.store);
    let former_store = store().filter(|former| former.join("store.json").exists());
    config::set(file, key, &value)?;
    ui::say!("Set {} in {}", key.name, file.display());
    if config::has_secret(&value) && config::public_copy(file).exists() {
        ui::say!("It holds a login, so those who share this store get every setting but this one");
    }
    if let Some((former, new)) = former_store.zip(store())
        && former != new
    {
        let (former, new) = (text::typed(former), text::typed(new));
        ui::say!("What is installed stays behind. To bring it along: mv -T {former} {new} && cudaup setup");
    }
    if let Some(variable) = key.variable
        && vars.get(variable).is_some()
    {
        ui::warning!("{variable} is set, and wins over that file");
    }
    Ok(())
}

/// Takes any key that is in the file, so that a misspelled one can be taken out.
fn unset(file: &Path, typed: &str) -> Result<()> {
    if config::unset(file, &toml_file::normal_key(typed))? {
        ui::say!("Removed {typed} from {}", file.display());
    } else {
        ui::say!("{} does not set {}", file.display(), AnyKey::find(typed)?.name);
    }
    Ok(())
}

fn list(settings: &Settings) -> Result<()> {
    let row = |key: &AnyKey| match settings.text(key) {
        Some(setting) => vec![key.name.into(), format!("{}  (from {})", shown(&setting.value), setting.origin)],
        None => vec![key.name.into(), format!("not set: {}", key.meaning.replace('`', ""))],
    };
    ui::print_table(&KEYS.iter().map(row).collect::<Vec<_>>())
}

fn list_as_json(settings: &Settings) -> Result<()> {
    let entries: Vec<Value> = KEYS.iter().map(|key| as_json(key, settings)).collect();
    let (file, store) = (super::views::json_path(&settings.file), super::views::json_path(&settings.store));
    ui::print_json(&json!({"file": file, "store": store, "settings": entries}))
}

fn as_json(key: &AnyKey, settings: &Settings) -> Value {
    let setting = settings.text(key);
    json!({
        "key": key.name,
        "value": setting.map(|setting| shown(&setting.value)),
        "origin": setting.map(|setting| setting.origin.to_string()),
    })
}

/// Without the credentials that a mirror's URL may hold.
fn shown(value: &OsStr) -> String {
    let text = value.to_string_lossy();
    match Location::parse(value.as_ref()) {
        Ok(Location::Url(address)) if address.has_secret() => address.to_string(),
        Ok(_) => text.into_owned(),
        Err(_) => "(not a valid URL)".into(),
    }
}
