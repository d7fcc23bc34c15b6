//! The versions that an error itself asks for.

use crate::model::compat::{self, Capability};
use crate::model::version::Version;

/// A version comes before those that start with a space, and after the others.
const LOWER: [&str; 11] = [
    " and above",
    " or above",
    " or higher",
    " or newer",
    " or later",
    " or greater",
    "at least ",
    ">=",
    "minimum ",
    "requires .target ",
    "higher than ",
];
const UPPER: [&str; 7] = [" or older", " or earlier", " or lower", " and below", "at most ", "up to ", "<="];
const COMPLAINTS: [&str; 6] = ["error", "require", "must", "only", "need", "support"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bound {
    pub subject: Subject,
    pub version: Version,
    pub is_upper: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Cuda,
    Cudnn,
    Driver,
    /// The CUDA that the driver supports.
    DriversCuda,
    Gpu,
}

pub fn words() -> impl Iterator<Item = &'static str> {
    LOWER.into_iter().chain(UPPER)
}

pub fn versions(text: &str) -> impl DoubleEndedIterator<Item = Version> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').filter_map(|word| Version::parse(word.trim_matches('.')))
}

impl Bound {
    /// `words` are those of [`words`] that the line has.
    pub fn in_line(line: &str, words: &str) -> Option<Self> {
        let (line, words) = (line.to_lowercase(), words.to_lowercase());
        let has = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
        let (before, after) =
            line.split_once(&words).filter(|_| has(&COMPLAINTS) && !has(&["requirement already", "warning"]))?;
        let stated = if words.starts_with(' ') { versions(before).next_back() } else { versions(after).next() }?;
        let (series, is_upper) = (Version::new(&[stated.major(), stated.part(1)]), UPPER.contains(&&*words));
        let is_cudas = compat::all_series().iter().any(|known| known.major() == stated.major());
        let (subject, version) = if has(&["driver"]) && (300..1_000).contains(&stated.major()) {
            (Subject::Driver, stated)
        } else if has(&["capability", "sm_", "compute_"]) {
            (Subject::Gpu, Capability::from_number(&stated.to_string()).filter(|gpu| gpu.toolkits().is_some())?.0)
        } else if has(&["cudnn"]) && (7..10).contains(&stated.major()) {
            (Subject::Cudnn, series)
        } else if has(&["cuda", "nvcc"]) && is_cudas && (has(&["driver"]) || !has(&["requirement "])) {
            (if has(&["driver"]) { Subject::DriversCuda } else { Subject::Cuda }, series)
        } else {
            return None;
        };
        (!is_upper || subject == Subject::Cuda).then_some(Self { subject, version, is_upper })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_says_what_it_bounds() {
        let table = [
            ("this is only supported on CUDA 12.3 and above.", Some((Subject::Cuda, "12.3", false))),
            ("error: only CUDA 12.4 or older is supported", Some((Subject::Cuda, "12.4", true))),
            (
                "The minimum required Nvidia driver for nvenc is 550.54.14 or newer",
                Some((Subject::Driver, "550.54.14", false)),
            ),
            (
                "requirement error: unsatisfied condition: cuda>=12.6, please update your driver",
                Some((Subject::DriversCuda, "12.6", false)),
            ),
            ("error   : Feature '.bf16' requires .target sm_80 or higher", Some((Subject::Gpu, "8.0", false))),
            ("only supported on GPUs with compute capability of at least 7.5", Some((Subject::Gpu, "7.5", false))),
            ("attention requires cuDNN >= 9.1.0", Some((Subject::Cudnn, "9.1", false))),
            ("Requirement already satisfied: cuda-python>=12.1", None),
            ("error: needs gcc 11 or newer", None),
        ];
        for (line, expected) in table {
            let found = words().find_map(|words| Bound::in_line(line, words));
            let expected = expected.map(|(subject, version, is_upper)| Bound {
                subject,
                version: Version::parse(version).unwrap(),
                is_upper,
            });
            assert_eq!(found, expected, "{line}");
        }
    }
}
