//! What an installed PyTorch accepts of an extension's build, by its own files.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::PythonEnv;
use super::tokens::{self, Token};
use crate::model::arch::Arch;
use crate::model::version::Version;
use crate::util::text;

pub struct Torch {
    folder: PathBuf,
    /// The source of `torch.utils.cpp_extension`.
    builder: String,
}

impl Torch {
    pub fn of(python: &PythonEnv) -> Option<Self> {
        let folder = python.sites.iter().map(|site| site.join("torch")).find(|torch| torch.is_dir())?;
        Some(Self { builder: text::read_or_empty(&folder.join("utils/cpp_extension.py"), 1 << 20), folder })
    }

    fn header(&self, name: &str) -> String {
        text::read_or_empty(&self.folder.join("include").join(name), 1 << 20)
    }

    /// What `TORCH_CUDA_ARCH_LIST` may hold. Empty if the file does not tell.
    pub fn architectures(&self) -> Vec<Arch> {
        let list = self.builder.split_once("supported_arches =").map_or("", |(_, list)| list);
        let statement = tokens::tokens(list).take_while(|(_, token)| *token != Token::End);
        statement
            .filter_map(|(_, token)| if let Token::Text(name) = token { Arch::parse(name) } else { None })
            .collect()
    }

    /// The C++ standard that it compiles extensions with.
    fn standard(&self) -> Option<u32> {
        self.builder.split("-std=c++").skip(1).filter_map(Version::leading).map(|year| year.major()).max()
    }

    /// The oldest C++ standard that its headers take. Some state an older one than they can do with.
    pub fn oldest_standard(&self) -> Option<u32> {
        let stated = self.header("ATen/ATen.h").split_once("#error C++").and_then(|(_, rest)| Version::leading(rest));
        stated.map(|year| year.major()).max(self.standard())
    }

    pub fn has_at_check(&self) -> bool {
        self.header("c10/util/Exception.h").contains("define AT_CHECK")
    }

    /// The majors of gcc that it takes with this toolkit.
    pub fn gcc_range(&self, cuda: &Version) -> RangeInclusive<u32> {
        let in_header =
            self.header("c10/util/C++17.h").split_once("__GNUC__ < ").and_then(|(_, rest)| Version::leading(rest));
        let for_standard = match self.standard() {
            Some(20..) => 10,
            Some(17..) => 7,
            _ => 0,
        };
        let bounds = self.gcc_bounds(cuda);
        let in_table = if let [oldest, _] = &bounds[..] { oldest.major() } else { 0 };
        // A series of gcc ends with its minor 5, so a lower bound admits only some of it.
        let newest = bounds.last().map_or(u32::MAX, |bound| bound.major().saturating_sub(u32::from(bound.part(1) < 5)));
        in_header.map_or(0, |gcc| gcc.major()).max(for_standard).max(in_table)..=newest
    }

    /// The tuples in a line such as `'11.7': ((6, 0, 0), (12, 0)),`.
    fn gcc_bounds(&self, cuda: &Version) -> Vec<Version> {
        let table = self
            .builder
            .split_once("\nCUDA_GCC_VERSIONS")
            .and_then(|(_, rest)| rest.split_once('}'))
            .map_or("", |(table, _)| table);
        let row = table
            .lines()
            .find_map(|line| line.trim_start().strip_prefix(&format!("'{}':", cuda.series())))
            .unwrap_or_default();
        row.split('(').filter_map(|tuple| Version::parse(&tuple.split_once(')')?.0.replace(", ", "."))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_on_gcc() {
        let cases = [
            ("(MINIMUM_GCC_VERSION, (10, 0, 0))", 14, 0..=9),
            ("(MINIMUM_GCC_VERSION, (10, 2, 1))", 14, 0..=9),
            ("((6, 0, 0), (11, 5, 0))", 14, 6..=11),
            ("((6, 0, 0), (12, 0))", 17, 7..=11),
            ("((6, 0, 0), (16, 0))", 20, 10..=15),
        ];
        for (row, standard, range) in cases {
            let builder = format!("\nCUDA_GCC_VERSIONS = {{\n    '11.7': {row},\n}}\nflags = ['-std=c++{standard}']");
            assert_eq!(
                Torch { folder: "/absent".into(), builder }.gcc_range(&Version::new(&[11, 7, 1])),
                range,
                "{row}"
            );
        }
    }
}
