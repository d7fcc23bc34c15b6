//! Finds the options of a compiler's command line that cudaup may have to adapt.

use std::ffi::OsString;
use std::ops::Range;

use super::arch::Arch;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagKind {
    Architecture,
    Code,
    Gencode,
    HostCompiler,
    Standard,
    OptionsFile,
    /// Its value is for another program.
    Passed,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Flag {
    pub kind: FlagKind,
    pub value: String,
    /// The one or two arguments that it takes up.
    pub words: Range<usize>,
}

/// One kind of code that nvcc makes.
#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    pub arch: Arch,
    pub is_ptx: bool,
}

pub fn flags(arguments: &[OsString]) -> Vec<Flag> {
    let (mut flags, mut words) = (Vec::new(), arguments.iter().map(|word| word.to_string_lossy()).enumerate());
    while let Some((at, word)) = words.next() {
        let (name, attached) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
        let kind = match name {
            "-arch" | "--gpu-architecture" => FlagKind::Architecture,
            "-code" | "--gpu-code" => FlagKind::Code,
            "-gencode" | "--generate-code" => FlagKind::Gencode,
            "-ccbin" | "--compiler-bindir" => FlagKind::HostCompiler,
            "-std" | "--std" => FlagKind::Standard,
            "-optf" | "--options-file" => FlagKind::OptionsFile,
            "-Xcompiler" | "--compiler-options" | "-Xptxas" | "--ptxas-options" | "-Xlinker" | "-Xnvlink" | "-o" => {
                FlagKind::Passed
            }
            _ => continue,
        };
        let value = attached.map(str::to_owned).or_else(|| words.next().map(|(_, value)| value.into_owned()));
        flags.extend(value.map(|value| Flag { kind, value, words: at..at + 1 + usize::from(attached.is_none()) }));
    }
    flags
}

/// Whether one of these options is given, with one hyphen or two.
pub fn has_option(arguments: &[OsString], names: &[&str]) -> bool {
    let mut options = arguments.iter().filter_map(|word| word.to_str()).filter(|word| word.starts_with('-'));
    options.any(|option| names.contains(&option.trim_start_matches('-')))
}

impl Flag {
    pub fn names_gpus(&self) -> bool {
        matches!(self.kind, FlagKind::Architecture | FlagKind::Code | FlagKind::Gencode)
    }

    /// Its words such as `sm_80` and `compute_80`. A build whose question about the GPU failed leaves a bare `sm_`.
    fn gpu_words(&self) -> impl Iterator<Item = &str> {
        let words = self.value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.filter(|word| word.starts_with("sm_") || word.starts_with("compute_") || word.starts_with("lto_"))
    }

    /// `None` for a name without a number.
    pub fn architectures(&self) -> impl Iterator<Item = Option<Arch>> {
        self.gpu_words().map(|word| {
            let number = word.split_once('_')?.1;
            // Arch starts with Fermi.
            let of_tesla = ["10", "11", "12", "13"].contains(&number).then_some("20");
            Arch::parse(of_tesla.unwrap_or(number))
        })
    }

    pub fn outputs(&self) -> Vec<Output> {
        let made = self.gpu_words().zip(self.architectures()).skip(usize::from(self.kind == FlagKind::Gencode));
        // `-arch=sm_80` brings PTX too.
        made.filter_map(|(word, arch)| {
            Some(Output { arch: arch?, is_ptx: word.starts_with("compute_") || self.kind == FlagKind::Architecture })
        })
        .collect()
    }

    /// `14` for `c++14` and `gnu++14`.
    pub fn year(&self) -> Option<u32> {
        match self.value.split_once("++")?.1 {
            "98" | "03" => Some(3),
            "0x" => Some(11),
            "1y" => Some(14),
            "1z" => Some(17),
            year => year.parse().ok(),
        }
    }
}
