//! Resolves a project for every platform, as `cudaup.lock` records it. Nothing of this machine's goes in.

use std::collections::BTreeSet;

use super::Resolver;
use super::toolkit::choose;
use crate::config::{HostCompiler, keys};
use crate::environment::host_compiler::gcc_range;
use crate::event::ResolveEvent;
use crate::host::runtime::Runtime;
use crate::model::component::Parts;
use crate::model::library::{Library, LibraryRequest, served_by};
use crate::model::origin::Archive;
use crate::model::package::{Package, Product};
use crate::model::platform::Platform;
use crate::model::version::Request;
use crate::project::lock::{CompilerBuild, LibraryBuild, LockFile, LockedToolkit};
use crate::selection::{self, ToolkitRequest, find_library};
use crate::source::{LibraryQuery, Source};
use crate::store::receipt::Header;
use crate::util::error::{Kind, Result, error};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// What is locked or installed stays, as far as it still answers what is asked.
    Keep,
    /// Likewise, while libraries or components join the project. `--source` is about those, and moves no toolkit.
    Add,
    /// The newest releases that fit.
    Upgrade,
    /// What this user's `install` would fetch into an empty store.
    Mirror,
}

impl Aim {
    fn keeps_installed(self) -> bool {
        matches!(self, Self::Keep | Self::Add)
    }
}

pub struct Locker<'a> {
    resolver: &'a Resolver<'a>,
    previous: &'a LockFile,
    aim: Aim,
    /// Platforms that must not be left out.
    pub required: Vec<Platform>,
    /// Libraries for which a build that some project has installed is no reason to take an old one.
    pub newest_libraries: Vec<Library>,
}

impl<'a> Locker<'a> {
    pub fn new(resolver: &'a Resolver<'a>, previous: &'a LockFile, aim: Aim) -> Self {
        Self { resolver, previous, aim, required: Vec::new(), newest_libraries: Vec::new() }
    }

    /// The lock with fresh entries for `requests`.
    pub fn lock(&self, asked: &ToolkitRequest, requests: &[Request]) -> Result<LockFile> {
        let (mut lock, mut done) = (self.previous.clone(), BTreeSet::new());
        for request in requests.iter().filter(|request| done.insert(request.to_string())) {
            lock.replace(request, self.entries(&ToolkitRequest { request: request.clone(), ..asked.clone() })?);
        }
        Ok(lock)
    }

