//! The names that a major release of CUDA removed or added. The table is made from the real headers.

use super::version::Version;
use crate::util::table::{self, Row};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Api(Row<'static>);

impl Api {
    pub fn all() -> impl Iterator<Item = Self> {
        table::rows(include_str!("../../data/compat/api.tsv")).map(Self)
    }

    /// As it stands in a source: `cudaBindTexture`, `texture<` or `.clockRate`.
    pub fn spelling(self) -> &'static str {
        self.0.get("name")
    }

    pub fn name(self) -> &'static str {
        self.spelling().trim_matches(['.', '<'])
    }

    pub fn first(self) -> Option<Version> {
        Version::parse(self.0.get("first"))
    }

    pub fn last(self) -> Option<Version> {
        Version::parse(self.0.get("last"))
    }

    pub fn is_in(self, cuda: &Version) -> bool {
        self.first().is_none_or(|first| first <= cuda.series()) && self.last().is_none_or(|last| cuda.series() <= last)
    }
}
