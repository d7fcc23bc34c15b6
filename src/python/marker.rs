//! Environment markers, such as `sys_platform == "darwin"`, as far as they name a platform.
//!
//! Not the `pep508_rs` crate, which panics on some malformed markers.

/// Real markers are far shorter. The limit keeps the time for a file linear in its size.
const MAX_LENGTH: usize = 1_000;

/// Whether a marker can hold here, with some Python. What cannot be read rules nothing out.
pub fn may_hold(marker: &str) -> bool {
    may_hold_on(marker, std::env::consts::ARCH)
}

/// Likewise, for Linux on that processor.
pub fn may_hold_on(marker: &str, cpu: &str) -> bool {
    evaluate(marker, MarkerValues { cpu, extra: None })
}

/// Likewise, for a package's requirement when that package is installed with `extra`, which may be empty.
pub fn may_hold_with(marker: &str, extra: &str) -> bool {
    evaluate(marker, MarkerValues { cpu: std::env::consts::ARCH, extra: Some(extra) })
}

#[derive(Clone, Copy)]
struct MarkerValues<'a> {
    cpu: &'a str,
    extra: Option<&'a str>,
}

fn evaluate(marker: &str, facts: MarkerValues) -> bool {
    if marker.len() > MAX_LENGTH {
        return true;
    }
    let mut marker = marker.to_lowercase();
    while let Some(close) = marker.find(')') {
        let Some(open) = marker[..close].rfind('(') else { return true };
        let holds = without_brackets(&marker[open + 1..close], facts);
        marker.replace_range(open..=close, &format!(" {holds} "));
    }
    without_brackets(&marker, facts)
}

fn without_brackets(marker: &str, facts: MarkerValues) -> bool {
    marker
        .split(" or ")
        .any(|all| all.split(" and ").all(|test| comparison(test, facts).unwrap_or(test.trim() != "false")))
}

fn comparison(test: &str, facts: MarkerValues) -> Option<bool> {
    let (operator, (left, right)) = ["==", "!=", " not in ", " in "]
        .into_iter()
        .find_map(|operator| Some((operator, test.split_once(operator)?)))?;
    let (left, right) = (value(left, facts)?, value(right, facts)?);
    Some(match operator {
        "==" => left.replace('_', "-") == right.replace('_', "-"),
        "!=" => left != right,
        " in " => right.contains(left),
        _ => !right.contains(left),
    })
}

fn value<'a>(word: &'a str, facts: MarkerValues<'a>) -> Option<&'a str> {
    match word.trim() {
        "sys_platform" | "platform_system" => Some("linux"),
        "os_name" => Some("posix"),
        "platform_machine" => Some(facts.cpu),
        "extra" => facts.extra,
        quoted => quoted.strip_prefix(['"', '\''])?.strip_suffix(['"', '\'']),
    }
}

#[cfg(test)]
mod tests {
    use super::may_hold;

    #[test]
    fn only_another_platform_rules_a_line_out() {
        for marker in [
            "",
            "platform_system == 'Linux' and python_version < '3.9'",
            "os_name == 'nt' or (sys_platform != \"darwin\" and extra == 'gpu')",
            "'linux' in sys_platform",
            "sys_platform == ‘darwin’",
            "os_name ~= 'x'",
            ") sys_platform == 'darwin' (",
        ] {
            assert!(may_hold(marker), "{marker}");
        }
        for marker in [
            "sys_platform=='darwin'",
            "python_version < '3.9' and platform_machine == 'ppc64le'",
            "(os_name == 'nt' or (sys_platform == 'darwin'))and python_version > '3'",
            "sys_platform not in 'linux darwin'",
        ] {
            assert!(!may_hold(marker), "{marker}");
        }
    }
}
