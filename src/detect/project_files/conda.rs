//! conda's `environment.yml`, and the locks that list packages by their addresses.

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::ScanError;

use super::list::List;
use super::locks::as_locked;
use crate::detect::constraint::{Constraint, Priority};
use crate::model::cuda_number;
use crate::model::platform::Platform;
use crate::model::version::Version;
use crate::util::error::{Result, error};

pub fn of_environment(text: &str) -> Result<Vec<Constraint>> {
    // Most YAML files are something else.
    if !text.to_lowercase().contains("dependencies") {
        return Ok(Vec::new());
    }
    // YAML forbids tabs as indentation, but editors put them there.
    read_events(&text.replace('\t', "  ")).map_err(|cause| error!("line {}: {}", cause.marker().line(), cause.info()))
}

/// It reads events and builds no tree, so aliases cannot multiply the work.
fn read_events(yaml: &str) -> Result<Vec<Constraint>, ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let (mut list, mut depth, mut section) = (List::default(), 0, String::new());
    // A conda package is not the index's package of that name, so only the nested pip list is looked up there.
    let mut lines_of_pip = std::collections::BTreeSet::new();
    loop {
        let (event, marker) = parser.next_token()?;
        match event {
            Event::StreamEnd => break,
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::Scalar(key, ..) if depth == 1 => section = key.to_lowercase(),
            Event::Scalar(item, ..) if matches!(&*section, "dependencies" | "channels") => {
                list.extend(in_label(&item).map(|cuda| Constraint::cuda(&cuda, marker.line())));
                if section == "dependencies" {
                    list.take(item.rsplit("::").next().unwrap_or(&item), marker.line());
                    lines_of_pip.extend((depth > 3).then_some(marker.line()));
                }
            }
            _ => {}
        }
    }
    let mut constraints = list.conclude();
    constraints.retain(|constraint| constraint.package().is_none() || lines_of_pip.contains(&constraint.place.line));
    Ok(constraints)
}

/// The release in NVIDIA's channel `nvidia/label/cuda-11.8.0`.
fn in_label(text: &str) -> Option<Version> {
    Version::leading(text.split_once("label/cuda-")?.1)
}

/// `pixi.lock`, `conda-lock.yml` and the output of `conda list --explicit`.
pub fn of_addresses(text: &str) -> Result<Vec<Constraint>> {
    let (mut list, mut priority) = (List::default(), Priority::Locked);
    let mut is_in_environments = false;
    for (index, line) in text.lines().enumerate() {
        if !line.starts_with([' ', '-', '#']) && !line.is_empty() {
            // pixi repeats every package after its environments.
            if is_in_environments {
                break;
            }
            is_in_environments = line == "environments:";
        }
        if let Some(name) = line.strip_prefix("  ").filter(|rest| is_in_environments && !rest.starts_with(' ')) {
            priority = if name == "default:" { Priority::Locked } else { Priority::Optional };
        }
        let address = line.split_whitespace().find(|word| word.contains("://")).and_then(|word| word.split('#').next());
        if let Some(requirement) = address.and_then(requirement_at) {
            list.take_at_best(&requirement, index + 1, priority);
        }
    }
    Ok(as_locked(list))
}

/// `None` for another platform's package.
fn requirement_at(address: &str) -> Option<String> {
    let (folder, file) = address.rsplit_once('/')?;
    if file.ends_with(".whl") {
        let is_for_linux = file.contains("linux") && file.contains(Platform::host().cpu());
        return (is_for_linux || file.ends_with("-any.whl")).then(|| file.to_owned());
    }
    if !folder.ends_with(Platform::host().conda_subdir()) && !folder.ends_with("noarch") {
        return None;
    }
    let [build, version, name] = file.rsplitn(3, '-').collect::<Vec<_>>()[..] else { return None };
    let is_informative = cuda_number::in_name(build).is_some() || build.contains("cpu");
    Some(if is_informative { format!("{name}={version}={build}") } else { format!("{name}={version}") })
}
