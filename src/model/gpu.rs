//! What a GPU's name, as nvidia-smi prints it, tells about the GPU.

use std::str::FromStr;

use super::arch::Arch;
use super::compat::Capability;
use super::version::Version;
use crate::util::error::{Error, Result, error};
use crate::util::{table, text};

/// NVML's numbers for the brands, as forward-compatibility packages list them.
pub mod brand {
    pub const QUADRO: u32 = 1;
    pub const TESLA: u32 = 2;
    pub const GEFORCE: u32 = 5;
    pub const TITAN: u32 = 6;
    pub const WORKSTATION: u32 = 13;
    pub const DATA_CENTRE: u32 = 14;
}

#[derive(Debug, Clone, PartialEq)]
pub struct Gpu {
    pub name: String,
    pub capability: Option<Capability>,
}

impl Gpu {
    pub fn named(name: &str) -> Self {
        let words = words(name);
        let fits = |patterns: &str| patterns.split(' ').all(|pattern| words.iter().any(|word| matches(pattern, word)));
        let row = table::rows(include_str!("../../data/compat/gpu-names.tsv")).find(|row| fits(row.get("words")));
        let capability = row.and_then(|row| Version::parse(row.get("compute_capability"))).map(Capability);
        Self { name: name.trim().to_owned(), capability }
    }

    /// With the letter, if it was named as `sm_90a`.
    pub fn arch(&self) -> Option<Arch> {
        Arch::parse(&self.name).or(self.capability.clone().map(Arch::from))
    }

    /// `None` for a bare number that cards of several brands share.
    pub fn brand(&self) -> Option<u32> {
        if let Some(Capability(number)) = Capability::from_number(&self.name) {
            return matches!(number.parts(), [6..=9, 0] | [10, _]).then_some(brand::DATA_CENTRE);
        }
        let words = words(&self.name);
        let has = |pattern: &str| words.iter().any(|word| matches(pattern, word));
        let is_workstations = has("ada") || has("pro") || has("a###*");
        Some(match () {
            () if has("titan") => brand::TITAN,
            () if has("quadro") => brand::QUADRO,
            () if has("tesla") => brand::TESLA,
            () if has("geforce") || has("gtx") || has("mx###") || (has("rtx") && !is_workstations) => brand::GEFORCE,
            () if has("rtx") => brand::WORKSTATION,
            () => brand::DATA_CENTRE,
        })
    }
}

/// Takes a name, or a number such as `sm_86`.
impl FromStr for Gpu {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let by_number = Arch::parse(typed).map(|arch| Self { name: arch.to_string(), capability: Some(arch.gpu) });
        Some(by_number.unwrap_or_else(|| Self::named(typed))).filter(|gpu| gpu.capability.is_some()).ok_or_else(|| {
            error!("`{}` is not a GPU that cudaup knows", text::excerpt(typed))
                .hint("give its compute capability, such as sm_86 or 8.6")
        })
    }
}

fn words(name: &str) -> Vec<String> {
    let spaced =
        text::clipped(name, 200).to_lowercase().replace("rtx", " rtx ").replace("gtx", " gtx ").replace("0ti", "0 ti");
    spaced.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect()
}

fn matches(pattern: &str, word: &str) -> bool {
    let start = pattern.trim_end_matches('*');
    let is_alike = |(wanted, found): (char, char)| wanted == found || (wanted == '#' && found.is_ascii_digit());
    let has_its_length = word.len() == start.len() || (word.len() > start.len() && start != pattern);
    has_its_length && start.chars().zip(word.chars()).all(is_alike)
}

#[cfg(test)]
mod tests {
    use super::brand::*;
    use super::*;

    #[test]
    fn names_as_nvidia_smi_prints_them() {
        let cases = [
            ("Tesla V100-SXM2-32GB", "sm_70", TESLA),
            ("NVIDIA A100-SXM4-80GB MIG 3g.40gb", "sm_80", DATA_CENTRE),
            ("NVIDIA A10G", "sm_86", DATA_CENTRE),
            ("NVIDIA H100 80GB HBM3", "sm_90", DATA_CENTRE),
            ("NVIDIA GH200 480GB", "sm_90", DATA_CENTRE),
            ("NVIDIA L40S", "sm_89", DATA_CENTRE),
            ("NVIDIA B200", "sm_100", DATA_CENTRE),
            ("Tesla P100-PCIE-16GB", "sm_60", TESLA),
            ("NVIDIA RTX A1000 6GB Laptop GPU", "sm_86", WORKSTATION),
            ("NVIDIA RTX 4000 SFF Ada Generation", "sm_89", WORKSTATION),
            ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "sm_120", WORKSTATION),
            ("Quadro RTX 5000 with Max-Q Design", "sm_75", QUADRO),
            ("Quadro P1000", "sm_61", QUADRO),
            ("NVIDIA GeForce RTX 4070 Laptop GPU", "sm_89", GEFORCE),
            ("NVIDIA GeForce GTX 1660 SUPER", "sm_75", GEFORCE),
            ("rtx3080ti", "sm_86", GEFORCE),
            ("NVIDIA TITAN X (Pascal)", "sm_61", TITAN),
        ];
        for (name, capability, brand) in cases {
            let gpu: Gpu = name.parse().unwrap();
            assert_eq!(
                (gpu.capability.as_ref().unwrap().to_string(), gpu.brand()),
                (capability.into(), Some(brand)),
                "{name}"
            );
        }
        assert!("Radeon RX 7900".parse::<Gpu>().is_err());
    }
}
