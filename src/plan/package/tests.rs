use super::*;
use crate::model::component::Parts;
use crate::model::component::Profile;
use crate::model::origin::SourceName;
use crate::model::package::Package;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::text;

/// Each archive's hash is its component's name and `build`.
fn release(version: &str, build: &str, components: &[&str]) -> Package {
    let source = SourceName::new("redist");
    let archive = |name: &&str| Archive {
        component: name.to_string(),
        version: version.into(),
        source: source.clone(),
        path: name.to_string(),
        sha256: Some(format!("{name}{build}")),
        md5: None,
        size: None,
    };
    let (version, archives) = (Version::parse(version).unwrap(), components.iter().map(archive).collect());
    let package = Package::new(Product::Toolkit, version, Platform::X86_64, source, archives);
    Package { offered: ["nvcc", "cublas", "cufft"].map(String::from).into(), ..package }
}

fn installed(store: &str, package: &Package) -> Installed {
    let mut header = Header::new(package);
    for archive in &package.archives {
        header.components.entry(archive.component.clone()).or_default().sha256.extend(archive.sha256.clone());
    }
    Installed { root: format!("/{store}/toolkits/{}", package.version).into(), header, shared: store == "shared" }
}

fn described(step: &PackageStep) -> String {
    let fetched = text::join(step.archives.iter().map(|archive| &archive.component));
    let copied = text::join(step.reused.iter().map(|reuse| &reuse.component));
    format!("{:?} {}: fetch [{fetched}], copy [{copied}]", step.action, step.root.display())
}

#[test]
fn a_step_fetches_only_what_no_store_holds_and_takes_nothing_from_another_project() {
    let own = |version, build, components| vec![installed("own", &release(version, build, components))];
    let shared = |components| vec![installed("shared", &release("12.4.1", "a", components))];
    let cases = [
        (vec![], Provenance::AnySource, Some("Create /own/toolkits/12.4.1: fetch [nvcc, cublas], copy []")),
        (own("12.4.1", "a", &["nvcc", "cublas"]), Provenance::Lock, None),
        (own("12.4.1", "b", &["nvcc", "cublas"]), Provenance::AnySource, None),
        (own("12.4.1", "a", &["nvcc"]), Provenance::Lock, Some("Extend /own/toolkits/12.4.1: fetch [cublas], copy []")),
        (
            own("12.4.1", "b", &["nvcc"]),
            Provenance::Lock,
            Some("Create /own/toolkits/12.4.1+redist: fetch [nvcc, cublas], copy []"),
        ),
        (
            own("12.4.0", "a", &["cublas"]),
            Provenance::AnySource,
            Some("Create /own/toolkits/12.4.1: fetch [nvcc], copy [cublas]"),
        ),
        (shared(&["nvcc", "cublas"]), Provenance::Lock, None),
        (
            shared(&["nvcc", "cufft"]),
            Provenance::Lock,
            Some("Create /own/toolkits/12.4.1: fetch [cublas], copy [cufft, nvcc]"),
        ),
    ];
    for (prefixes, provenance, expected) in cases {
        let wanted = Resolved::whole(release("12.4.1", "a", &["nvcc", "cublas"]), provenance);
        let wanted = Resolved { parts: Parts::new(Profile::Minimal, ["cublas".to_owned()]), ..wanted };
        let inventory = Inventory { store: "/own".into(), prefixes, ..Inventory::default() };
        assert_eq!(step(&wanted, &inventory).as_ref().map(described).as_deref(), expected);
    }
}
