//! What nvcc compiles for: a compute capability, with the letter that ties the code to one GPU or one family.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::compat::Capability;
use super::version::Version;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Arch {
    pub gpu: Capability,
    pub suffix: Option<char>,
}

impl Arch {
    /// `sm_90a`, `compute_86`, `9.0a+PTX` or `90a-real`.
    pub fn parse(word: &str) -> Option<Self> {
        let word = word.trim().to_lowercase();
        let name = word.split(['+', '-']).next()?;
        let suffix = name.chars().next_back().filter(|letter| matches!(letter, 'a' | 'f'));
        let number = &name[..name.len() - usize::from(suffix.is_some())];
        if !number.ends_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        Some(Self { gpu: Capability::from_number(number)?, suffix })
    }

    pub fn pascal() -> Self {
        Capability(Version::new(&[6, 0])).into()
    }

    /// Those in a variable such as `TORCH_CUDA_ARCH_LIST`.
    pub fn in_list(list: &str) -> Vec<Self> {
        list.split([';', ' ', ',']).filter_map(Self::parse).collect()
    }

    /// `90a`
    pub fn packed(&self) -> String {
        self.dotted().replace('.', "")
    }

    /// `9.0a`
    pub fn dotted(&self) -> String {
        format!("{}{}", self.gpu.0, String::from_iter(self.suffix))
    }

    pub fn first_toolkit(&self) -> Option<Version> {
        let with_suffix = self.suffix.map(|letter| Version::new(if letter == 'a' { &[12, 0] } else { &[12, 9] }));
        self.gpu.toolkits().map(|(first, _)| first).max(with_suffix)
    }

    pub fn compiles_with(&self, cuda: &Version) -> bool {
        self.gpu.compiles_with(cuda) && self.first_toolkit().is_none_or(|first| first <= cuda.series())
    }

    /// From Volta on, the threads of a warp need not run in step.
    pub fn is_before_volta(&self) -> bool {
        self.gpu.0.major() < 7
    }

    /// The virtual architecture whose machine code for this GPU keeps Pascal's scheduling of threads.
    pub fn warp_synchronous_source(&self, cuda: &Version) -> Option<Self> {
        let applies = !self.is_before_volta() && self.suffix.is_none() && Self::pascal().compiles_with(cuda);
        applies.then(Self::pascal)
    }

    /// Whether code for it runs on a GPU. The driver compiles PTX for later generations too.
    pub fn runs_on(&self, gpu: &Capability, is_ptx: bool) -> bool {
        let is_same_generation = self.gpu.0.major() == gpu.0.major();
        match self.suffix {
            Some('a') => self.gpu == *gpu,
            Some(_) => self.gpu <= *gpu && is_same_generation,
            None => self.gpu <= *gpu && (is_ptx || is_same_generation),
        }
    }
}

impl From<Capability> for Arch {
    fn from(gpu: Capability) -> Self {
        Self { gpu, suffix: None }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.packed())
    }
}
