//! A driver that lacks a library or is too old, and how this kind of machine gets another.

use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::{Fix, Step};
use crate::diagnose::{Finding, Id};
use crate::host::driver::{self, Host, WSL_LIBRARIES};
use crate::model::driver_library::DriverLibrary;
use crate::model::library::stem;
use crate::util::{files, text};

/// `wanted` follows the word "driver", as in " to 550 or newer".
pub fn update(facts: &Facts, wanted: &str) -> String {
    match facts.driver.host {
        Host::Wsl2 => format!("update Windows's driver{wanted}"),
        Host::Container => format!("update the host's driver{wanted}"),
        Host::Jetson => "flash a newer JetPack, which has the driver".into(),
        Host::Linux | Host::Described => format!("update the driver{wanted}"),
    }
}

/// For a machine that has a driver.
pub fn lacks(facts: &Facts, soname: &str) -> Finding {
    let finding = Error
        .finding(Id::DriverMissing, format!("{soname} is part of the driver, and is not found"))
        .evidence("the loader does not find it");
    Finding { missing: vec![soname.to_owned()], ..finding.fix(way_to_get(facts, soname)) }
}

fn way_to_get(facts: &Facts, soname: &str) -> Fix {
    let (library, from_windows) = (DriverLibrary::of(soname), facts.system_root.join(WSL_LIBRARIES));
    if from_windows.join(soname).exists() {
        return Step::Prepend("LD_LIBRARY_PATH", from_windows).into();
    }
    let versioned = facts
        .driver
        .level
        .version
        .as_ref()
        .and_then(|driver| facts.loader.find(&format!("{}.so.{driver}", stem(soname)), &[]));
    if let Some(found) = versioned.filter(|_| soname.ends_with(".so.1")) {
        let as_root = if rustix::process::geteuid().is_root() { "" } else { "sudo " };
        return Fix::system(format!("{as_root}ldconfig"))
            .remark(format!("{} is there, and lacks only its link", files::name(&found.path)));
    }
    if soname == format!("{}.so", stem(soname))
        && let Some(found) = facts.loader.find(&format!("{soname}.1"), &[])
    {
        let link =
            format!("links=$(mktemp -d) && ln -s {} \"$links\"/{}", text::typed(&found.path), text::typed(soname));
        let export = "export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$links\"";
        return Fix::from(Step::Script(format!("{link} && {export}")))
            .remark("the driver has it only under the name with .1");
    }
    let release = text::read_or_empty(&facts.system_root.join("etc/os-release"), 64_000);
    let distribution = release.lines().find_map(|line| line.strip_prefix("ID=")).unwrap_or_default().trim_matches('"');
    let package = library.and_then(|library| library.package(distribution)).zip(facts.driver.level.version.as_ref());
    match (facts.driver.host, package) {
        _ if driver::is_container(&facts.system_root) => {
            let own = library.map(DriverLibrary::capability).filter(|own| !["compute", "utility"].contains(own));
            let capabilities = ["compute", "utility"].into_iter().chain(own).collect::<Vec<_>>().join(",");
            Fix::advice(format!("start the container with --gpus all and NVIDIA_DRIVER_CAPABILITIES={capabilities}"))
        }
        (Host::Wsl2 | Host::Jetson, _) => Fix::advice(update(facts, "")),
        (_, Some((package, driver))) => {
            Fix::system(format!("sudo apt install {}", package.replace('N', &driver.major().to_string())))
        }
        (_, None) => Fix::advice(format!(
            "install the package of your driver's version that has {soname}, then run sudo ldconfig"
        )),
    }
}
