//! Environment markers, such as `sys_platform == "darwin"`.

use pep508_rs::MarkerTree;

/// The parser recurses, and real markers are far shorter.
const MAX_LENGTH: usize = 1_000;

/// Whether a marker can hold here, with some Python. One that cannot be read rules nothing out.
pub fn may_hold(marker: &str) -> bool {
    let here = format!(
        "sys_platform == 'linux' and platform_system == 'Linux' and os_name == 'posix' and platform_machine == '{}'",
        std::env::consts::ARCH
    );
    let parse = |text: &str| text.trim().parse::<MarkerTree>().ok();
    let marker = Some(marker).filter(|marker| marker.len() <= MAX_LENGTH).and_then(parse);
    marker.is_none_or(|marker| parse(&here).is_none_or(|here| !marker.is_disjoint(&here)))
}
