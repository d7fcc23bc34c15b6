//! The Python indexes that the user's own uv or pip goes to. No file of a project has a say.

use std::process::Command;
use std::time::Duration;

use super::pip::PipSettings;
use super::tool_settings::absolute_location;
use super::uv::UvSettings;
use crate::download::{Location, Transport};
use crate::util::error::{Kind, Result, error};
use crate::util::process;
use crate::util::vars::Vars;

#[derive(Clone)]
pub struct Indexes {
    /// uv's extra indexes. The first that has a project is the only one for it.
    pub preferred: Vec<Location>,
    pub default: Location,
    /// pip's extra indexes, whose files count beside those of the default one.
    pub merged: Vec<Location>,
    /// Whether uv would lack some setting that these need.
    pub need_pip: bool,
}

impl Indexes {
    pub fn only(default: Location) -> Self {
        Self { preferred: Vec::new(), default, merged: Vec::new(), need_pip: false }
    }

    /// Where no default index is set, `fallback` is taken, or else the one that the help of uv or pip states.
    pub fn find(vars: &Vars, fallback: Option<Location>) -> Result<Self> {
        // A broken setting must not send a company's machine to the public index, but other sources may still serve.
        Self::read(vars, fallback)
            .map_err(|cause| if cause.kind == Kind::Missing { cause } else { cause.kind(Kind::Unreachable) })
    }

    /// Variables come before files, and uv before pip.
    fn read(vars: &Vars, fallback: Option<Location>) -> Result<Self> {
        let (uv, pip) = (UvSettings::load(vars)?, PipSettings::load(vars)?);
        let mut of_uv = uv.default_by_variable()?;
        if of_uv.is_none() && vars.get("PIP_INDEX_URL").is_none() {
            of_uv = uv.default_by_file()?;
        }
        let mut indexes = match of_uv {
            Some(default) => Self::only(default),
            None => {
                let (merged, transport) = (pip.indexes("extra-index-url")?, pip.transport());
                let need_pip = !merged.is_empty() || transport.https_proxy.is_some();
                let default = match pip.indexes("index-url")?.pop().or(fallback) {
                    Some(default) => default,
                    None if uv.transport() == Transport::default() => built_in(vars)?.with_transport(&transport),
                    None => built_in(vars)?.with_transport(&uv.transport()),
                };
                Self { merged, need_pip, ..Self::only(default) }
            }
        };
        indexes.preferred = uv.extra_indexes()?;

        if pip.uses_no_index() || uv.is_offline() {
            if indexes.default.is_remote() {
                return Err(error!("your pip or uv is set to be offline, or to use no index")
                    .kind(Kind::Missing)
                    .hint("drop that setting, or set pypi-mirror"));
            }
            indexes = Self::only(indexes.default);
        }
        Ok(indexes)
    }

    /// Those of pip alone, with the ones that its command line names.
    pub fn of_pip(vars: &Vars, default: Option<Location>, extra: Vec<Location>) -> Result<Option<Self>> {
        let pip = PipSettings::load(vars)?;
        if pip.uses_no_index() {
            return Ok(None);
        }
        let transport = pip.transport();
        let default = match default.map(|index| index.with_transport(&transport)).or(pip.indexes("index-url")?.pop()) {
            Some(default) => default,
            None => built_in(vars)?.with_transport(&transport),
        };
        let extra = extra.into_iter().map(|index| index.with_transport(&transport));
        Ok(Some(Self {
            merged: pip.indexes("extra-index-url")?.into_iter().chain(extra).collect(),
            ..Self::only(default)
        }))
    }

    /// Likewise, for uv.
    pub fn of_uv(vars: &Vars, default: Option<Location>, extra: Vec<Location>) -> Result<Option<Self>> {
        let uv = UvSettings::load(vars)?;
        if uv.is_offline() {
            return Ok(None);
        }
        let transport = uv.transport();
        let default = match default
            .map(|index| index.with_transport(&transport))
            .or(uv.default_by_variable()?)
            .or(uv.default_by_file()?)
        {
            Some(default) => default,
            None => built_in(vars)?.with_transport(&transport),
        };
        let extra = extra.into_iter().map(|index| index.with_transport(&transport));
        Ok(Some(Self { preferred: extra.chain(uv.extra_indexes()?).collect(), ..Self::only(default) }))
    }

    pub fn all(&self) -> impl Iterator<Item = &Location> {
        self.preferred.iter().chain([&self.default]).chain(&self.merged)
    }
}

fn built_in(vars: &Vars) -> Result<Location> {
    let default = default_of_uv(vars).or_else(|| default_of_pip(vars)).ok_or_else(|| {
        error!("no Python index is known, because neither uv nor pip is here to name one").kind(Kind::Missing)
    })?;
    absolute_location(&default)
}

fn default_of_uv(vars: &Vars) -> Option<String> {
    url_after("--default-index <", &output(vars, "uv", &["help", "pip", "install"])?)
}

fn default_of_pip(vars: &Vars) -> Option<String> {
    let calls: [(&str, &[&str]); 3] = [
        ("pip3", &["install", "--help"]),
        ("pip", &["install", "--help"]),
        ("python3", &["-m", "pip", "install", "--help"]),
    ];
    calls.iter().find_map(|(program, arguments)| url_after("--index-url <", &output(vars, program, arguments)?))
}

fn output(vars: &Vars, program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(vars.program(program)?);
    // Else pip would read the `pip.conf` of its virtualenv, which lies in a project. The width keeps a URL on one line.
    command.args(arguments).env("PIP_CONFIG_FILE", "/dev/null").env("COLUMNS", "400").env("NO_COLOR", "1");
    process::run(&mut command, Duration::from_secs(20)).ok().filter(|run| run.succeeded()).map(|run| run.output)
}

fn url_after(option: &str, help: &str) -> Option<String> {
    let mut words = help.split_once(option)?.1.split(|c: char| c.is_whitespace() || "<>()[]".contains(c));
    words.find(|word| word.contains("://")).map(Into::into)
}
