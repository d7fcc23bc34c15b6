//! One of NVIDIA's JSON manifests.

use serde_json::{Map, Value};

use crate::archive::normal_name;
use crate::model::origin::SourceName;
use crate::model::origin::{self, Archive};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::model::{component, library};
use crate::source::interface::lacks;
use crate::source::nvidia;
use crate::util::error::{Kind, Result, error};
use crate::util::text;

pub struct RedistManifest {
    product: String,
    entries: Map<String, Value>,
}

impl RedistManifest {
    pub fn parse(product: &str, json: &[u8]) -> Result<Self> {
        let entries = serde_json::from_str(&text::decode(json)).map_err(|cause| {
            error!("its manifest is not valid JSON ({cause})")
                .kind(Kind::Unreachable)
                .hint("a proxy or a login page may have answered")
        })?;
        Ok(Self { product: product.to_owned(), entries })
    }

    /// A component whose entry is unusable is offered without an archive, and matters only to who wants it.
    pub fn release(&self, version: &Version, platform: Platform) -> Result<Package> {
        let platform = platform.for_cuda(version.major());
        let mut release = Package::new(Product::Toolkit, version.clone(), platform, NAME, Vec::new());
        for (key, entry) in &self.entries {
            let name = component::canonical(key);
            if entry.get(platform.to_string()).is_some()
                && component::is_plain(&name)
                && !component::is_driver_part(&name)
            {
                release.archives.extend(self.archive(key, platform, version.major()));
                release.offered.insert(name);
            }
        }
        if !release.offered.contains("nvcc") {
            return Err(lacks(&Request::Version(version.clone()), platform));
        }
        Ok(release)
    }

    pub fn compat(&self, platform: Platform, release: &Version) -> Option<Package> {
        let name = Product::Compat.name();
        let archive = Archive { component: name.into(), ..self.archive(name, platform, release.major())? };
        let driver = Version::parse(&archive.version).filter(|driver| driver.major() >= 100)?;
        Some(Package::new(Product::Compat, driver, platform, NAME, vec![archive]))
    }

    /// Reads only the one platform, because others have had fields of the wrong shape.
    pub fn archive(&self, key: &str, platform: Platform, cuda_major: u32) -> Option<Archive> {
        let entry = self.entries.get(key)?;
        let build = entry.get(platform.to_string())?;
        let is_for_it = |variant: &str| {
            Version::leading(variant.trim_start_matches("cuda")).is_some_and(|cuda| cuda.major() == cuda_major)
        };
        let build = build.as_object()?.iter().find(|(variant, _)| is_for_it(variant)).map_or(build, |(_, build)| build);
        let relative = build.get("relative_path")?.as_str().filter(|path| !path.starts_with('/'))?;
        let path = normal_name(&format!("{}{relative}", nvidia::manifest_folder(&self.product)))
            .filter(|path| origin::is_relative_path(path))?;
        // A manifest that has one build only does not say which CUDA that is for, but the file's name does.
        if library::cuda_in_name(path.rsplit('/').next()?).is_some_and(|cuda| cuda.major() != cuda_major)
            && self.product != "cuda"
        {
            return None;
        }
        let sha256 = build.get("sha256")?.as_str().filter(|hash| text::is_hex(hash, 64))?.to_lowercase();
        let size = build.get("size").and_then(|size| size.as_u64().or_else(|| size.as_str()?.parse().ok()));
        let version = entry.get("version")?.as_str()?.to_owned();
        Some(Archive {
            component: component::canonical(key),
            version,
            source: NAME,
            path,
            sha256: Some(sha256),
            md5: None,
            size,
        })
    }
}

pub const NAME: SourceName = SourceName::new("redist");
