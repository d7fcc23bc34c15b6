//! Gathers all that a project says: its files, its sources and its environment.

use std::path::{Path, PathBuf};

use super::build_facts::BuildFacts;
use super::constraint::FileLine;
use super::constraint::{Constraint, Priority};
use super::metadata::Metadata;
use super::project_files::PackageSources;
use super::tree::{self, Reach, Tree};
use super::usage::{self, Usage};
use super::{installed, project_files};
use crate::project::Project;
use crate::python::PythonEnv;
use crate::selection::Context;
use crate::util::error::Result;
use crate::util::{files, text};

const MAX_NOTES: usize = 5;
const MAX_SOURCE_FILES: usize = 200;

#[derive(Default)]
pub struct Survey {
    /// The folder that is built, and where a pin belongs.
    pub folder: PathBuf,
    pub constraints: Vec<Constraint>,
    pub usage: Usage,
    pub facts: BuildFacts,
    /// An isolated build will fetch its own torch, whatever the project's age.
    pub is_torch_todays: bool,
    /// What was skipped.
    pub notes: Vec<String>,
    /// A sign that some framework decides the matter, although no constraint says which.
    pub doubt: Option<String>,
    /// Whether there is anything to compile, so that `usage` is all that it needs.
    pub has_sources: bool,
    /// Whether something that could have changed the answer was out of reach.
    pub is_incomplete: bool,
    /// The files that may name packages' sources, each below its top folder.
    pub statement_files: Vec<(PathBuf, String)>,
}

impl Survey {
    /// The sources in the working directory alone, or those of the project around it if it has none.
    pub fn of_sources(context: &Context) -> Result<Self> {
        let (mut survey, tree) = Self::with_tree(context)?;
        survey.read_sources(&tree);
        Ok(survey)
    }

    pub fn of_project(context: &Context, python: Option<&PythonEnv>) -> Result<Self> {
        let (mut survey, tree) = Self::with_tree(context)?;
        survey.read_sources(&tree);
        Ok(survey.with_constraints(context, python, tree))
    }

    /// One package, whatever lies around it.
    pub fn of_folder(context: &Context, folder: &Path) -> Self {
        let tree = list(context, folder);
        let mut survey = Self { folder: folder.to_owned(), notes: tree.notes.clone(), ..Self::default() };
        survey.read_sources(&tree);
        survey.read_statements(&tree);
        survey
    }

    /// It reads build files, but no source and none of their parts.
    pub fn without_sources(context: &Context, python: Option<&PythonEnv>) -> Result<Self> {
        let (mut survey, tree) = Self::with_tree(context)?;
        survey.facts = usage::of(&tree.with_only(usage::is_build_file)).facts;
        Ok(survey.with_constraints(context, python, tree))
    }

    fn with_constraints(self, context: &Context, python: Option<&PythonEnv>, mut tree: Tree) -> Self {
        let mut survey = self;
        survey.read_statements(&tree);
        if !survey.constraints.iter().any(is_informative)
            && let Some(top) = enclosing(context, &tree.top)
        {
            tree = list(context, top);
            survey.read_statements(&tree);
        }
        if let Some(python) = python {
            survey.constraints.extend(installed::constraints(python, &survey.constraints));
        }
        if !survey.constraints.iter().any(is_informative)
            && let Some((framework, place)) = usage::imported_framework(&tree)
        {
            survey.doubt = Some(format!("{place} imports {}", framework.name()));
        }
        survey
    }

    /// Adds what a source package requires. Its images and its CI describe its authors' machines.
    pub fn include(&mut self, package: &Self, label: &str, is_built_against: bool) {
        let is_required = |constraint: &&Constraint| {
            constraint.package().is_none()
                && constraint.priority < Priority::Optional
                && (constraint.framework().is_none() || is_built_against)
                && !matches!(constraint.priority, Priority::Image | Priority::Ci)
        };
        self.is_torch_todays |= is_built_against;
        if !package.folder.starts_with(&self.folder) {
            for mut constraint in package.constraints.iter().filter(is_required).cloned() {
                constraint.place.file = format!("{label}/{}", constraint.place.file);
                self.constraints.push(constraint);
            }
        }
        for (fact, place) in &package.facts {
            self.facts
                .entry(fact.clone())
                .or_insert_with(|| FileLine { file: format!("{label}/{}", place.file), line: place.line });
        }
        self.has_sources |= package.has_sources;
    }

    fn with_tree(context: &Context) -> Result<(Self, Tree)> {
        let cwd = context.cwd()?;
        let mut tree = list(context, cwd);
        let is_project =
            |tree: &Tree| tree.files.iter().any(|path| usage::is_built(path) || project_files::is_statement(path));
        if (!is_project(&tree) || cwd.join("CMakeCache.txt").exists())
            && let Some(top) = enclosing(context, cwd)
        {
            tree = list(context, top);
        }
        Ok((Self { folder: tree.top.clone(), notes: tree.notes.clone(), ..Self::default() }, tree))
    }

