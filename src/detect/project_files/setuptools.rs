//! `setup.py`, read as text, and `setup.cfg`.

use super::list::List;
use crate::detect::constraint::{Claim, Constraint, Priority};
use crate::detect::usage;
use crate::util::error::Result;

pub fn of_script(code: &str) -> Result<Vec<Constraint>> {
    let mut list = List::default();
    // The rank of the strings that stand within the brackets of a keyword such as `install_requires`.
    let (mut within, mut depth) = (None, 0_usize);
    for (index, line) in code.lines().enumerate() {
        let mut line = line.split('#').next().unwrap_or_default();
        if let Some((name, rest)) = line.split_once('=').filter(|_| within.is_none()) {
            let keywords = ["install_requires", "setup_requires", "extras_require", "tests_require"];
            let inline = keywords.into_iter().find_map(|keyword| Some((keyword, line.split_once(keyword)?.1)));
            let (name, rest) = inline.unwrap_or((name, rest));
            (within, line) = (priority_of_list(name), rest);
        }
        let Some(priority) = within else { continue };
        for (position, piece) in line.split(['"', '\'']).enumerate() {
            if position % 2 == 1 {
                take_string(&mut list, piece, index + 1, priority);
            } else {
                depth = (depth + piece.matches(['[', '{', '(']).count())
                    .saturating_sub(piece.matches([']', '}', ')']).count());
            }
        }
        if depth == 0 {
            within = None;
        }
    }
    // A script that imports a framework builds against it.
    for (framework, line) in usage::imports(code).take(10) {
        list.take(framework.name(), line);
    }
    Ok(list.conclude())
}

fn priority_of_list(name: &str) -> Option<Priority> {
    let name = name.trim().to_lowercase();
    if !["require", "deps", "dependencies"].iter().any(|word| name.contains(word)) || name.contains("python") {
        return None;
    }
    Some(if ["extra", "test", "dev", "doc"].iter().any(|word| name.contains(word)) {
        Priority::Optional
    } else {
        Priority::Installed
    })
}

fn take_string(list: &mut List, string: &str, line: usize, priority: Priority) {
    let is_file_name = string.ends_with(".txt") || string.ends_with(".in");
    if !is_file_name && Claim::parse(string).is_some() {
        list.take_at_best(string, line, priority);
    }
}

pub fn of_settings(text: &str) -> Result<Vec<Constraint>> {
    let (mut list, mut section, mut within) = (List::default(), "", None);
    for (index, line) in text.lines().enumerate() {
        let mut value = line.trim();
        if value.is_empty() || value.starts_with(['#', ';']) {
            continue;
        }
        if line.starts_with('[') {
            (section, within) = (value, None);
        } else if let Some((key, rest)) = line.split_once('=').filter(|_| !line.starts_with([' ', '\t'])) {
            within = if section.contains("extras_require") { Some(Priority::Optional) } else { priority_of_list(key) };
            value = rest.trim();
        }
        if let Some(priority) = within {
            list.take_at_best(value, index + 1, priority);
        }
    }
    Ok(list.conclude())
}
