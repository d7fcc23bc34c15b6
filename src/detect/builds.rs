//! The CUDA builds of each framework release, and how to install each.

use super::requirement::{Framework, Published, Requirement, WITH_WHEELS};
use crate::model::compat::{self, Capability};
use crate::model::version::Version;
use crate::util::table::{self, Row};

const TABLE: &str = include_str!("../../data/compat/frameworks.tsv");

#[derive(Debug, Clone)]
pub struct Build {
    pub framework: Framework,
    pub version: Version,
    /// What it was built with; just the major where the table knows no more.
    pub cuda: Version,
    /// The toolkits that go with it, oldest first.
    pub toolkits: Vec<Version>,
    pub cudnn: Option<Version>,
    pub is_default: bool,
    /// Whether its wheels bring the CUDA libraries and cuDNN.
    pub self_contained: bool,
    pub unverified: bool,
    /// Set for a build that the table lacks, such as one for conda only: the CUDA versions of the wheels that it has.
    pub listed_instead: Option<String>,
}

fn range(text: &str) -> Option<(Version, Version)> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    Version::parse(first).zip(Version::parse(last))
}

fn releases(framework: Framework) -> impl Iterator<Item = ((Version, Version), Row<'static>)> {
    let rows = table::rows(TABLE).filter(move |row| row.get("framework") == framework.name());
    rows.filter_map(|row| Some((range(row.get("version"))?, row)))
}

/// The oldest and newest release in the table.
pub fn known_range(framework: Framework) -> String {
    let ranges: Vec<_> = releases(framework).map(|(range, _)| range).collect();
    ranges.first().zip(ranges.last()).map(|(first, last)| format!("{} to {}", first.0, last.1)).unwrap_or_default()
}

pub fn date_of_table() -> &'static str {
    TABLE.lines().find_map(|line| line.strip_prefix("# Updated ")).unwrap_or_default()
}

/// Whether pip could take a release that the table does not have.
pub fn may_be_unlisted(requirement: &Requirement) -> bool {
    let newest = releases(requirement.framework).map(|((_, last), _)| last.series()).max();
    newest.is_none_or(|newest| requirement.versions.reaches_past(&newest)) || listed(requirement).is_empty()
}

/// Every build that a requirement allows, best first: the newest verified release, its default build, then newer CUDA.
pub fn of(requirement: &Requirement) -> Vec<Build> {
    let mut builds = listed(requirement);
    if let Some(Ok(published)) = &requirement.published {
        correct(&mut builds, requirement, published);
    }
    builds.sort_by_key(|build| {
        (build.unverified, std::cmp::Reverse((build.version.clone(), build.is_default, build.cuda.clone())))
    });
    builds
}

/// The index has the last word on which release is the newest, and on what that brings.
fn correct(builds: &mut Vec<Build>, requirement: &Requirement, published: &Published) {
    let series = published.version.series();
    builds.retain(|build| build.version.series() <= series);
    let is_only_build = published.builds.len() == 1 && requirement.framework != Framework::Cupy;
    for (cuda, cudnn) in &published.builds {
        let mut is_listed = false;
        for build in builds.iter_mut().filter(|build| build.version.series() == series) {
            let is_this_one = build.cuda.starts_with(cuda) || cuda.starts_with(&build.cuda);
            is_listed |= is_this_one;
            build.unverified &= !is_this_one;
            if is_only_build {
                build.is_default = is_this_one;
            }
        }
        if !is_listed {
            let build = Build::new(requirement, published.version.clone(), cuda.clone());
            builds.push(Build { cudnn: cudnn.clone(), is_default: is_only_build, ..build });
        }
    }
}