    fn read_sources(&mut self, tree: &Tree) {
        let usage::Scan { usage, facts, notes } = usage::of(tree);
        self.has_sources = !usage.is_empty() || tree.files.iter().any(|path| usage::is_compiled(path));
        (self.usage, self.facts) = (usage, facts);
        self.notes.extend(notes);
    }

    fn read_statements(&mut self, tree: &Tree) {
        if tree.is_cut_short {
            (self.is_incomplete, self.doubt) = (true, Some("the scan was cut short".into()));
        }
        let statements = project_files::read_all(tree);
        self.constraints = statements.constraints;
        let files = tree.files.iter().filter(|path| project_files::is_statement(path));
        self.statement_files = files.take(MAX_SOURCE_FILES).map(|path| (tree.top.clone(), path.clone())).collect();
        for (file, cause) in statements.skipped {
            if !file.contains('/') {
                self.doubt = Some(format!("{file} cannot be read"));
            }
            self.notes.push(format!("skipped {file}: {cause}"));
        }
    }

    /// Asks the index about the packages that could outrank what is known without it.
    pub fn follow_packages(&mut self, metadata: &Metadata, cwd: &Path, command: &str) {
        let best_exact = self.best_exact_priority();
        if !self.constraints.iter().any(|constraint| could_override(constraint, best_exact)) {
            return;
        }
        self.mark_sources(cwd, command);
        let packages: Vec<&Constraint> =
            self.constraints.iter().filter(|constraint| could_override(constraint, best_exact)).collect();
        let mut followed = metadata.follow(&packages, &self.constraints);
        self.constraints.extend(followed.constraints);
        let best_exact = self.best_exact_priority();
        followed.unknown.retain(|(package, _)| could_override(package, best_exact));
        if let Some((package, cause)) = followed.unknown.first() {
            let others = followed.unknown.len() - 1;
            let others = if others > 0 { format!(", nor what {others} more do") } else { String::new() };
            self.notes.push(format!("cannot tell what {package} brings{others}: {cause}"));
            (self.is_incomplete, self.doubt) = (true, Some(format!("{package} may bring a framework")));
        }
    }

    /// uv takes its settings from any folder above.
    fn mark_sources(&mut self, cwd: &Path, command: &str) {
        let mut sources = PackageSources::default();
        sources.take_command(command);
        self.statement_files.iter().for_each(|(top, path)| sources.take_file(top, path));
        for sources in cwd.ancestors().map(PackageSources::of_folder).chain([sources]) {
            sources.mark(self.constraints.iter_mut().filter(|constraint| !constraint.place.file.is_empty()));
        }
    }

    fn best_exact_priority(&self) -> Priority {
        let exact =
            self.constraints.iter().filter(|constraint| is_informative(constraint) && constraint.claim.is_exact());
        exact.map(|constraint| constraint.priority).fold(Priority::Optional, Priority::min)
    }

    /// The first few notes, and a count of the others.
    pub fn short_notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.notes.iter().take(MAX_NOTES).map(|note| text::clipped(note, 300)).collect();
        notes.extend(
            (self.notes.len() > MAX_NOTES).then(|| format!("and {} more like these", self.notes.len() - MAX_NOTES)),
        );
        notes
    }
}

fn could_override(constraint: &Constraint, priority: Priority) -> bool {
    let is_typed = constraint.place.file.is_empty();
    constraint.package().is_some() && (is_typed || constraint.priority < priority)
}

fn is_informative(constraint: &Constraint) -> bool {
    constraint.package().is_none()
        && constraint.priority < Priority::Example
        && constraint.framework().is_none_or(|requirement| !requirement.cpu_only)
}

/// The home folder and the root hold many projects, and are none themselves.
fn is_no_project(context: &Context, folder: &Path) -> bool {
    folder.parent().is_none() || context.vars.path("HOME").is_some_and(|home| files::same_file(home, folder))
}

fn list(context: &Context, top: &Path) -> Tree {
    let reach = if is_no_project(context, top) { Reach::TopOnly } else { Reach::Everything };
    Tree::list(top, reach, |path| usage::is_source(path) || project_files::is_statement(path))
}

/// The nearest pinned folder or clone above `folder`, unless that is a clone itself.
fn enclosing<'a>(context: &Context, folder: &'a Path) -> Option<&'a Path> {
    let pinned = Project::locate(folder).filter(|pinned| *pinned != folder);
    let nearest = pinned.into_iter().chain(tree::clone_around(folder)).max_by_key(|top| top.as_os_str().len())?;
    (nearest != folder && !is_no_project(context, nearest)).then_some(nearest)
}
