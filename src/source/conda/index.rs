//! The few hundred records of a channel's index that cudaup has a use for.

use std::collections::HashMap;
use std::io::Read;

use super::record::PackageRecord;
use super::repodata::{self, Repodata};
use crate::download::{Client, Location};
use crate::model::platform::Platform;
use crate::util::error::{Error, Kind, Result, error};

/// conda-forge's largest index is about 300 MB.
const MAX_INDEX: u64 = 2_000_000_000;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];

pub struct ChannelIndex {
    pub(super) platform: Platform,
    /// By name, best first.
    records: HashMap<String, Vec<PackageRecord>>,
    /// By subdir.
    pub(super) base_urls: HashMap<&'static str, Option<Location>>,
}

impl ChannelIndex {
    pub fn load(client: &Client, root: &Location, platform: Platform) -> Result<Self> {
        let (native, noarch) = std::thread::scope(|scope| {
            let noarch = scope.spawn(|| read_subdir(client, root, "noarch"));
            (read_subdir(client, root, platform.conda_subdir()), noarch.join())
        });
        let native = native?;
        let noarch = match noarch.map_err(|_| error!("cannot read the index of {root}"))? {
            Err(cause) if is_absence(&cause) => Repodata::default(),
            other => other?,
        };
        let (mut records, mut base_urls) = (HashMap::<String, Vec<PackageRecord>>::new(), HashMap::new());
        for (subdir, repodata) in [(platform.conda_subdir(), native), ("noarch", noarch)] {
            base_urls.insert(subdir, repodata.base_url.and_then(|url| root.join(&format!("{subdir}/")).link(&url)));
            for record in repodata.records {
                records
                    .entry(record.name.clone())
                    .or_default()
                    .push(PackageRecord { subdir: subdir.to_owned(), ..record });
            }
        }
        for builds in records.values_mut() {
            builds.sort_by_cached_key(|record| {
                let version = record.version.parse::<rattler_conda_types::Version>().ok();
                std::cmp::Reverse((version, record.build_number, record.file.ends_with(".conda"), record.file.clone()))
            });
        }
        Ok(Self { platform, records, base_urls })
    }

    /// The builds of a package, best first.
    pub fn builds<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a PackageRecord> + Clone + use<'a> {
        self.records.get(name).into_iter().flatten()
    }
}

fn read_subdir(client: &Client, root: &Location, subdir: &str) -> Result<Repodata> {
    let unusable = |cause: std::io::Error| {
        error!("the index of {root} cannot be read ({cause})")
            .kind(Kind::Unreachable)
            .hint("check the conda-mirror setting")
    };
    let plain = |json: &mut dyn Read| repodata::read(json.take(MAX_INDEX)).map_err(unusable);
    let compressed = |stream: &mut dyn Read| {
        let mut start = Vec::new();
        stream.take(ZSTD_MAGIC.len() as u64).read_to_end(&mut start)?;
        if start != ZSTD_MAGIC {
            return Err(error!("the compressed index of {root} is not zstd").kind(Kind::Missing));
        }
        plain(&mut zstd::Decoder::new(start.chain(stream))?)
    };
    // Mirrors answer in many ways for a file that they lack, some with a page of status 200.
    client.parse(&root.join(&format!("{subdir}/repodata.json.zst")), compressed).or_else(|first| {
        let second = client.parse(&root.join(&format!("{subdir}/repodata.json")), plain);
        second.map_err(|second| if is_absence(&second) && !is_absence(&first) { first } else { second })
    })
}

/// A bucket that may not be listed answers 403 for what it lacks.
pub(super) fn is_absence(cause: &Error) -> bool {
    matches!(cause.kind, Kind::Missing | Kind::Forbidden)
}
