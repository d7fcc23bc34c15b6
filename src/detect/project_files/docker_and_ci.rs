//! Files that say how to set a machine up: Dockerfiles, other descriptions of containers, and CI.
//!
//! They are read line by line, because most are templates that no parser for their format would take.

use std::collections::HashMap;

use super::images;
use super::list::List;
use crate::detect::constraint::{Claim, Constraint, Priority};
use crate::model::cuda_number;
use crate::model::version::Version;
use crate::util::error::Result;
use crate::util::text;

const MAX_VALUE: usize = 300;
const MAX_CONSTRAINTS: usize = 200;

pub fn of_dockerfile(text: &str) -> Result<Vec<Constraint>> {
    let (mut variables, mut constraints, mut by_name) = (Variables::default(), Vec::new(), Vec::new());
    for (number, line) in text::joined_lines(text) {
        let (instruction, rest) = line.trim().split_once(char::is_whitespace).unwrap_or_default();
        let rest = variables.expand(rest);
        match &*instruction.to_uppercase() {
            "ARG" | "ENV" => {
                for (name, value) in rest.split_whitespace().filter_map(|pair| pair.split_once('=')) {
                    variables.define(name, value);
                    by_name.extend(under_key(name, value, number));
                }
            }
            "FROM" => constraints.extend(images_in(&rest, number)),
            "RUN" => constraints.extend(installed_by(&rest, number)),
            _ => {}
        }
        constraints.truncate(MAX_CONSTRAINTS);
    }
    Ok(with_priority(if constraints.is_empty() { by_name } else { constraints }, Priority::Image))
}

/// Compose, dev containers, Apptainer and the like.
pub fn of_container(text: &str) -> Result<Vec<Constraint>> {
    Ok(with_priority(of_keys_and_commands(text), Priority::Image))
}

pub fn of_ci(text: &str) -> Result<Vec<Constraint>> {
    Ok(with_priority(of_keys_and_commands(text), Priority::Ci))
}

fn with_priority(constraints: Vec<Constraint>, priority: Priority) -> Vec<Constraint> {
    constraints.into_iter().take(MAX_CONSTRAINTS).map(|constraint| constraint.with_priority(priority)).collect()
}

fn of_keys_and_commands(text: &str) -> Vec<Constraint> {
    let (mut variables, mut constraints, mut key) = (Variables::default(), Vec::new(), String::new());
    for (number, line) in text::joined_lines(text).filter(|(_, line)| !line.trim_start().starts_with(['#', '/'])) {
        let line = variables.expand(line.split(" #").next().unwrap_or_default());
        let item = line.trim().trim_start_matches(['-', '{', ' ']);
        // An item of a list belongs to the key above it.
        let value = match item.split_once([':', '=']) {
            Some((name, value)) => {
                key = text::excerpt(name.trim().trim_matches(['"', '\'']));
                variables.define(&key, value);
                value
            }
            None if line.trim_start().starts_with('-') => item,
            None => "",
        };
        constraints.extend(under_key(&key, value, number));
        constraints.extend(images_in(&line, number));
        constraints.extend(installed_by(&line, number));
        constraints.truncate(MAX_CONSTRAINTS);
    }
    constraints
}

/// The versions that a key such as `cuda-version` is given.
fn under_key(key: &str, value: &str, line: usize) -> Vec<Constraint> {
    let key = key.to_lowercase().replace(['-', '_'], "");
    let endings = ["cuda", "cudaversion", "cudaversions", "cudaver", "cudatoolkit", "cuversion"];
    if !endings.iter().any(|ending| key.ends_with(ending)) {
        return Vec::new();
    }
    let version = |word: &str| cuda_number::leading(word).or_else(|| cuda_number::in_name(word));
    let words = value.split([' ', ',', '[', ']', '"', '\'']);
    words.filter_map(version).take(MAX_CONSTRAINTS).map(|cuda| Constraint::cuda(&cuda, line)).collect()
}

fn images_in(text: &str, line: usize) -> Vec<Constraint> {
    let words = text.split([' ', '"', '\'', '=', ',']).filter(|word| word.len() <= MAX_VALUE);
    words
        .filter_map(|word| images::claim_of(word.trim_start_matches("docker://")))
        .map(|claim| Constraint::new(claim, line))
        .collect()
}

/// The exact frameworks and toolkits that a line of shell code installs with pip, conda or apt.
pub fn installed_by(code: &str, line: usize) -> Vec<Constraint> {
    let mut constraints = Vec::new();
    for command in code.split(['&', ';', '|']) {
        let Some((_, arguments)) =
            [" install ", " create ", "uv add "].iter().find_map(|verb| command.split_once(verb))
        else {
            continue;
        };
        let mut list = List::default();
        for word in arguments.split_whitespace().map(|word| word.trim_matches(['"', '\'', '`'])) {
            if word.contains("://") && !word.contains(".whl") {
                list.take_index(word);
            } else if let Some(cuda) = in_debian_name(word) {
                list.extend([Constraint::cuda(&cuda, line)]);
            } else if !word.contains('$') {
                list.take(word, line);
            }
        }
        let is_informative = |constraint: &Constraint| match &constraint.claim {
            Claim::Framework(requirement) => {
                !requirement.cpu_only && (constraint.claim.is_exact() || requirement.cuda.is_some())
            }
            Claim::Cuda(_) => constraint.claim.is_exact(),
            Claim::Package(_) => false,
        };
        constraints.extend(list.conclude().into_iter().filter(is_informative));
    }
    constraints
}

/// `12.4` for `cuda-toolkit-12-4`.
fn in_debian_name(package: &str) -> Option<Version> {
    let mut words = package.strip_prefix("cuda-")?.rsplit('-');
    let (minor, major) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    Some(Version::new(&[major, minor])).filter(cuda_number::is_plausible)
}

#[derive(Default)]
struct Variables(HashMap<String, String>);

impl Variables {
    fn define(&mut self, name: &str, value: &str) {
        let value = value.trim().trim_matches(['"', '\'', ',']);
        if !value.is_empty() && value.len() <= MAX_VALUE && !value.starts_with('[') {
            self.0.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Fills in `$NAME`, `${NAME}`, `${NAME:-default}` and `${{ env.NAME }}`. One that is unknown stays.
    fn expand(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end_of_name = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let in_braces = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (reference, rest) = in_braces.unwrap_or(piece.split_at(end_of_name));
            let (name, default) =
                reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
            let (name, rest) = match name.strip_prefix('{') {
                Some(expression) => (expression.trim().trim_start_matches("env."), rest.trim_start_matches('}')),
                None => (name, rest),
            };
            match self.0.get(name).map(String::as_str).or(default) {
                Some(value) if result.len() < text.len() + 10 * MAX_VALUE => result.extend([value, rest]),
                _ => result.extend(["$", piece]),
            }
        }
        result
    }
}
