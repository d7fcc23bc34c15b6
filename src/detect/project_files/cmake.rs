//! The versions that CMake's `find_package` asks for.

use crate::detect::constraint::{Claim, Constraint, is_cuda_number};
use crate::detect::versions::Versions;
use crate::model::version::Version;
use crate::util::error::Result;

const MAX_CONSTRAINTS: usize = 20;

pub fn read(text: &str) -> Result<Vec<Constraint>> {
    let (mut constraints, mut in_comment) = (Vec::new(), false);
    for (index, line) in text.lines().enumerate() {
        in_comment |= ["#[[", "#[="].iter().any(|mark| line.trim_start().starts_with(mark));
        if in_comment {
            in_comment = !line.contains("]]") && !line.contains("=]");
        } else if let Some(claim) = claim_in(&line.to_lowercase()) {
            constraints.push(Constraint::new(claim, index + 1));
        }
        if constraints.len() == MAX_CONSTRAINTS {
            break;
        }
    }
    Ok(constraints)
}

fn claim_in(line: &str) -> Option<Claim> {
    let call = line.trim_start().strip_prefix("find_package")?.split('#').next()?;
    let words: Vec<&str> = call.split([' ', '\t', '(', ')', '"']).filter(|word| !word.is_empty()).collect();
    let ["cuda" | "cudatoolkit", version, options @ ..] = &words[..] else { return None };
    let (oldest, newest) = version.split_once("...").unwrap_or((version, ""));
    let oldest = Version::parse(oldest).filter(is_cuda_number)?;
    Some(Claim::Cuda(match newest {
        _ if options.contains(&"exact") => Versions::exactly(&oldest),
        "" => Versions::parse(&format!(">={oldest}")),
        below if below.starts_with('<') => Versions::parse(&format!(">={oldest},{below}")),
        last => Versions::parse(&format!(">={oldest},<={last}")),
    }))
}