fn listed(requirement: &Requirement) -> Vec<Build> {
    let mut builds = Vec::new();
    for ((_, last), row) in
        releases(requirement.framework).filter(|((first, last), _)| requirement.versions.admits(first, last))
    {
        let version =
            requirement.versions.pinned().filter(|pinned| !last.starts_with(pinned) || *pinned == last).unwrap_or(last);
        let listed: Vec<Version> = row.get("cuda_builds").split(',').filter_map(Version::leading).collect();
        // CuPy lists toolkits, and has one wheel for all of a major.
        let one_per_major = requirement.framework == Framework::Cupy && version.major() >= 11;
        for cuda in &listed {
            let siblings = || {
                listed.iter().filter(|other| {
                    other.major() == cuda.major()
                        && *cuda >= Version::new(&[11, 2])
                        && **other >= Version::new(&[11, 2])
                })
            };
            if one_per_major && siblings().any(|other| other > cuda) {
                continue;
            }
            let mut build = Build::new(requirement, version.clone(), cuda.clone());
            if one_per_major && siblings().next().is_some() {
                build.toolkits = siblings().cloned().collect();
            }
            if requirement.framework != Framework::Cupy {
                build.cudnn = cudnn_in(row.get("cudnn"), cuda);
            }
            build.is_default = Version::leading(row.get("default_cuda")).as_ref() == Some(cuda);
            build.unverified = row.get("notes").starts_with("Unverified");
            builds.push(build);
        }
    }
    builds
}

fn cudnn_in(cell: &str, cuda: &Version) -> Option<Version> {
    let pairs = cell.split(';').map(|pair| pair.split_once('=').unwrap_or(("", pair)));
    pairs
        .filter(|(key, _)| key.is_empty() || Version::leading(key).as_ref() == Some(cuda))
        .find_map(|(_, value)| Version::leading(value))
}

impl Build {
    pub fn new(requirement: &Requirement, version: Version, cuda: Version) -> Self {
        let since = |parts: &[u32]| version >= Version::new(parts);
        let has = |names: &[&str]| requirement.has_extra(|extra| names.contains(&extra) || extra == WITH_WHEELS);
        let self_contained = match requirement.framework {
            Framework::Torch => true,
            Framework::Jax => since(&[0, 4, 7]) && !requirement.has_extra(|extra| extra.ends_with("local")),
            Framework::Tensorflow => since(&[2, 14]) && has(&["and-cuda"]),
            Framework::Onnxruntime => since(&[1, 21]) && has(&["cuda"]),
            Framework::Cupy => since(&[14]) && has(&["ctk"]),
            Framework::Paddle => since(&[3]),
        };
        let oldest = match requirement.framework {
            Framework::Jax if since(&[0, 4, 26]) && cuda.major() == 12 => Version::new(&[12, 1]),
            Framework::Jax | Framework::Tensorflow | Framework::Paddle => cuda.series(),
            // Another minor is a warning to PyTorch, and documented to work for the others.
            _ => Version::new(&[cuda.major(), 0]),
        };
        let fits = |series: &Version| {
            if cuda.major() >= 11 { series.major() == cuda.major() && *series >= oldest } else { *series == cuda }
        };
        let mut toolkits: Vec<Version> = compat::all_series().into_iter().filter(fits).collect();
        toolkits.extend(toolkits.is_empty().then(|| cuda.series()));
        Self {
            framework: requirement.framework,
            version,
            cuda,
            toolkits,
            cudnn: None,
            is_default: false,
            self_contained,
            unverified: false,
            listed_instead: None,
        }
    }

    /// Whether this build of PyTorch brings NVIDIA's wheels. Older ones bundle the libraries, without their headers.
    pub fn depends_on_wheels(&self) -> bool {
        self.version >= Version::new(if self.is_default { &[2, 0] } else { &[2, 2] })
    }

    /// A wheel has machine code for a fixed list of GPUs; the others lean on the toolkit beside them.
    pub fn has_code_for(&self, gpu: &Capability) -> bool {
        match self.framework {
            Framework::Torch => torch_has_code_for(&self.version, &self.cuda, gpu),
            _ => self.toolkits.iter().any(|toolkit| gpu.runs_code_from(toolkit)),
        }
    }

    pub fn label(&self) -> String {
        format!("{} for CUDA {}", self.version, self.cuda)
    }

