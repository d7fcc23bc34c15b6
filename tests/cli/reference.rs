//! NVIDIA's real manifests, which are not the project's to hand on: `cargo test --test cli reference -- --ignored`.

use std::collections::BTreeSet;

use cudaup::model::component::{Parts, Profile};
use cudaup::model::platform::Platform;
use cudaup::model::version::Version;
use cudaup::source::redist::RedistManifest;
use cudaup::util::files;
use serde_json::Value;

use crate::support::*;

const PLATFORMS: [Platform; 3] = [Platform::X86_64, Platform::Sbsa, Platform::Jetson];

fn manifests(product: &str) -> Vec<(Version, RedistManifest, Value)> {
    let folder = shared(&format!("data/redist/{product}"));
    let read = |path: &std::path::PathBuf| {
        let json = std::fs::read(path).unwrap();
        let label = Version::leading(&files::name(path)["redistrib_".len()..]).unwrap();
        (label, RedistManifest::parse(product, &json).unwrap(), serde_json::from_slice(&json).unwrap())
    };
    let manifests: Vec<_> = files::children(&folder).iter().map(read).collect();
    assert!(manifests.len() > 10);
    manifests
}

#[test]
#[ignore = "needs ../shared"]
fn every_toolkit_manifest_gives_a_right_plan_for_each_profile_and_platform() {
    let driver = [
        "nvidia_driver",
        "cuda_compat",
        "nvidia_fs",
        "fabricmanager",
        "libnvidia_nscq",
        "imex",
        "libnvsdm",
        "nvlsm",
        "mft",
        "mft_oem",
        "mft_autocomplete",
        "collectx_bringup",
    ];
    for (version, manifest, raw) in manifests("cuda") {
        for platform in PLATFORMS {
            let key = platform.for_cuda(version.major()).to_string();
            let Ok(release) = manifest.release(&version, platform) else {
                assert!(raw["cuda_nvcc"].get(&key).is_none(), "{version} {platform}");
                continue;
            };
            let plan = |profile| -> BTreeSet<&str> {
                let wanted = Parts::new(profile, []);
                release
                    .archives
                    .iter()
                    .filter(|archive| wanted.includes(&archive.component))
                    .map(|archive| archive.path.split('/').nth(3).unwrap())
                    .collect()
            };
            let listed = raw
                .as_object()
                .unwrap()
                .iter()
                .filter(|(name, entry)| entry.get(&key).is_some() && !driver.contains(&&***name));
            let full: BTreeSet<&str> = listed.map(|(name, _)| &**name).collect();
            let split: &[&str] = if version.major() >= 13 { &["cuda_crt", "libnvvm"] } else { &[] };
            let minimal: BTreeSet<&str> =
                ["cuda_nvcc", "cuda_cudart", "cuda_cccl"].iter().chain(split).copied().collect();
            assert_eq!(
                (plan(Profile::Full), plan(Profile::Minimal)),
                (full.clone(), minimal.clone()),
                "{version} {platform}"
            );
            let headers = [
                "cuda_nvrtc",
                "cuda_nvtx",
                "cuda_cupti",
                "cuda_nvml_dev",
                "cuda_profiler_api",
                "cuda_opencl",
                "cuda_culibos",
                "cuda_sandbox_dev",
            ];
            let is_library = |name: &&str| {
                minimal.contains(name)
                    || headers.contains(name)
                    || (name.starts_with("lib") && *name != "libnvvm_samples")
            };
            assert_eq!(
                plan(Profile::Libraries),
                full.iter().copied().filter(is_library).collect(),
                "{version} {platform}"
            );
            for archive in &release.archives {
                assert_eq!(
                    archive.sha256.as_deref(),
                    raw[archive.path.split('/').nth(3).unwrap()][&key]["sha256"].as_str()
                );
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_library_manifest_gives_the_build_for_each_cuda_that_it_has() {
    for (product, key) in [("cudnn", "cudnn"), ("cutensor", "libcutensor")] {
        for (label, manifest, raw) in manifests(product) {
            for (platform, major) in
                PLATFORMS.into_iter().flat_map(|platform| (10..=13).map(move |major| (platform, major)))
            {
                let builds = &raw[key][platform.to_string()];
                let expected = builds[format!("cuda{major}")]["sha256"].as_str().or(builds["sha256"].as_str());
                // A manifest with one build may be for one CUDA alone.
                let named = builds["relative_path"].as_str().and_then(|path| path.split_once("_cuda"));
                let is_for_another = named.is_some_and(|(_, rest)| !rest.starts_with(&major.to_string()));
                let expected = if is_for_another { None } else { expected };
                assert_eq!(
                    manifest.archive(key, platform, major).and_then(|archive| archive.sha256).as_deref(),
                    expected,
                    "{product} {label}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
#[cfg(target_arch = "x86_64")]
fn the_command_line_plans_from_real_manifests() {
    let folder = shared("data/redist");
    let sandbox = Sandbox::new().with("CUDAUP_SOURCE", "redist");
    for product in ["cuda", "cudnn", "cutensor"] {
        std::os::unix::fs::symlink(
            folder.join(product),
            sandbox.dir(format!("mirror/compute/{product}")).join("redist"),
        )
        .unwrap();
    }
    sandbox.run("install 12.4 --profile minimal --dry-run").ok().says("55 MB (9 archives)");
    sandbox.write("work/cudaup.toml", "[libraries]\ncudnn = \"9\"\ncutensor = \"2\"\n");
    sandbox
        .sh("cudaup use 11.8 --no-install; cudaup lock 11.8 13")
        .ok()
        .says("cuDNN 9.10.2.21, cuTENSOR 2.2.0.0")
        .says("13 on linux-sbsa: CUDA 13.0.2");
}

#[test]
#[ignore = "needs ../shared"]
fn the_catalog_has_every_release_of_the_reference_table() {
    let table = shared("data/runfiles.tsv");
    let catalog = cudaup::source::runfile::catalog::Catalog::load(None).unwrap();
    let table = std::fs::read_to_string(table).unwrap();
    for row in cudaup::util::table::rows(&table).filter(|row| row.get("arch") != "ppc64le") {
        let found = catalog.0.iter().find(|runfile| runfile.location.to_string() == row.get("url"));
        assert_eq!(found.unwrap().sha256.as_deref().unwrap_or_default(), row.get("sha256"));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn no_real_archive_is_taken_for_another_releases() {
    for (version, manifest, _) in manifests("cuda") {
        for release in PLATFORMS.iter().filter_map(|platform| manifest.release(&version, *platform).ok()) {
            assert_eq!(cudaup::resolve::validate_lock::misnamed_archive(&release), None, "{version}");
        }
    }
}
