//! Which toolkits go with which drivers and GPUs.

use crate::model::version::Version;
use crate::util::table::{self, Row};

fn drivers() -> impl Iterator<Item = (Version, Row<'static>)> {
    table::rows(include_str!("../../data/compat/driver.tsv"))
        .filter_map(|row| Some((Version::parse(row.get("toolkit"))?.series(), row)))
}

/// Every known `X.Y`, oldest first.
pub fn all_series() -> Vec<Version> {
    let mut series: Vec<Version> = drivers().map(|(series, _)| series).collect();
    series.dedup();
    series
}

/// The driver that came with a series, and supports all of it.
pub fn native_driver(cuda: &Version) -> Option<Version> {
    drivers().filter(|(series, _)| *series == cuda.series()).find_map(|(_, row)| Version::parse(row.get("min_driver")))
}

/// The oldest driver that runs a series at all. From CUDA 11 on, that is one figure for the whole major.
pub fn oldest_driver(cuda: &Version) -> Option<Version> {
    let in_major = drivers().filter(|(series, _)| series.major() == cuda.major() && cuda.part(1) > 0);
    in_major
        .into_iter()
        .find_map(|(_, row)| Version::parse(row.get("min_driver_minor_compat")))
        .or_else(|| native_driver(cuda))
}

#[derive(Debug, Clone, Default)]
pub struct Hardware {
    pub driver: DriverLevel,
    pub gpus: Vec<Capability>,
    /// The newest CUDA that a forward-compatibility package would give it.
    pub reach: Option<Version>,
    /// Why a GPU that is there is not among `gpus`.
    pub doubt: Option<String>,
}

impl Hardware {
    /// As it would be with the forward-compatibility package.
    pub fn lifted(&self) -> Option<Self> {
        let driver = DriverLevel { version: self.driver.version.clone(), reported_cuda: Some(self.reach.clone()?) };
        Some(Self { driver, reach: None, ..self.clone() })
    }
}

#[derive(Debug, Clone, Default)]
pub struct DriverLevel {
    pub version: Option<Version>,
    /// What the driver itself reports, which beats the table.
    pub reported_cuda: Option<Version>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Also where the tables do not tell.
    Full,
    /// Runs, but cannot compile this toolkit's PTX.
    MinorAhead,
    TooOld,
}

impl DriverLevel {
    /// The "CUDA version" that `nvidia-smi` shows.
    pub fn cuda(&self) -> Option<Version> {
        let native = |series: &Version| {
            native_driver(series)
                .zip(self.version.as_ref())
                .is_some_and(|(needed, driver)| needed.major() <= driver.major())
        };
        self.reported_cuda.clone().or_else(|| all_series().into_iter().rfind(native))
    }

    pub fn fit(&self, cuda: &Version) -> Fit {
        match (&self.reported_cuda, &self.version) {
            (Some(reported), _) if cuda.series() <= *reported => Fit::Full,
            (Some(reported), _) if cuda.major() == reported.major() && cuda.major() >= 11 => Fit::MinorAhead,
            (Some(_), _) => Fit::TooOld,
            (_, Some(driver))
                if oldest_driver(cuda).is_some_and(|oldest| *driver < oldest && !oldest.starts_with(driver)) =>
            {
                Fit::TooOld
            }
            (_, Some(driver)) => {
                let newest_known = all_series().iter().rev().find_map(native_driver);
                let is_past_table = all_series().last().is_some_and(|last| cuda.major() >= last.major());
                let needed = native_driver(cuda).or(if is_past_table { newest_known } else { None });
                if needed.is_some_and(|needed| driver.major() < needed.major()) { Fit::MinorAhead } else { Fit::Full }
            }
            (None, None) => Fit::Full,
        }
    }

    pub fn is_known(&self) -> bool {
        self.version.is_some() || self.reported_cuda.is_some()
    }

    pub fn label(&self) -> String {
        let cuda = self.cuda().map(|cuda| format!(" (CUDA {cuda})")).unwrap_or_default();
        format!("{}{cuda}", self.version.as_ref().map_or("the driver".into(), |version| format!("driver {version}")))
    }
}

