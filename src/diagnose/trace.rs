//! Which file each CUDA library resolves to, by which rule, and which copies it shadows.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::facts::{library_folders, loader_for};
use crate::host::loader::{Found, Loaded, Rule, requesters, tidy};
use crate::model::library::is_cuda_soname;
use crate::selection::Context;
use crate::util::error::{Result, error};
use crate::util::files;

pub struct Trace {
    process: Vec<Loaded>,
    /// For each library, the copies that lose to it, each with where it lies.
    shadowed: Vec<Vec<(PathBuf, String)>>,
    /// Whether each library is CUDA's or leads to one that is.
    shown: Vec<bool>,
}

impl Trace {
    pub fn of(context: &Context, target: &Path, everything: bool) -> Result<Self> {
        let python = context.likely_python();
        let loader = loader_for(&context.vars, python.as_ref());
        let python_folders = python.as_ref().map(library_folders).unwrap_or_default();
        let in_python = |name: &str| {
            python_folders.iter().map(|folder| folder.join(name)).filter(|path| path.is_file()).collect::<Vec<_>>()
        };
        let name = target.to_string_lossy();
        let by_path = |path: PathBuf| Found { path, rule: Rule::Path };
        let root = match name.contains('/') || target.exists() {
            true if loader.elf(target).is_ok_and(|elf| elf.is_program) => Some(by_path(fs_err::canonicalize(target)?)),
            true => Some(by_path(tidy(&files::absolute(target)))).filter(|found| found.path.exists()),
            false => loader.find(&name, &[]).or_else(|| {
                in_python(&name)
                    .into_iter()
                    .next()
                    .or_else(|| context.vars.program(&name)?.canonicalize().ok())
                    .map(by_path)
            }),
        };
        let root = root.ok_or_else(|| {
            error!("{name} is not a file, and the loader would not find it").hint(match is_cuda_soname(&name) {
                true => format!("to see it with the selected toolkit, run `cudaup exec -- cudaup trace {name}`"),
                false => "give a path, or a soname such as libcudart.so.12".into(),
            })
        })?;
        if loader.elf(&root.path).is_err() {
            return Err(error!("{} is not an intact ELF file for this machine", root.path.display())
                .hint("give a program or a shared library"));
        }
        let process = loader.load(root);
        let losers = |loaded: &Loaded| {
            let chain = loaded.parent.map(|parent| requesters(&process, parent)).unwrap_or_default();
            let on_path = loader.candidates(&loaded.name, &chain).map(|found| (found.path, found.rule.to_string()));
            let off_path = in_python(&loaded.name)
                .into_iter()
                .map(|path| (path, "in the Python environment, off the search path".into()));
            let mut losers: Vec<(PathBuf, String)> = Vec::new();
            for (path, place) in on_path.chain(off_path) {
                if !loaded
                    .path()
                    .into_iter()
                    .chain(losers.iter().map(|(path, _)| &**path))
                    .any(|known| files::same_file(known, &path))
                {
                    losers.push((path, place));
                }
            }
            losers
        };
        let mut shown: Vec<bool> = process
            .iter()
            .map(|loaded| everything || loaded.parent.is_none() || is_cuda_soname(&loaded.name))
            .collect();
        for (position, parent) in
            process.iter().enumerate().rev().filter_map(|(position, loaded)| Some((position, loaded.parent?)))
        {
            shown[parent] |= shown[position];
        }
        Ok(Self { shadowed: process.iter().map(losers).collect(), process, shown })
    }

    pub fn tree(&self) -> String {
        let mut text = String::new();
        self.draw(0, "", "", &mut text);
        if self.shown.iter().filter(|shown| **shown).count() == 1 {
            text += "It links no CUDA library; it may still open one at run time. --all shows the others.\n";
        }
        text
    }

    fn draw(&self, position: usize, branch: &str, indent: &str, text: &mut String) {
        let loaded = &self.process[position];
        let outcome = match &loaded.found {
            None => "not found".into(),
            Some(found) if loaded.elf.is_none() => format!("{} (corrupt)", found.path.display()),
            Some(Found { path, rule: Rule::Path }) => path.display().to_string(),
            Some(found) => format!("{} ({})", found.path.display(), found.rule),
        };
        *text += &format!("{branch}{} => {outcome}\n", loaded.name);
        let children: Vec<usize> = (0..self.process.len())
            .filter(|&child| self.process[child].parent == Some(position) && self.shown[child])
            .collect();
        for (path, place) in &self.shadowed[position] {
            let verb = if loaded.found.is_some() { "shadows" } else { "unseen:" };
            *text += &format!(
                "{indent}{} {verb} {} ({place})\n",
                if children.is_empty() { " " } else { "│" },
                path.display()
            );
        }
        for child in &children {
            let (fork, rail) = if Some(child) == children.last() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.draw(*child, &format!("{indent}{fork}"), &format!("{indent}{rail}"), text);
        }
    }

    pub fn as_json(&self) -> Value {
        let library = |(position, loaded): (usize, &Loaded)| {
            json!({
                "name": loaded.name,
                "path": loaded.path().map(Path::to_string_lossy),
                "rule": loaded.found.as_ref().map(|found| found.rule.id()),
                "needed_by": loaded.parent.map(|parent| &self.process[parent].name),
                "shadows": self.shadowed[position].iter().map(|(path, _)| path.to_string_lossy()).collect::<Vec<_>>(),
            })
        };
        json!({"libraries": self.process.iter().enumerate().filter(|(position, _)| self.shown[*position]).map(library).collect::<Vec<_>>()})
    }
}