    pub fn pip_command(&self) -> String {
        let (version, major, packed) =
            (&self.version, self.cuda.major(), self.cuda.series().to_string().replace('.', ""));
        let since = |parts: &[u32]| *version >= Version::new(parts);
        let pin = if version.parts().len() < 3 { format!("=={version}.*") } else { format!("=={version}") };
        let extra = |name: &str| if self.self_contained { format!("[{name}]") } else { String::new() };
        let arguments = match self.framework {
            Framework::Torch if self.is_default => format!("\"torch{pin}\""),
            Framework::Torch if since(&[2]) => {
                format!("\"torch{pin}\" --index-url {}", torch_index(&self.cuda))
            }
            Framework::Torch => {
                let exact = format!("torch=={}.{}.{}+cu{packed}", version.major(), version.part(1), version.part(2));
                match since(&[1, 11]) {
                    true => format!("{exact} --extra-index-url {}", torch_index(&self.cuda)),
                    false => format!("{exact} -f https://download.pytorch.org/whl/torch_stable.html"),
                }
            }
            Framework::Tensorflow if since(&[2, 1]) => format!("\"tensorflow{}{pin}\"", extra("and-cuda")),
            Framework::Tensorflow => format!("\"tensorflow-gpu{pin}\""),
            Framework::Jax => {
                let suffix = match (self.self_contained, since(&[0, 4, 7]), since(&[0, 4, 30]), since(&[0, 6])) {
                    (_, false, ..) => self
                        .cudnn
                        .as_ref()
                        .map(|cudnn| format!("_cudnn{}", cudnn.to_string().replace('.', "")))
                        .unwrap_or_default(),
                    (true, _, false, _) => "_pip".into(),
                    (true, ..) => String::new(),
                    (false, _, _, hyphen) => if hyphen { "-local" } else { "_local" }.into(),
                };
                let links = if since(&[0, 4, 30]) {
                    ""
                } else {
                    " -f https://storage.googleapis.com/jax-releases/jax_cuda_releases.html"
                };
                format!("\"jax[cuda{major}{suffix}]{pin}\"{links}")
            }
            Framework::Onnxruntime if self.is_default => format!("\"onnxruntime-gpu{}{pin}\"", extra("cuda,cudnn")),
            Framework::Onnxruntime => format!(
                "\"onnxruntime-gpu{pin}\" --index-url FEED  # the CUDA {major} feed from onnxruntime.ai/docs/install"
            ),
            Framework::Cupy if since(&[11]) && self.cuda >= Version::new(&[11, 2]) => {
                format!("\"cupy-cuda{major}x{}{pin}\"", extra("ctk"))
            }
            Framework::Cupy => format!("\"cupy-cuda{packed}{pin}\""),
            Framework::Paddle if self.is_default => format!("\"paddlepaddle-gpu{pin}\""),
            Framework::Paddle => {
                format!("\"paddlepaddle-gpu{pin}\" -i https://www.paddlepaddle.org.cn/packages/stable/cu{packed}/")
            }
        };
        match &self.listed_instead {
            Some(listed) => format!("pip install {arguments}  # may not exist; the known wheels are for CUDA {listed}"),
            None => format!("pip install {arguments}"),
        }
    }
}

/// What its CUDA can target, less the old GPUs that the table says were left out.
pub fn torch_has_code_for(version: &Version, cuda: &Version, gpu: &Capability) -> bool {
    let applies = |row: &Row| {
        range(row.get("version")).is_some_and(|(first, last)| first <= version.series() && version.series() <= last)
            && Version::parse(row.get("cuda")).is_none_or(|built| cuda.starts_with(&built))
    };
    let oldest = table::rows(include_str!("../../data/compat/torch-gpus.tsv"))
        .find(applies)
        .and_then(|row| Version::parse(row.get("oldest_gpu")));
    gpu.runs_code_from(cuda) && oldest.is_none_or(|oldest| oldest <= gpu.0)
}

pub fn torch_index(cuda: &Version) -> String {
    format!("https://download.pytorch.org/whl/cu{}{}", cuda.major(), cuda.part(1))
}