    /// The entries for one request: this machine's, then the same release for the other platforms.
    pub fn entries(&self, asked: &ToolkitRequest) -> Result<Vec<LockedToolkit>> {
        let request = &asked.request;
        if matches!(request, Request::System | Request::Linked(_)) {
            return Err(
                error!("`{request}` is not a release, so it cannot be locked").hint("pin a version: `cudaup use 12.4`")
            );
        }
        request.refuse_nvcc_number()?;
        let installed = self.installed_toolkit(request)?;
        let parts = self.parts(asked, installed.as_ref())?;
        let leader = self.own_entry(asked, &parts, installed.as_ref())?;

        // A platform that was left out stays out until something else changes, so that a current lock costs no request.
        let is_current = self.kept(request, Platform::host()) == Some(&leader);
        let mut entries = vec![leader.clone()];
        for platform in
            [Platform::X86_64, Platform::Sbsa, Platform::Jetson].into_iter().filter(|other| *other != leader.platform)
        {
            let kept = self.kept(request, platform).filter(|entry| entry.version == leader.version);
            let is_required =
                self.required.iter().any(|required| required.for_cuda(leader.version.major()) == platform);
            let is_usual = self.aim != Aim::Mirror && !is_current && platform != Platform::Jetson;
            if kept.is_none() && !is_required && !is_usual {
                continue;
            }
            match self.other_entry(asked, &parts, &leader, platform, kept) {
                Ok(entry) => entries.push(entry),
                Err(cause) if is_required && cause.kind == Kind::Missing => {
                    let cause = cause.within(format_args!("{} for {platform}", leader.source));
                    return Err(cause.hint("leave that platform out, or name another source with --source"));
                }
                Err(cause) if cause.kind == Kind::Missing => {
                    ResolveEvent::PlatformLeftOut {
                        platform,
                        cuda: &leader.version,
                        source: &leader.source,
                        cause: &cause,
                    }
                    .report();
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(entries)
    }

    fn earlier(&self, request: &Request) -> Option<&'a LockedToolkit> {
        self.previous.toolkits.iter().find(|entry| entry.request == *request)
    }

    fn kept(&self, request: &Request, platform: Platform) -> Option<&'a LockedToolkit> {
        if self.aim == Aim::Upgrade {
            return None;
        }
        self.previous.toolkits.iter().find(|entry| entry.request == *request && entry.platform == platform)
    }

    fn installed_toolkit(&self, request: &Request) -> Result<Option<Header>> {
        if !self.aim.keeps_installed() {
            return Ok(None);
        }
        let toolkit = selection::find(self.resolver.context, request, None)?;
        Ok(toolkit.and_then(|toolkit| toolkit.installed).map(|installed| installed.header))
    }

    /// A version that joins a lock gets the parts of those that are in it.
    fn parts(&self, asked: &ToolkitRequest, installed: Option<&Header>) -> Result<Parts> {
        let earlier = self.earlier(&asked.request);
        let parts = match self.aim {
            Aim::Mirror => self.resolver.wishes(asked, earlier)?.for_new_toolkit(),
            Aim::Keep | Aim::Add | Aim::Upgrade => {
                let wishes = self.resolver.wishes(asked, earlier.or(self.previous.toolkits.first()))?;
                wishes.for_lock(installed.map(Header::profile))
            }
        };
        let is_kept =
            |name: &str| earlier.is_none_or(|earlier| self.aim == Aim::Upgrade || earlier.toolkit().supplies(name));
        Ok(parts.with_small(is_kept))
    }

    fn own_entry(&self, asked: &ToolkitRequest, parts: &Parts, installed: Option<&Header>) -> Result<LockedToolkit> {
        let kept = self.kept(&asked.request, Platform::host());
        let (order, release) = self.where_to_look(&asked.request, parts, installed)?;
        let what = format!("CUDA {}", asked.request);
        let toolkit = self.resolver.search.first(&order, (Product::Toolkit.name(), &what), |source| {
            self.toolkit(source, &release, Platform::host(), parts, kept)
        })?;
        let kept = kept.filter(|kept| kept.version == toolkit.version);
        let mut entry = entry(asked, parts, toolkit);
        for request in asked.libraries() {
            let build = match kept.and_then(|kept| kept.library(request)) {
                Some(build) => build.clone(),
                None => self.library(request, &entry)?,
            };
            entry.libraries.push(build);
        }
        self.finished(asked, entry, kept)
    }

    /// The sources to try, and the release to ask them for.
    fn where_to_look(
        &self,
        request: &Request,
        parts: &Parts,
        installed: Option<&Header>,
    ) -> Result<(Vec<&'a dyn Source>, Request)> {
        let sources = &self.resolver.sources;
        let mut order = self.resolver.order_for(request, parts)?;
        if let Some(earlier) = self.earlier(request) {
            if self.aim != Aim::Add && sources.named_by_flag().is_some_and(|named| !named.contains(&earlier.source)) {
                return Ok((order, request.clone()));
            }
            let release =
                if self.aim == Aim::Upgrade { request.clone() } else { Request::Version(earlier.version.clone()) };
            return Ok((vec![sources.get(&earlier.source)?], release));
        }
        let Some(installed) = installed.filter(|installed| !sources.is_excluded_now(&installed.source)) else {
            return Ok((order, request.clone()));
        };
        order.retain(|source| source.name() != installed.source);
        order.insert(0, sources.get(&installed.source)?);
        Ok((order, Request::Version(installed.version.clone())))
    }

    fn other_entry(
        &self,
        asked: &ToolkitRequest,
        parts: &Parts,
        leader: &LockedToolkit,
        platform: Platform,
        kept: Option<&LockedToolkit>,
    ) -> Result<LockedToolkit> {
        let (sources, release) = (&self.resolver.sources, Request::Version(leader.version.clone()));
        let mut entry =
            entry(asked, parts, self.toolkit(sources.get(&leader.source)?, &release, platform, parts, kept)?);
        for lead in &leader.libraries {
            let request = LibraryRequest { library: lead.name, version: Some(lead.version.clone()) };
            let build = match kept.and_then(|kept| kept.library(&request)) {
                Some(build) => build.clone(),
                None => library_build(
                    &request,
                    &entry,
                    sources.get(&lead.source)?.library(&query(&request, &entry, &Runtime::common()))?,
                ),
            };
            entry.libraries.push(build);
        }
        self.finished(asked, entry, kept)
    }

    /// The archives that are `kept` stay, and the source is asked only for what they lack.
    fn toolkit(
        &self,
        source: &dyn Source,
        release: &Request,
        platform: Platform,
        parts: &Parts,
        kept: Option<&LockedToolkit>,
    ) -> Result<Package> {
        let (mut archives, parts) = (Vec::new(), &parts.clone().on(platform));
        if let Some(kept) = kept.filter(|kept| kept.source == source.name()) {
            let wanted = parts.in_release(&kept.version, &kept.offered);
            let package = self.resolver.validated(kept.toolkit(), &kept.version, |name| wanted.includes(name))?;
            if kept.missing_component(&wanted).is_none() {
                return Ok(package);
            }
            archives = package.archives;
        }
        let mut package = source.release(release, platform, parts)?;
        archives.extend(choose(&package, parts, |name| archives.iter().any(|archive| archive.component == name))?);
        self.add_sha256(&mut archives)?;
        package.archives = archives;
        Ok(package)
    }

    /// Downloads those that have only an MD5. A runfile is too large for that, so another source goes first.
    fn add_sha256(&self, archives: &mut [Archive]) -> Result<()> {
        let sources = &self.resolver.sources;
        for archive in archives.iter_mut().filter(|archive| archive.sha256.is_none()) {
            let source = sources.get(&archive.source)?;
            let (Some(md5), false) = (archive.md5.take(), source.is_all_in_one()) else {
                return Err(error!("no SHA-256 is known for {}", archive.file_name()).kind(Kind::Missing));
            };
            ResolveEvent::Hashing { archive: archive.file_name() }.report();
            archive.sha256 = Some(sources.client.sha256_of(&source.locate(archive)?, &md5)?);
        }
        Ok(())
    }

    fn library(&self, request: &LibraryRequest, entry: &LockedToolkit) -> Result<LibraryBuild> {
        let keeps_installed = self.aim.keeps_installed() && !self.newest_libraries.contains(&request.library);
        let package = match find_library(self.resolver.context, request, &entry.version, None) {
            Some(installed) if keeps_installed => installed.package()?,
            _ => self.resolver.newest_library(&query(request, entry, &Runtime::common()))?,
        };
        Ok(library_build(request, entry, package))
    }

    fn finished(
        &self,
        asked: &ToolkitRequest,
        mut entry: LockedToolkit,
        kept: Option<&LockedToolkit>,
    ) -> Result<LockedToolkit> {
        entry.libraries.sort_by_key(|build| build.name);
        entry.libraries.iter_mut().try_for_each(|build| self.add_sha256(&mut build.archives))?;
        entry.compiler = self.compiler(asked, &entry, kept.and_then(|kept| kept.compiler.clone()))?;
        entry.forward_compat = kept.map(|kept| kept.forward_compat.clone()).unwrap_or_default();
        if entry.forward_compat.is_empty() {
            entry.forward_compat = self.resolver.compat_to_lock(&entry.version, entry.platform);
        }
        Ok(entry)
    }

    /// For the hosts that turn out to need one. The toolkit is worth locking without it.
    fn compiler(
        &self,
        asked: &ToolkitRequest,
        entry: &LockedToolkit,
        kept: Option<CompilerBuild>,
    ) -> Result<Option<CompilerBuild>> {
        let kept_major = kept.as_ref().map(|kept| kept.gcc.major());
        let major = match self.compiler_wish(asked)? {
            HostCompiler::Gcc(major) if kept_major != Some(major) => major,
            HostCompiler::Auto if kept.is_none() => match gcc_range(&entry.version) {
                Some((_, newest)) => newest,
                None => return Ok(None),
            },
            HostCompiler::Gcc(_) | HostCompiler::Auto | HostCompiler::None | HostCompiler::Path(_) => return Ok(kept),
        };
        match self.resolver.sources.for_compilers()?.compiler(major, entry.platform, entry.platform) {
            Ok(package) => Ok(Some(CompilerBuild { gcc: package.version, archives: package.archives })),
            Err(cause) => {
                ResolveEvent::CompilerLeftOut { gcc: major, platform: entry.platform, cause: &cause }.report();
                Ok(None)
            }
        }
    }

    /// Only `cudaup.toml` has a say in a lock. Without either, a mirror follows the user's setting.
    fn compiler_wish(&self, asked: &ToolkitRequest) -> Result<HostCompiler> {
        let context = self.resolver.context;
        let of_project = asked.project.as_ref().and_then(|project| project.manifest.host_compiler.clone());
        if self.aim != Aim::Mirror || self.earlier(&asked.request).is_some() || of_project.is_some() {
            return Ok(of_project.unwrap_or_default());
        }
        Ok(context.settings.value(&keys::HOST_COMPILER)?.unwrap_or_default())
    }
}

fn entry(asked: &ToolkitRequest, parts: &Parts, toolkit: Package) -> LockedToolkit {
    let Package { version, platform, source, offered, mut archives, .. } = toolkit;
    archives.sort_by(|a, b| (&a.component, &a.path).cmp(&(&b.component, &b.path)));
    let is_in_manifest =
        |name: &String| asked.project.as_ref().is_some_and(|project| project.manifest.components.contains(name));
    LockedToolkit {
        request: asked.request.clone(),
        platform,
        version,
        source,
        profile: parts.profile,
        components: parts.named.iter().filter(|name| !is_in_manifest(name)).cloned().collect(),
        offered,
        archives,
        libraries: Vec::new(),
        compiler: None,
        forward_compat: Vec::new(),
    }
}

fn query<'a>(request: &'a LibraryRequest, entry: &'a LockedToolkit, runtime: &'a Runtime) -> LibraryQuery<'a> {
    LibraryQuery { request, cuda: &entry.version, platform: entry.platform, runtime: Some(runtime) }
}

fn library_build(request: &LibraryRequest, entry: &LockedToolkit, package: Package) -> LibraryBuild {
    let cuda = served_by(&entry.version);
    LibraryBuild {
        name: request.library,
        version: package.version,
        cuda,
        source: package.source,
        archives: package.archives,
    }
}
