//! The CUDA that a name states, as in `+cu121`, `cupy-cuda12x`, `cuda-12.1.0` or conda's `cuda12.1_cudnn9`.

use super::version::Version;

/// Whether a number can be a version of CUDA, and not a date or the version of something else.
pub fn is_plausible(version: &Version) -> bool {
    (8..18).contains(&version.major()) && version.part(1) < 10
}

/// The number that `text` starts with: `12`, `12.4`, or `124` for 12.4.
pub fn leading(text: &str) -> Option<Version> {
    let number = Version::leading(text)?;
    let number = match *number.parts() {
        [packed @ (80..)] => Version::new(&[packed / 10, packed % 10]),
        _ => number,
    };
    is_plausible(&number).then_some(number)
}

/// The first number that follows the word `cu` or `cuda`.
pub fn in_name(name: &str) -> Option<Version> {
    let starts_word = |at: &usize| !name[..*at].ends_with(|c: char| c.is_ascii_alphabetic());
    name.match_indices("cu").map(|(at, _)| at).filter(starts_word).find_map(|at| {
        let rest = &name[at + "cu".len()..];
        leading(rest.strip_prefix("da").map_or(rest, |rest| rest.trim_start_matches(['-', '_'])))
    })
}

/// A name that is nothing but a version: pip's `cu124`, or apt's `cuda-12-4` and `cuda-toolkit-12-4`.
pub fn spelled(name: &str) -> Option<Version> {
    let number = match name.strip_prefix("cuda-") {
        Some(rest) => rest.trim_start_matches("toolkit-").replace('-', "."),
        None => name.strip_prefix("cu")?.to_owned(),
    };
    Version::parse(&number).and(leading(&number)).filter(|version| version.parts().len() <= 3)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_in_names() {
        let cases = [
            ("2.4.0+cu121", "12.1"),
            ("cupy-cuda12x", "12"),
            ("cupy-cuda92", "9.2"),
            ("py3.7_cuda11.6_cudnn8.3", "11.6"),
            ("cuda120py311", "12.0"),
            ("2.7+cu12torch2.4", "12"),
            ("/whl/cu118", "11.8"),
            ("cuda-12.1.0-devel", "12.1.0"),
            ("cudnn8", ""),
            ("barracuda12", ""),
            ("cuda-2024", ""),
            ("cu", ""),
        ];
        for (name, cuda) in cases {
            assert_eq!(super::in_name(name).map(String::from).unwrap_or_default(), cuda, "{name}");
        }
    }
}
