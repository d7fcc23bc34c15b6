//! pip's requirements files, which include each other.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::PackageSources;
use super::list::List;
use super::reading::{LIMIT, REQUIREMENTS_LIMIT, placed};
use crate::detect::constraint::Constraint;
use crate::util::error::{Result, error};
use crate::util::text;

const MAX_NESTING: usize = 100;
const MAX_FILES: usize = 500;
const MAX_TOTAL: usize = 8 * LIMIT as usize;
/// A file's constraints are copied wherever it is included.
const MAX_COPIES: usize = 200_000;

/// The files that have been read. One that is still being read counts as empty, which ends a cycle.
pub struct Includes<'a> {
    top: &'a Path,
    results: HashMap<(u64, u64), Requirements>,
    bytes: usize,
    copies: usize,
    nesting: usize,
}

#[derive(Clone, Default)]
pub struct Requirements {
    pub constraints: Vec<Constraint>,
    /// pip applies an included file's index to the whole install.
    sources: PackageSources,
}

impl<'a> Includes<'a> {
    pub fn new(top: &'a Path) -> Self {
        Self { top, results: HashMap::new(), bytes: 0, copies: 0, nesting: 0 }
    }

    pub fn read(&mut self, path: &Path) -> Result<Requirements> {
        // The same for every name and link of one file.
        let Ok(file) = path.metadata().map(|file| (file.dev(), file.ino())) else { return Ok(Requirements::default()) };
        if let Some(known) = self.results.get(&file) {
            self.copies += known.constraints.len();
            return Ok(if self.copies > MAX_COPIES { Requirements::default() } else { known.clone() });
        }
        if self.nesting >= MAX_NESTING || self.results.len() >= MAX_FILES || self.bytes > MAX_TOTAL {
            return Err(error!(
                "it is past the limit of {MAX_NESTING} included files in a row, {MAX_FILES} in all, or 8 MB"
            ));
        }
        let text = text::read(path, REQUIREMENTS_LIMIT)?.unwrap_or_default();
        self.bytes += text.len();
        self.results.insert(file, Requirements::default());
        self.nesting += 1;
        let parsed = self.parse(path, &text);
        self.nesting -= 1;
        let parsed = parsed?;
        let requirements = Requirements { constraints: placed(parsed.constraints, self.top, path), ..parsed };
        self.results.insert(file, requirements.clone());
        Ok(requirements)
    }

    fn parse(&mut self, path: &Path, text: &str) -> Result<Requirements> {
        let mut list = List::default();
        for (number, line) in text::joined_lines(text) {
            let line = line.split(" #").next().unwrap_or_default().trim();
            if argument_of(line, ["-r", "--requirement"]).is_some_and(|file| file.contains("://")) {
                // It is not fetched, and may name an index.
                list.sources.take_option("--no-index");
            } else if let Some(file) = argument_of(line, ["-r", "--requirement"]) {
                let included = self.read(&path.with_file_name(file))?;
                list.sources.include(&included.sources);
                list.extend(included.constraints);
            } else if let Some(file) = argument_of(line, ["-c", "--constraint"]) {
                let included = self.read(&path.with_file_name(file))?;
                list.sources.include(&included.sources);
                list.constrain(included.constraints);
            } else if !line.starts_with('#') {
                list.take(line, number);
            }
        }
        Ok(Requirements { sources: list.sources.clone(), constraints: list.conclude() })
    }
}

fn argument_of<'a>(line: &'a str, flags: [&str; 2]) -> Option<&'a str> {
    flags.iter().find_map(|flag| line.strip_prefix(flag)).map(|rest| rest.trim_start_matches([' ', '=']))
}
