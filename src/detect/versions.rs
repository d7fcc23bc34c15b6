//! The versions that a requirement allows: pip's specifiers, with Poetry's and conda's spellings translated.

use std::fmt;

use pep440_rs::{Operator, VersionSpecifier, release_specifiers_to_ranges};
use version_ranges::Ranges;

use crate::model::version::Version;

/// Further clauses are ignored, so that no file costs more than its length.
const MAX_CLAUSES: usize = 32;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Versions(Vec<VersionSpecifier>);

impl Versions {
    /// A clause that cannot be read rules nothing out.
    pub fn parse(text: &str) -> Self {
        let clauses = text.split(',').take(MAX_CLAUSES).flat_map(in_pips_spelling);
        let specifiers = clauses.filter_map(|clause| clause.parse::<VersionSpecifier>().ok());
        Self(specifiers.filter(|specifier| release(specifier).is_some()).collect())
    }

    /// Just this version, or all that start with it.
    pub fn exactly(version: &Version) -> Self {
        Self::parse(&format!("=={version}"))
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.admits(version, version)
    }

    /// Here `2.4` is 2.4.0, and not all of its patches.
    pub fn contains_release(&self, release: &Version) -> bool {
        self.contains(&Version::new(&[0, 1, 2].map(|part| release.part(part))))
            || self.pinned().as_ref() == Some(release)
    }

    /// Whether it allows any version after all those that start with `series`.
    pub fn reaches_past(&self, series: &Version) -> bool {
        !self.ranges().is_disjoint(&Ranges::higher_than(as_pep440(&next(series, series.parts().len()))))
    }

    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    /// The version if just one, or one series, is asked for.
    pub fn pinned(&self) -> Option<Version> {
        self.first_with(&[Operator::Equal, Operator::EqualStar])
    }

    pub fn lowest(&self) -> Option<Version> {
        self.first_with(&[Operator::GreaterThanEqual, Operator::TildeEqual, Operator::Equal, Operator::EqualStar])
    }

    /// Whether some version from `first` to `last` fits. A short `last`, such as `2.4`, stands for all its patches.
    pub fn admits(&self, first: &Version, last: &Version) -> bool {
        let up_to_last = match last.parts().len() {
            ..3 => Ranges::strictly_lower_than(as_pep440(&next(last, last.parts().len()))),
            _ => Ranges::lower_than(as_pep440(last)),
        };
        !self.ranges().is_disjoint(&up_to_last.intersection(&Ranges::higher_than(as_pep440(first))))
    }

    /// `None` if no version meets both.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let mut both = self.clone();
        both.0.extend(other.0.iter().filter(|specifier| !self.0.contains(specifier)).cloned());
        both.0.truncate(MAX_CLAUSES);
        (!both.ranges().is_empty()).then_some(both)
    }

    fn first_with(&self, operators: &[Operator]) -> Option<Version> {
        self.0.iter().find(|specifier| operators.contains(specifier.operator())).and_then(release)
    }

    /// People write `==2.4` for the series, and the table has series.
    fn ranges(&self) -> Ranges<pep440_rs::Version> {
        let widened = |specifier: &VersionSpecifier| match (specifier.operator(), specifier.version().release().len()) {
            (Operator::Equal, ..3) => VersionSpecifier::equals_star_version(specifier.version().only_release()),
            _ => specifier.clone(),
        };
        release_specifiers_to_ranges(self.0.iter().map(widened).collect())
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
    }
}

/// Poetry's `^` and `~` become two clauses. conda's `=` becomes `==`, without the build that may follow.
fn in_pips_spelling(clause: &str) -> Vec<String> {
    let (operator, rest) = clause.split_at(clause.find(|c: char| !"<>=!~^ ".contains(c)).unwrap_or(clause.len()));
    let word = rest.split(['=', '+', ' ']).next().unwrap_or_default();
    let Some(version) = Version::leading(word) else { return Vec::new() };
    let is_series = word.ends_with(['*', 'x']);
    let range = |kept_parts| vec![format!(">={version}"), format!("<{}", next(&version, kept_parts))];
    match operator.trim() {
        "^" if version.major() > 0 => range(1),
        "^" | "~" => range(2),
        "" | "=" | "==" | "===" => vec![format!("=={version}")],
        "!=" if is_series => vec![format!("!={version}.*")],
        operator if is_series => vec![format!("{operator}{version}")],
        operator => vec![format!("{operator}{word}")],
    }
}

/// The first version that differs within the first `kept_parts` parts.
fn next(version: &Version, kept_parts: usize) -> Version {
    let mut parts: Vec<u32> = version.parts().iter().copied().take(kept_parts).collect();
    if let Some(last) = parts.last_mut() {
        *last = last.saturating_add(1);
    }
    Version::new(&parts)
}

fn as_pep440(version: &Version) -> pep440_rs::Version {
    pep440_rs::Version::new(version.parts().iter().copied().map(u64::from))
}

fn release(specifier: &VersionSpecifier) -> Option<Version> {
    let parts: Option<Vec<u32>> = specifier.version().release().iter().map(|part| u32::try_from(*part).ok()).collect();
    Some(Version::new(&parts?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_spelling_admits_what_that_tool_would() {
        let cases = [
            ("==2.4", "2.4.1", true),
            ("==2.4.1+cu121", "2.4", true),
            ("=2.4=py3.11_cuda12.1", "2.5", false),
            (">=2.1,<2.3", "2.3", false),
            (">2.4.1", "2.4.1", false),
            (">2.4.1", "2.4", true),
            ("!=2.4.*", "2.4", false),
            ("~=1.12.0", "1.13", false),
            ("~=1.12", "1.13", true),
            ("^2.1", "2.9", true),
            ("^0.4.1", "0.5", false),
            ("~2.14.0", "2.15", false),
            (">=2.5.0rc1", "2.5", true),
            ("nonsense", "2.4", true),
        ];
        for (text, release, expected) in cases {
            let release = Version::parse(release).unwrap();
            assert_eq!(Versions::parse(text).admits(&release, &release), expected, "{text} and {release}");
        }
    }
}
