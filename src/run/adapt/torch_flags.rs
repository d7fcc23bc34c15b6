//! Flags for an extension that was written for an earlier PyTorch.

use std::ffi::OsString;
use std::path::Path;

use super::rules::Rules;
use crate::event::Adaptation;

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
    let source = arguments.iter().skip_while(|word| *word != "-c").nth(1).map(Path::new);
    let mut above = source.filter(|source| source.is_absolute()).into_iter().flat_map(Path::ancestors);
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
    let is_header =
        |path: &Path| path.extension().is_some_and(|ending| ["h", "hpp", "cuh"].iter().any(|own| ending == *own));
    walkdir::WalkDir::new(folder).max_depth(3).into_iter().flatten().any(|entry| is_header(entry.path()))
}
