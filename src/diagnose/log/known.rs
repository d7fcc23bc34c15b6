//! The errors and the stages that the tables describe.

use crate::diagnose::Id;
use crate::model::status::Status;
use crate::util::table::{self, Row};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KnownError(Row<'static>);

/// Where a failure happened: configure, compile, link, load or initialise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stage(Row<'static>);

/// Words by which a log shows that some faults were not present.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Disproof(Row<'static>);

impl Disproof {
    pub fn all() -> impl Iterator<Item = Self> {
        table::rows(include_str!("../../../data/disproofs.tsv")).map(Self)
    }

    pub fn signs(self) -> impl Iterator<Item = &'static str> {
        between_bars(self.0.get("signs"))
    }

    pub fn rules_out(self, id: Id) -> bool {
        ids(self.0.get("findings")).any(|listed| listed == id)
    }
}

fn between_bars(cell: &'static str) -> impl Iterator<Item = &'static str> {
    cell.split(" | ").filter(|words| !words.is_empty())
}

impl KnownError {
    pub fn all() -> impl Iterator<Item = Self> {
        table::rows(include_str!("../../../data/errors.tsv")).map(Self)
    }

    pub fn of_status(status: Status) -> Option<Self> {
        Self::all().find(|error| error.has(status))
    }

    fn has(self, status: Status) -> bool {
        self.0.get("status").split(' ').any(|key| key == status.key())
    }

    pub fn statuses(self) -> impl Iterator<Item = Status> {
        Status::all().filter(move |status| self.has(*status))
    }

    pub fn wordings(self) -> impl Iterator<Item = &'static str> {
        between_bars(self.0.get("message")).chain(between_bars(self.0.get("also")))
    }

    pub fn causes(self) -> impl Iterator<Item = Id> {
        ids(self.0.get("causes"))
    }

    pub fn meaning(self) -> &'static str {
        self.0.get("meaning")
    }

    pub fn remedy(self) -> &'static str {
        self.0.get("remedy")
    }
}

impl Stage {
    pub fn all() -> impl Iterator<Item = Self> {
        table::rows(include_str!("../../../data/stages.tsv")).map(Self)
    }

    pub fn name(self) -> &'static str {
        self.0.get("stage")
    }

    pub fn signs(self) -> impl Iterator<Item = &'static str> {
        between_bars(self.0.get("signs"))
    }

    pub fn findings(self) -> impl Iterator<Item = Id> {
        ids(self.0.get("findings"))
    }
}

fn ids(cell: &'static str) -> impl Iterator<Item = Id> {
    cell.split(' ').flat_map(str::parse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_name_only_findings_that_exist() {
        let causes = KnownError::all().map(|error| error.0.get("causes"));
        for cell in causes.chain(Stage::all().map(|stage| stage.0.get("findings"))) {
            assert_eq!(ids(cell).count(), cell.split_whitespace().count(), "{cell}");
        }
    }
}
