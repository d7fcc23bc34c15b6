//! The layers of `docs/architecture.md`.

use std::path::{Path, PathBuf};

use cudaup::util::files;

use crate::support::*;

/// The folders of `src/` by layer, the top one first, as the table on that page has them.
fn layers() -> Vec<Vec<String>> {
    let page = std::fs::read_to_string(Path::new(REPOSITORY).join("docs/architecture.md")).unwrap();
    let first_cells = page.lines().filter(|line| line.starts_with("| `")).filter_map(|line| line.split('|').nth(1));
    let folders =
        |cell: &str| cell.split('`').filter_map(|word| word.strip_suffix('/')).map(String::from).collect::<Vec<_>>();
    first_cells.map(folders).filter(|layer| !layer.is_empty()).collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    files::children(folder)
        .into_iter()
        .flat_map(|child| if child.is_dir() { sources(&child) } else { vec![child] })
        .collect()
}

/// The names that follow `start` in paths, a group in braces included.
fn named_after(start: &str, code: &str) -> Vec<String> {
    let word =
        |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>();
    let names = |rest: &str| match rest.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').map(word).collect(),
        None => vec![word(rest)],
    };
    code.split(start).skip(1).flat_map(names).collect()
}

#[test]
fn no_module_imports_upwards() {
    let (layers, src) = (layers(), Path::new(REPOSITORY).join("src"));
    let level = |name: &str| layers.iter().position(|layer| layer.iter().any(|folder| folder == name));
    let mut imports = 0;
    for entry in files::children(&src).into_iter().filter(|entry| !["lib.rs", "main.rs"].contains(&files::name(entry)))
    {
        let own = level(files::name(&entry)).unwrap_or_else(|| panic!("{entry:?} is not in docs/architecture.md"));
        for file in sources(&entry) {
            let code = std::fs::read_to_string(&file).unwrap();
            // These would be a way round the check.
            assert!(
                !code.contains("super::super::") && (file != entry.join("mod.rs") || !code.contains("\nuse super::")),
                "{file:?}"
            );
            for name in named_after("crate::", &code) {
                assert!(level(&name).is_none_or(|other| other >= own), "{file:?} imports {name}, which is above it");
                imports += 1;
            }
        }
    }
    assert!(imports > 500, "{imports}");
}

#[test]
fn no_command_calls_another() {
    let files = files::children(&Path::new(REPOSITORY).join("src/cli"));
    let is_command = |name: &str| {
        !["mod", "arguments", "flags", "narration", "views"].contains(&name)
            && files.iter().any(|file| files::name(file) == format!("{name}.rs"))
    };
    assert!(is_command("install"));
    for file in files.iter().filter(|file| file.is_file() && files::name(file) != "mod.rs") {
        let code = std::fs::read_to_string(file).unwrap();
        for name in [named_after("super::", &code), named_after("cli::", &code)].concat() {
            assert!(!is_command(&name), "{file:?} uses {name}");
        }
    }
}

#[test]
fn only_the_command_line_narrates() {
    let src = Path::new(REPOSITORY).join("src");
    let narrates = |file: &PathBuf| {
        let code = std::fs::read_to_string(file).unwrap();
        ["ui::say!", "ui::warning!", "ui::labelled", "ui::narrate", "eprintln!"].iter().any(|call| code.contains(call))
    };
    let narrators: Vec<PathBuf> = sources(&src).into_iter().filter(narrates).collect();
    assert!(narrators.len() > 10);
    for file in narrators {
        assert!(["cli", "download", "util"].iter().any(|folder| file.starts_with(src.join(folder))), "{file:?}");
    }
}
