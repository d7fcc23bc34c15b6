//! The libraries of the driver. Each is a row of `data/driver-libraries.tsv`.

use std::sync::LazyLock;

use crate::util::table::{self, Row};

static ALL: LazyLock<Vec<Row<'static>>> =
    LazyLock::new(|| table::rows(include_str!("../../data/driver-libraries.tsv")).collect());

#[derive(Clone, Copy)]
pub struct DriverLibrary(Row<'static>);

impl DriverLibrary {
    pub fn all() -> impl Iterator<Item = Self> {
        ALL.iter().copied().map(Self)
    }

    /// By a file's name, with any version or none.
    pub fn of(name: &str) -> Option<Self> {
        let (stem, _) = name.split_once(".so")?;
        Self::all().find(|library| library.stem() == stem)
    }

    pub fn stem(self) -> &'static str {
        self.0.get("stem")
    }

    /// The word of `NVIDIA_DRIVER_CAPABILITIES` that brings it into a container.
    pub fn capability(self) -> &'static str {
        self.0.get("capability")
    }

    /// Its package in `ubuntu` or `debian`, with `N` for the driver's branch.
    pub fn package(self, distribution: &str) -> Option<&'static str> {
        ["ubuntu", "debian"].contains(&distribution).then(|| self.0.get(distribution)).filter(|name| !name.is_empty())
    }
}