/// A compute capability.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Capability(pub Version);

fn gpus() -> impl Iterator<Item = (Capability, Row<'static>)> {
    let rows = table::rows(include_str!("../../data/compat/gpu-archs.tsv"));
    rows.filter_map(|row| Some((Capability(Version::parse(row.get("compute_capability"))?), row)))
}

impl Capability {
    /// `sm_86`, `compute_90a`, `8.6+PTX` or `86-real`.
    pub fn from_number(word: &str) -> Option<Self> {
        let word = word.trim().to_lowercase();
        let number =
            Version::leading(word.trim_start_matches("compute").trim_start_matches("sm").trim_start_matches('_'))?;
        match *number.parts() {
            [packed @ 20..200] => Some(Self(Version::new(&[packed / 10, packed % 10]))),
            [2..20, ..10] => Some(Self(number)),
            _ => None,
        }
    }

    /// Those in a variable such as `TORCH_CUDA_ARCH_LIST`.
    pub fn in_list(list: &str) -> Vec<Self> {
        list.split([';', ' ', ',']).filter_map(Self::from_number).collect()
    }

    /// The first toolkit that compiles for it, and the last if it has been dropped.
    pub fn toolkits(&self) -> Option<(Version, Option<Version>)> {
        let (_, row) = gpus().find(|(capability, _)| capability == self)?;
        Some((Version::parse(row.get("first_toolkit"))?, Version::parse(row.get("last_toolkit"))))
    }

    /// True for a GPU that the table does not know.
    pub fn compiles_with(&self, cuda: &Version) -> bool {
        self.toolkits()
            .is_none_or(|(first, last)| first <= cuda.series() && last.is_none_or(|last| cuda.series() <= last))
    }

    /// Whether a toolkit can make code that runs on it. Code for 8.6 runs on 8.9 too.
    pub fn runs_code_from(&self, cuda: &Version) -> bool {
        self.compiles_with(cuda)
            || gpus().any(|(other, _)| other.0.major() == self.0.major() && other < *self && other.compiles_with(cuda))
    }

    pub fn is_jetson(&self) -> bool {
        gpus().any(|(other, row)| other == *self && row.get("example_gpus").contains("Jetson"))
    }

    pub fn range(&self) -> String {
        match self.toolkits() {
            Some((first, Some(last))) => format!("CUDA {first} to {last}"),
            Some((first, None)) => format!("CUDA {first} or newer"),
            None => "a toolkit that cudaup's table does not know".into(),
        }
    }
}

impl std::fmt::Display for Capability {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "sm_{}{}", self.0.major(), self.0.part(1))
    }
}

/// The newest cuDNN series of a major that still has code for a GPU; `None` if all do.
pub fn last_cudnn_for(major: u32, gpu: &Capability) -> Option<Version> {
    let rows = table::rows(include_str!("../../data/compat/cudnn.tsv"));
    let releases =
        rows.filter_map(|row| Version::parse(row.get("cudnn")).zip(Version::parse(row.get("min_compute_capability"))));
    let (fitting, others): (Vec<_>, Vec<_>) =
        releases.filter(|(release, _)| release.major() == major).partition(|(_, oldest)| *oldest <= gpu.0);
    if others.is_empty() {
        return None;
    }
    fitting.last().map(|(release, _)| release.series())
}

/// Whether the build of a cuDNN release for this CUDA runs on the hardware, as far as the tables know.
pub fn cudnn_runs_on(release: &Version, cuda: &Version, hardware: &Hardware) -> bool {
    let has_code_for =
        |gpu: &Capability| last_cudnn_for(release.major(), gpu).is_none_or(|last| release.series() <= last);
    let asks_too_much = |row: Row| {
        let floor = Version::parse(row.get("min_driver")).zip(hardware.driver.version.as_ref());
        Version::parse(row.get("since")).is_some_and(|since| since <= *release)
            && row.get("cuda_major") == cuda.major().to_string()
            && floor.is_some_and(|(floor, driver)| *driver < floor && !floor.starts_with(driver))
    };
    hardware.gpus.iter().all(has_code_for)
        && !table::rows(include_str!("../../data/compat/cudnn-drivers.tsv")).any(asks_too_much)
}

