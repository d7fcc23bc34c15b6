//! Flags that several commands take.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::apply::Installer;
use crate::config::HostCompiler;
use crate::config::keys;
use crate::model::component::{self, Profile};
use crate::model::origin::SourceName;
use crate::model::platform::Platform;
use crate::resolve::Flags;
use crate::resolve::LocalArchive;
use crate::selection::Context;
use crate::shell::{self, SHELLS, Shell};
use crate::source::{self, SOURCES};
use crate::util::error::Result;
use crate::util::mode::Mode;
use crate::util::text;

/// The flags of every command that may download.
#[derive(clap::Args, Default)]
pub struct NetworkFlags {
    /// Sources to try, in order
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = source_parser())]
    source: Vec<SourceName>,
    /// Make no request
    #[arg(long)]
    offline: bool,
}

impl NetworkFlags {
    pub fn name_sources(&self) -> bool {
        !self.source.is_empty()
    }

    pub fn apply(&self, context: &mut Context) {
        if !self.source.is_empty() {
            context.settings.set_by_flag(&keys::SOURCE, text::join(&self.source));
        }
        if self.offline {
            context.settings.set_by_flag(&keys::OFFLINE, "true");
        }
    }
}

/// The flags that say how much of a toolkit is wanted.
#[derive(clap::Args, Default)]
pub struct PartFlags {
    /// How much of the toolkit [default: full; minimal with -c or --target]
    #[arg(long, ignore_case = true)]
    profile: Option<Profile>,
    /// A component on top of the profile, such as cublas; can be repeated
    #[arg(short, long = "component", value_name = "COMPONENT", value_delimiter = ',')]
    components: Vec<String>,
    /// Cross-compile for Arm servers
    #[arg(long, value_name = "PLATFORM", ignore_case = true, value_parser = PossibleValuesParser::new([PossibleValue::new("linux-sbsa").alias("arm64")]))]
    target: Option<String>,
}

impl PartFlags {
    /// On Arm, that target is the machine itself.
    pub fn is_cross(&self) -> bool {
        self.target.is_some() && Platform::host() == Platform::X86_64
    }

    pub fn parsed(&self) -> Result<Flags> {
        let mut components: Vec<String> =
            self.components.iter().map(|typed| component::parse(typed)).collect::<Result<_>>()?;
        components.extend(self.is_cross().then(|| component::SBSA.to_owned()));
        Ok(Flags { profile: self.profile, components, ..Flags::default() })
    }
}

/// The flags that describe another machine, as on a login node.
#[derive(clap::Args, Default)]
pub struct HardwareFlags {
    /// The driver version of the machine that will run the code
    #[arg(long, value_name = "VERSION")]
    driver: Option<String>,
    /// Its GPU, such as sm_86, A100 or a name that nvidia-smi prints; can be repeated
    #[arg(long, value_delimiter = ',')]
    gpu: Vec<String>,
}

impl HardwareFlags {
    /// Flags describe a whole machine, so they replace both settings.
    pub fn apply(&self, context: &mut Context) -> Result<()> {
        if self.driver.is_some() || !self.gpu.is_empty() {
            context.settings.forget(&keys::DRIVER);
            context.settings.forget(&keys::GPU);
        }
        if let Some(driver) = &self.driver {
            context.settings.set_by_flag(&keys::DRIVER, driver);
        }
        if !self.gpu.is_empty() {
            context.settings.set_by_flag(&keys::GPU, self.gpu.join(","));
        }
        context.described_machine().map(drop)
    }
}

#[derive(clap::Args)]
pub struct DryRunFlag {
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl DryRunFlag {
    pub fn mode(&self) -> Mode {
        if self.dry_run { Mode::DryRun } else { Mode::Real }
    }
}

/// Takes the name of a shell.
pub fn shell_parser() -> impl TypedValueParser<Value = &'static dyn Shell> {
    PossibleValuesParser::new(SHELLS.iter().map(|shell| shell.name()))
        .try_map(|name| shell::named(&name).ok_or("no such shell"))
}

fn source_parser() -> impl TypedValueParser<Value = SourceName> {
    let value = |source: &'static source::Registration| {
        PossibleValue::new(source.name.as_str()).aliases(source.aliases.iter().copied()).help(source.description)
    };
    PossibleValuesParser::new(SOURCES.iter().map(value)).try_map(|name| source::known_name(&name))
}

/// The flags that `install` and `use` share.
#[derive(clap::Args)]
pub struct InstallFlags {
    #[command(flatten)]
    pub parts: PartFlags,
    #[command(flatten)]
    network: NetworkFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
    /// Install from this runfile instead of a source
    #[arg(long, value_name = "FILE_OR_URL", conflicts_with_all = ["source", "locked"])]
    from: Option<PathBuf>,
    /// The checksum that the --from file must have
    #[arg(long, value_name = "HEX", requires = "from")]
    sha256: Option<String>,
    /// Fail if cudaup.lock is missing or stale
    #[arg(long)]
    locked: bool,
    /// nvcc's host compiler: auto, none, gcc@N or a path [default: auto]
    #[arg(long, value_name = "COMPILER")]
    host_compiler: Option<String>,
    /// Keep the downloads for later installs, until `cudaup prune`
    #[arg(long)]
    keep_downloads: bool,
    #[command(flatten)]
    dry_run: DryRunFlag,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

impl InstallFlags {
    pub fn apply(&self, context: &mut Context) -> Result<()> {
        self.network.apply(context);
        self.hardware.apply(context)?;
        if let Some(compiler) = &self.host_compiler {
            context.settings.set_by_flag(&keys::HOST_COMPILER, compiler.parse::<HostCompiler>()?.to_string());
        }
        // A bad value should show before the download, not after it.
        context.settings.value(&keys::HOST_COMPILER)?;
        Ok(())
    }

    pub fn installer<'a>(&self, context: &'a Context) -> Result<Installer<'a>> {
        let flags = Flags { locked: self.locked, ..self.parts.parsed()? };
        let mut installer = Installer::new(context, flags, self.dry_run.mode())?;
        installer.keep_downloads = self.keep_downloads;
        Ok(installer)
    }

    pub fn local_archive(&self) -> Result<Option<LocalArchive>> {
        self.from.as_ref().map(|from| LocalArchive::new(from, self.sha256.as_deref())).transpose()
    }
}
