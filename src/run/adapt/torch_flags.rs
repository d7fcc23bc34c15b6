//! Flags for an extension that was written for an earlier PyTorch.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::rules::Rules;
use crate::detect::usage;
use crate::event::Adaptation;
use crate::util::{files, text};

const SOURCES: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];
const MAX_SOURCE: u64 = 4 << 20;

pub fn adapt(rules: &Rules, arguments: &mut Vec<OsString>) -> Vec<Adaptation> {
    let mut adaptations = make_includes_absolute(arguments).unwrap_or_default();
    if rules.lacks_at_check {
        arguments.push("-DAT_CHECK=TORCH_CHECK".into());
        adaptations.push(Adaptation::AtCheckDefined);
    }
    adaptations
}

/// Before torch 1.5, the compiler started beside `setup.py`. Under ninja it gets its source by an absolute path.
fn make_includes_absolute(arguments: &mut [OsString]) -> Option<Vec<Adaptation>> {
    let is_source = |path: &PathBuf| {
        path.is_absolute() && path.extension().is_some_and(|own| SOURCES.iter().any(|ending| own == *ending))
    };
    let source = arguments.iter().map(PathBuf::from).find(is_source)?;
    let top = files::ancestors_with(source.parent()?, "setup.py").next()?;
    let code = text::read_or_empty(&source, MAX_SOURCE);
    let headers: Vec<&str> = usage::included_headers(&code)
        .map(|(_, header)| header)
        .filter(|header| !source.with_file_name(header).exists())
        .collect();

    let mut adaptations = Vec::new();
    for word in arguments {
        let Some(folder) = word.to_str().and_then(|word| word.strip_prefix("-I")).map(str::to_owned) else { continue };
        let is_only_at_top =
            |header: &&str| top.join(&folder).join(header).exists() && !Path::new(&folder).join(header).exists();
        if !folder.is_empty() && headers.iter().any(is_only_at_top) {
            *word = OsString::from_iter(["-I".as_ref(), top.join(&folder).as_os_str()]);
            adaptations.push(Adaptation::IncludeMadeAbsolute { folder });
        }
    }
    Some(adaptations)
}
