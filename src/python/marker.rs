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

fn evaluate(marker: &str, values: MarkerValues) -> bool {
    if marker.len() > MAX_LENGTH {
        return true;
    }
    let marker = marker.to_lowercase();
    let mut parser = Parser { tokens: tokens(&marker).into_iter().peekable(), values };
    parser.any().is_none_or(|holds| holds || parser.tokens.next().is_some())
}

/// Quoted strings, brackets, operators and names.
fn tokens(mut text: &str) -> Vec<&str> {
    let (mut tokens, is_operator) = (Vec::new(), |c: char| "<>=!~".contains(c));
    while let rest = text.trim_start()
        && let Some(first) = rest.chars().next()
    {
        let end = match first {
            '"' | '\'' => rest[1..].find(first).map(|end| end + 2),
            '(' | ')' => Some(1),
            _ if is_operator(first) => rest.find(|c| !is_operator(c)),
            _ => rest.find(|c: char| c.is_whitespace() || is_operator(c) || "()\"'".contains(c)),
        };
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
        tokens.push(token);
        text = after;
    }
    tokens
}

/// Its methods give `None` for a marker that is malformed.
struct Parser<'a> {
    tokens: std::iter::Peekable<std::vec::IntoIter<&'a str>>,
    values: MarkerValues<'a>,
}

impl Parser<'_> {
    fn any(&mut self) -> Option<bool> {
        let mut holds = self.all()?;
        while self.tokens.next_if_eq(&"or").is_some() {
            holds |= self.all()?;
        }
        Some(holds)
    }

    fn all(&mut self) -> Option<bool> {
        let mut holds = self.comparison()?;
        while self.tokens.next_if_eq(&"and").is_some() {
            holds &= self.comparison()?;
        }
        Some(holds)
    }

    fn comparison(&mut self) -> Option<bool> {
        if self.tokens.next_if_eq(&"(").is_some() {
            let holds = self.any()?;
            return self.tokens.next_if_eq(&")").and(Some(holds));
        }
        let (left, operator) = (value(self.tokens.next()?, self.values), self.tokens.next()?);
        if operator == "not" {
            self.tokens.next_if_eq(&"in")?;
        }
        let Some((left, right)) = left.zip(value(self.tokens.next()?, self.values)) else { return Some(true) };
        Some(match operator {
            "==" => left.replace('_', "-") == right.replace('_', "-"),
            "!=" => left != right,
            "in" => right.contains(left),
            "not" => !right.contains(left),
            _ => true,
        })
    }
}

fn value<'a>(word: &'a str, values: MarkerValues<'a>) -> Option<&'a str> {
    match word.trim() {
        "sys_platform" | "platform_system" => Some("linux"),
        "os_name" => Some("posix"),
        "platform_machine" => Some(values.cpu),
        "extra" => values.extra,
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
