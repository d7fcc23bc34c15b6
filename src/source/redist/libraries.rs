//! Libraries from NVIDIA: manifests, and tables for the archives that have none.

use super::{NAME, Redist};
use crate::model::library::{CUDNN, Library, is_built_for, served_by};
use crate::model::origin::Archive;
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::source::LibraryQuery;
use crate::source::interface::{first_present, no_build};
use crate::util::error::{Kind, Result, error};
use crate::util::table::{self, Row};

enum Candidate {
    RedistManifest(String),
    Tarball(Archive),
}

pub struct RedistBuild {
    pub package: Package,
    /// Of the manifest that lists it.
    pub label: Option<String>,
}

impl Redist {
    pub(super) fn newest_build(&self, query: &LibraryQuery) -> Result<RedistBuild> {
        let LibraryQuery { request, cuda, .. } = *query;
        let mut candidates = self.candidates(query);
        let none = no_build(request, cuda, candidates.iter().map(|(version, _)| version.clone()));
        // A label can be shorter than the version in its manifest: 8.9.7 for 8.9.7.29.
        candidates.retain(|(label, _)| {
            request.admits(label) || request.version.as_ref().is_some_and(|asked| asked.starts_with(label))
        });
        first_present(candidates.into_iter().rev(), |(_, candidate)| self.build(query, candidate), none)
    }

    /// Oldest first.
    fn candidates(&self, query: &LibraryQuery) -> Vec<(Version, Candidate)> {
        let library = query.request.library;
        let platform = query.platform.for_cuda(query.cuda.major());
        let mut candidates = listed_archives(library, query.cuda, platform);
        if library.name() == CUDNN {
            candidates = cudnn_tarballs(query.cuda, platform);
        }
        if library.manifest_key().is_none() {
            return candidates;
        }
        let labels = self.nvidia.labels(library.name()).into_iter().filter(|label| may_fit(library, label, query.cuda));
        candidates
            .extend(labels.filter_map(|label| Some((Version::leading(&label)?, Candidate::RedistManifest(label)))));
        candidates
    }

    fn build(&self, query: &LibraryQuery, candidate: Candidate) -> Result<RedistBuild> {
        let LibraryQuery { request, cuda, .. } = *query;
        let (library, platform) = (request.library, query.platform.for_cuda(cuda.major()));
        let none = || no_build(request, cuda, []);
        let (archive, label) = match candidate {
            Candidate::Tarball(archive) => {
                (Archive { size: self.served_size(&archive)?.or(archive.size), ..archive }, None)
            }
            Candidate::RedistManifest(label) => {
                let manifest = self.manifest(library.name(), &label)?;
                let archive = library.manifest_key().and_then(|key| manifest.archive(key, platform, cuda.major()));
                let archive = Archive { component: library.name().into(), ..archive.ok_or_else(none)? };
                if cuda_in_label(&label).is_some() {
                    self.require_own_file(&archive, cuda)?;
                }
                (archive, Some(label))
            }
        };
        let version = Version::parse(&archive.version).filter(|version| request.admits(version)).ok_or_else(none)?;
        let product = Product::Library { library, cuda: served_by(cuda) };
        Ok(RedistBuild { package: Package::new(product, version, platform, NAME, vec![archive]), label })
    }

    /// NCCL's manifests for CUDA 12 and 13 give one path with different hashes. The size tells whose file it is.
    fn require_own_file(&self, archive: &Archive, cuda: &Version) -> Result<()> {
        if archive.size.zip(self.served_size(archive)?).is_some_and(|(listed, served)| listed != served) {
            return Err(
                error!("{} is not the build for CUDA {}", archive.file_name(), cuda.major()).kind(Kind::Missing)
            );
        }
        Ok(())
    }

    fn served_size(&self, archive: &Archive) -> Result<Option<u64>> {
        self.nvidia.client.probe(&self.nvidia.locate(&archive.path)?)
    }
}

