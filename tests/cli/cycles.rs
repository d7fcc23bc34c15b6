//! No files of `src/` import each other in a circle. A re-export counts as the file that defines the item.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::*;

type Module = Vec<String>;

#[derive(Default)]
struct Source {
    /// Every path that the file relies on.
    imports: Vec<Module>,
    re_exports: Vec<Module>,
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = sources();
    let imports_of = |(module, source): (&Module, &Source)| {
        let targets = source.imports.iter().filter_map(|path| resolve(&sources, module, path));
        (module.clone(), targets.filter(|target| target != module).collect())
    };
    let mut graph: BTreeMap<Module, BTreeSet<Module>> = sources.iter().map(imports_of).collect();
    assert!(graph.values().flatten().count() > 1_000);
    // A file is in no circle if it imports nothing that is left, or if nothing that is left imports it.
    while let Some(free) = graph
        .iter()
        .find(|(module, imports)| {
            imports.iter().all(|import| !graph.contains_key(import))
                || graph.values().all(|others| !others.contains(*module))
        })
        .map(|(module, _)| module.clone())
    {
        graph.remove(&free);
    }
    assert_eq!(graph.keys().map(|module| module.join("::")).collect::<Vec<_>>(), [""; 0]);
}

fn sources() -> BTreeMap<Module, Source> {
    let top = Path::new(REPOSITORY).join("src");
    let files =
        walkdir::WalkDir::new(&top).min_depth(2).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let read = |file: walkdir::DirEntry| {
        let name =
            file.path().strip_prefix(&top).unwrap().to_str().unwrap().trim_end_matches(".rs").trim_end_matches("/mod");
        (name.split('/').map(String::from).collect(), parse(&std::fs::read_to_string(file.path()).unwrap()))
    };
    files.filter(|file| file.file_name() != "tests.rs").map(read).collect()
}

fn parse(text: &str) -> Source {
    let lines = text.split("#[cfg(test)]").next().unwrap().lines().filter(|line| !line.trim_start().starts_with("//"));
    let (mut source, mut body) = (Source::default(), String::new());
    for statement in lines.collect::<Vec<_>>().join("\n").split(';') {
        match (statement.trim().strip_prefix("use "), statement.trim().strip_prefix("pub use ")) {
            (Some(tree), _) => source.imports.extend(expand(tree)),
            (_, Some(tree)) => source.re_exports.extend(expand(tree)),
            _ => body += &format!("{statement} "),
        }
    }
    let words = body.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    let paths: Vec<Module> =
        words.map(|word| word.trim_end_matches(':').split("::").map(String::from).collect()).collect();
    let used_here = source.re_exports.iter().filter(|export| paths.iter().any(|path| path.first() == export.last()));
    source.imports.extend(used_here.cloned());
    source.imports.extend(paths.into_iter().filter(|path| path.len() > 1));
    source
}

/// rustfmt leaves one level of braces here.
fn expand(tree: &str) -> Vec<Module> {
    let (start, group) = tree.split_once('{').unwrap_or(("", tree));
    assert!(!group.contains('{'), "{tree}");
    let names = group.trim_end_matches('}').split(',').filter_map(|name| name.split_whitespace().next());
    names.map(|name| format!("{start}{name}").split("::").map(String::from).collect()).collect()
}

fn resolve(sources: &BTreeMap<Module, Source>, from: &Module, path: &[String]) -> Option<Module> {
    let full = match &*path[0] {
        "crate" => path[1..].to_vec(),
        "super" => [&from[..from.len() - 1], &path[1..]].concat(),
        _ if sources.contains_key(&[from, &path[..1]].concat()) => [from, path].concat(),
        _ => return None,
    };
    let length = (1..=full.len()).rfind(|length| sources.contains_key(&full[..*length]))?;
    let module = full[..length].to_vec();
    match sources[&module].re_exports.iter().find(|export| export.last() == full.get(length)) {
        Some(export) => resolve(sources, &module, export),
        None => Some(module),
    }
}

#[test]
fn no_check_of_doctor_imports_another() {
    let sources = sources();
    let check_of =
        |module: &Module| (module.len() > 2 && module[..2] == ["diagnose", "checks"]).then(|| module[2].clone());
    let checks: Vec<_> = sources.iter().filter(|(module, _)| check_of(module).is_some()).collect();
    assert!(checks.len() > 10);
    for (module, source) in checks {
        for target in source.imports.iter().filter_map(|path| resolve(&sources, module, path)) {
            assert!(
                check_of(&target).is_none() || check_of(&target) == check_of(module),
                "{module:?} imports {target:?}"
            );
        }
    }
}
