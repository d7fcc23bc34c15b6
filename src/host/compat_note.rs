//! The note in which a forward-compatible `libcuda` says what it supports.

use std::path::Path;

use serde_json::{Map, Value};

use super::elf;
use crate::model::driver_library::DriverLibrary;
use crate::model::forward::Support;
use crate::model::version::Version;
use crate::util::files;
use crate::util::text;

const SECTION: &str = ".note.cuda.fwd_compatibility";

/// `None`, which means that it supports nothing, if the note is missing or damaged.
pub fn support(libcuda: &Path, driver: &Version) -> Option<Support> {
    let note = json(libcuda)?;
    let cuda = Version::parse(field(&note, "CUDA version")?.as_str()?)?;
    let brands = numbers(&note, "device").unwrap_or_default();
    Some(Support { driver: driver.clone(), cuda, branches: numbers(&note, "driver")?, brands })
}

pub fn branches(libcuda: &Path) -> Option<Vec<u32>> {
    numbers(&json(libcuda)?, "driver")
}

fn json(libcuda: &Path) -> Option<Map<String, Value>> {
    let note = elf::section(libcuda, SECTION)?;
    // The length in the note's header may be a `{` too.
    let start = memchr::memmem::find(&note, b"{\"").or_else(|| memchr::memrchr(b'{', &note))?;
    serde_json::from_str(&text::decode(note.get(start..=memchr::memrchr(b'}', &note)?)?)).ok()
}

fn field<'a>(note: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    note.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn numbers(note: &Map<String, Value>, key: &str) -> Option<Vec<u32>> {
    field(note, key)?.as_array()?.iter().map(|number| u32::try_from(number.as_u64()?).ok()).collect()
}

/// The libraries that a forward-compatible `libcuda` opens by its own version, and that are not beside it.
pub fn absent_libraries(libcuda: &Path) -> Vec<String> {
    let Some((_, version)) = files::name(libcuda).split_once(".so.").filter(|_| json(libcuda).is_some()) else {
        return Vec::new();
    };
    let texts = elf::section(libcuda, ".rodata").unwrap_or_default();
    let names = DriverLibrary::all().map(|library| format!("{}.so.{version}", library.stem()));
    names
        .filter(|name| {
            !libcuda.with_file_name(name).exists() && memchr::memmem::find(&texts, name.as_bytes()).is_some()
        })
        .collect()
}
