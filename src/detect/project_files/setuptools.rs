//! `setup.py`, read as text, and `setup.cfg`.

use super::list::List;
use crate::detect::constraint::{Claim, Constraint, Priority};
use crate::detect::usage;
use crate::python::tokens::{self, Token};
use crate::util::error::Result;

pub fn of_script(code: &str) -> Result<Vec<Constraint>> {
    let mut list = List::default();
    let all: Vec<(usize, Token)> = tokens::tokens(code).collect();
    let mut rest = &all[..];
    while let Some(((_, first), after)) = rest.split_first() {
        rest = after;
        let (Token::Word(name) | Token::Text(name)) = first else { continue };
        let value = match after {
            [(_, Token::Symbol('=')), (_, Token::Symbol('=')), ..] => continue,
            [(_, Token::Symbol('=')), value @ ..] | [(_, Token::Symbol('+')), (_, Token::Symbol('=')), value @ ..] => {
                value
            }
            [(_, Token::Symbol(':')), value @ ..] if matches!(first, Token::Text(_)) => value,
            _ => continue,
        };
        let Some(priority) = priority_of_list(name) else { continue };
        let strings = tokens::expression(value);
        for (line, token) in strings {
            if let Token::Text(string) = token {
                take_string(&mut list, string, *line, priority);
            }
        }
        rest = &value[strings.len()..];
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
        } else if !line.starts_with([' ', '\t'])
            && let Some((key, rest)) = line.split_once('=')
        {
            within = if section.contains("extras_require") { Some(Priority::Optional) } else { priority_of_list(key) };
            value = rest.trim();
        }
        if let Some(priority) = within {
            list.take_at_best(value, index + 1, priority);
        }
    }
    Ok(list.conclude())
}
