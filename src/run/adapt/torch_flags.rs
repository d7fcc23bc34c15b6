//! Flags for an extension that was written for an earlier PyTorch.

use std::ffi::OsString;
use std::path::Path;

use super::rules::Rules;
use crate::event::Adaptation;

const SOURCES: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];
const HEADERS: [&str; 3] = ["h", "hpp", "cuh"];

pub fn adapt(rules: &Rules, arguments: &mut Vec<OsString>) -> Vec<Adaptation> {
    let mut adaptations = make_includes_absolute(arguments);
    if rules.lacks_at_check {
        arguments.push("-DAT_CHECK=TORCH_CHECK".into());
        adaptations.push(Adaptation::AtCheckDefined);
    }
    adaptations
}

/// Before torch 1.5, the compiler started beside `setup.py`. Under ninja it gets its source by an absolute path.
fn make_includes_absolute(arguments: &mut [OsString]) -> Vec<Adaptation> {
    let source = arguments.iter().map(Path::new).find(|path| path.is_absolute() && ends_in(path, &SOURCES));
    let mut above = source.into_iter().flat_map(Path::ancestors);
    let Some(top) = above.find(|folder| folder.join("setup.py").is_file()).map(Path::to_owned) else {
        return Vec::new();
    };
    let mut adaptations = Vec::new();
    for word in arguments {
        let Some(folder) = word.to_str().and_then(|word| word.strip_prefix("-I")).map(str::to_owned) else { continue };
        // ninja's own folder mirrors those of the sources, for the objects.
        let is_for_top = !folder.is_empty() && Path::new(&folder).is_relative() && top.join(&folder).is_dir();
        if is_for_top && !has_headers(Path::new(&folder)) {
            *word = OsString::from_iter(["-I".as_ref(), top.join(&folder).as_os_str()]);
            adaptations.push(Adaptation::IncludeMadeAbsolute { folder });
        }
    }
    adaptations
}

fn has_headers(folder: &Path) -> bool {
    walkdir::WalkDir::new(folder).max_depth(3).into_iter().flatten().any(|entry| ends_in(entry.path(), &HEADERS))
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
}