/// Every known `X.Y` of cuDNN, oldest first.
pub fn cudnn_series() -> Vec<Version> {
    let rows = table::rows(include_str!("../../data/compat/cudnn.tsv"));
    let mut series: Vec<Version> = rows.filter_map(|row| Some(Version::parse(row.get("cudnn"))?.series())).collect();
    series.dedup();
    series
}

/// The CUDA in NVIDIA's framework images of a month, such as `24.07`.
pub fn cuda_of_ngc(month: &Version) -> Option<Version> {
    let rows = table::rows(include_str!("../../data/compat/ngc.tsv"));
    let row = rows.filter(|row| Version::parse(row.get("first")).is_some_and(|first| first <= *month)).last()?;
    let is_past_table = Version::parse(row.get("last")).is_some_and(|last| last < *month);
    if is_past_table { None } else { Version::parse(row.get("cuda")) }
}

/// Whether a toolkit has a library of this name, as far as the name tells.
pub fn has_soname(cuda: &Version, soname: &str) -> bool {
    let mut rows = table::rows(include_str!("../../data/compat/sonames.tsv"));
    match rows.find(|row| row.get("soname") == soname) {
        Some(row) => {
            let [first, last] = ["first", "last"].map(|column| Version::parse(row.get(column)));
            first.is_none_or(|first| first <= cuda.series()) && last.is_none_or(|last| cuda.series() <= last)
        }
        None => super::library::cuda_of_soname(soname).is_none_or(|own| cuda.starts_with(&own)),
    }
}

/// The newest CUDA that a release of the cudarc crate knows. `0.12` stands for the last of its patches.
pub fn newest_cuda_of_cudarc(release: &Version) -> Option<Version> {
    let rows = table::rows(include_str!("../../data/compat/cudarc.tsv"));
    let rows: Vec<(Version, Version)> =
        rows.filter_map(|row| Version::parse(row.get("version")).zip(Version::parse(row.get("newest_cuda")))).collect();
    if *release > rows.last()?.0 {
        return None;
    }
    rows.into_iter().rfind(|(first, _)| first <= release || first.starts_with(release)).map(|(_, cuda)| cuda)
}

/// The GPU itself if a toolkit compiles for it, else the newest older one that it does, Jetsons aside.
pub fn nearest_target(gpu: &Capability, cuda: &Version) -> Option<Capability> {
    let is_candidate = |(other, row): &(Capability, Row)| {
        (other == gpu || !row.get("example_gpus").contains("Jetson")) && other <= gpu && other.compiles_with(cuda)
    };
    gpus().filter(is_candidate).map(|(other, _)| other).max()
}

pub fn driver_needed_by(cuda: &Version) -> String {
    oldest_driver(cuda).map_or("a newer driver".into(), |driver| format!("driver {driver} or newer"))
}

/// The newest release of `cuda` or of a framework at a time, in seconds since 1970. `None` past the table's end.
pub fn release_at(product: &str, time: u64) -> Option<Version> {
    const SECONDS_PER_MONTH: u64 = 2_629_746;
    let rows =
        table::rows(include_str!("../../data/compat/release-dates.tsv")).filter(|row| row.get("product") == product);
    let dated = |row: Row| {
        let month = Version::parse(&row.get("month").replace('-', "."))?;
        Some((
            u64::from((month.major() - 1970) * 12 + month.part(1)) * SECONDS_PER_MONTH,
            Version::parse(row.get("version"))?,
        ))
    };
    let releases: Vec<(u64, Version)> = rows.filter_map(dated).collect();
    let next = releases.iter().position(|(end_of_month, _)| time < *end_of_month)?;
    Some(releases[next.saturating_sub(1)].1.clone())
}
