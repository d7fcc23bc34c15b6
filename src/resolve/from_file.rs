//! `--from`: a runfile or a library's archive that the user has, or a URL.

use super::LocalArchive;
use super::{Provenance, Resolved, Resolver};
use crate::model::component::WHOLE;
use crate::model::library::{self, LibraryRequest, served_by};
use crate::model::origin::{Archive, SourceName};
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::{Request, Version};
use crate::selection::ToolkitRequest;
use crate::source::{file, runfile};
use crate::util::error::{Error, Result, error};

impl Resolver<'_> {
    pub fn toolkit_from_file(&self, local_archive: &LocalArchive, asked: &ToolkitRequest) -> Result<Resolved> {
        let (platform, name) = (Platform::host(), local_archive.location.name());
        let mut archive = self.archive_of_file(local_archive, WHOLE, runfile::NAME)?;
        let namesake = self.sources.catalog.0.iter().find(|runfile| runfile.location.name() == name);
        let is_foreign = namesake.is_some_and(|runfile| runfile.platform != platform.for_cuda(runfile.version.major()));
        if is_foreign || name.contains("_ppc64le") {
            return Err(local_archive.blamed(wrong_architecture(platform)));
        }
        if let Some(runfile) = namesake
            && local_archive.sha256.is_none()
        {
            (archive.sha256, archive.md5) = (runfile.sha256.clone(), runfile.md5.clone());
        }

        if matches!(asked.request, Request::Linked(_) | Request::System | Request::Copy(..)) {
            return Err(error!("--from cannot give the toolkit `{}`", asked.request).hint("name its version, or none"));
        }
        let claimed = asked.request.version().cloned();
        let in_name =
            name.strip_prefix("cuda_").and_then(Version::leading).filter(|version| version.parts().len() == 3);
        let stated = in_name.or(claimed.clone());
        let mut package = Package::new(
            Product::Toolkit,
            stated.clone().unwrap_or(Version::new(&[0])),
            platform,
            runfile::NAME,
            vec![archive],
        );
        package.offered.insert(WHOLE.into());
        let provenance = Provenance::LocalArchive(Box::new(LocalArchive { claimed, stated, ..local_archive.clone() }));
        Ok(Resolved { parts: self.wishes(asked, None)?.for_new_toolkit(), ..Resolved::whole(package, provenance) })
    }

    pub fn library_from_file(
        &self,
        local_archive: &LocalArchive,
        request: &LibraryRequest,
        cuda: &Version,
    ) -> Result<Resolved> {
        if let Some(built_with) = library::cuda_in_name(&local_archive.location.name())
            && !library::is_built_for(&built_with, cuda)
        {
            let cause = error!("it is for CUDA {built_with}, and the toolkit is {cuda}");
            return Err(local_archive.blamed(cause.hint(format!("download the build for CUDA {}", served_by(cuda)))));
        }
        let archive = self.archive_of_file(local_archive, request.library.name(), file::NAME)?;
        let product = Product::Library { library: request.library, cuda: served_by(cuda) };
        let package = Package::new(
            product,
            Version::new(&[0]),
            Platform::host().for_cuda(cuda.major()),
            file::NAME,
            vec![archive],
        );
        Ok(Resolved::whole(
            package,
            Provenance::LocalArchive(Box::new(LocalArchive {
                claimed: request.version.clone(),
                ..local_archive.clone()
            })),
        ))
    }

    fn archive_of_file(&self, local_archive: &LocalArchive, component: &str, source: SourceName) -> Result<Archive> {
        Ok(Archive {
            component: component.into(),
            version: String::new(),
            source,
            path: local_archive
                .location
                .name()
                .replace(|c: char| !c.is_ascii_alphanumeric() && !"._-+".contains(c), "_"),
            sha256: local_archive.sha256.clone(),
            md5: None,
            size: self.sources.client.probe(&local_archive.location)?,
        })
    }
}

pub fn wrong_architecture(platform: Platform) -> Error {
    error!("it is for another architecture; this machine is {platform}")
        .hint(format!("get the file for {}, or let cudaup choose it by leaving out --from", platform.arch()))
}