fn cuda_in_label(label: &str) -> Option<Version> {
    Version::leading(label.split_once("-cuda")?.1)
}

/// What can be told without fetching the manifest.
fn may_fit(library: Library, label: &str, cuda: &Version) -> bool {
    let Some(version) = Version::leading(label) else { return false };
    if let Some(built_with) = cuda_in_label(label) {
        return built_with.major() == cuda.major();
    }
    if library.name() == CUDNN {
        return cudnn_may_fit(&version, cuda);
    }
    let applies = |row: &Row| {
        row.get("library") == library.name() && Version::parse(row.get("since")).is_some_and(|since| since <= version)
    };
    let Some(row) = table::rows(include_str!("../../../data/compat/libraries.tsv")).filter(applies).last() else {
        return true;
    };
    Version::parse(row.get("oldest_cuda")).is_none_or(|oldest| oldest <= *cuda)
        && row.get("newest_major").parse().is_ok_and(|newest: u32| cuda.major() <= newest)
}

fn cudnn_may_fit(version: &Version, cuda: &Version) -> bool {
    let rows = table::rows(include_str!("../../../data/compat/cudnn.tsv"));
    let row = rows.filter(|row| Version::parse(row.get("cudnn")).is_some_and(|release| release <= *version)).last();
    let majors: Vec<u32> =
        row.map_or("", |row| row.get("cuda_majors")).split(',').filter_map(|major| major.parse().ok()).collect();
    let is_newer_than_table = cuda.major() > 13 && majors.contains(&13);
    *cuda >= Version::new(&[10, 2]) && (majors.contains(&cuda.major()) || is_newer_than_table)
}

/// Oldest first.
fn listed_archives(library: Library, cuda: &Version, platform: Platform) -> Vec<(Version, Candidate)> {
    let is_for_toolkit =
        |row: &Row| Version::parse(row.get("cuda")).is_some_and(|built_with| is_built_for(&built_with, cuda));
    let rows = table::rows(include_str!("../../../data/library-archives.tsv")).filter(|row| {
        row.get("library") == library.name() && row.get("arch") == platform.arch() && is_for_toolkit(row)
    });
    let candidate = |row: Row| {
        let archive = Archive {
            component: library.name().into(),
            version: row.get("version").into(),
            source: NAME,
            path: row.get("path").into(),
            sha256: Some(row.get("sha256").into()),
            md5: None,
            size: row.get("size").parse().ok(),
        };
        Some((Version::parse(row.get("version"))?, Candidate::Tarball(archive)))
    };
    let mut builds: Vec<_> = rows.filter_map(candidate).collect();
    builds.sort_by(|a, b| a.0.cmp(&b.0));
    builds
}

fn cudnn_tarballs(cuda: &Version, platform: Platform) -> Vec<(Version, Candidate)> {
    let rows =
        table::rows(include_str!("../../../data/cudnn-legacy.tsv")).filter(|row| row.get("arch") == platform.arch());
    let mut builds: Vec<_> = rows.filter_map(|row| cudnn_tarball(&row, cuda)).collect();
    builds.sort_by(|a, b| a.0.cmp(&b.0));
    builds
}

fn cudnn_tarball(row: &Row, cuda: &Version) -> Option<(Version, Candidate)> {
    let (version, built_with) = Version::parse(row.get("version")).zip(Version::parse(row.get("cuda")))?;
    // cuDNN 8.0 still had a build for each minor of CUDA 11.
    let served = if version < Version::new(&[8, 1]) { built_with.series() } else { served_by(&built_with) };
    if !cuda.starts_with(&served) {
        return None;
    }
    let archive = Archive {
        component: CUDNN.into(),
        version: version.to_string(),
        source: NAME,
        path: row.get("url").splitn(4, '/').nth(3)?.into(),
        sha256: Some(row.get("sha256").to_owned()),
        md5: None,
        size: None,
    };
    Some((version, Candidate::Tarball(archive)))
}
