//! The versions that CMake's `find_package` asks for.

use crate::detect::cmake_syntax::{Call, calls};
use crate::detect::constraint::{Claim, Constraint};
use crate::detect::versions::Versions;
use crate::model::cuda_number;
use crate::model::version::Version;
use crate::util::error::Result;

const MAX_CONSTRAINTS: usize = 20;

pub fn read(text: &str) -> Result<Vec<Constraint>> {
    let constraint = |call: Call| Some(Constraint::new(claim_in(&call)?, call.line));
    Ok(calls(text).filter_map(constraint).take(MAX_CONSTRAINTS).collect())
}

fn claim_in(call: &Call) -> Option<Claim> {
    if !call.name.eq_ignore_ascii_case("find_package") {
        return None;
    }
    let lower: Vec<String> = call.arguments.iter().map(|word| word.to_lowercase()).collect();
    let words: Vec<&str> = lower.iter().map(String::as_str).collect();
    let ["cuda" | "cudatoolkit", version, options @ ..] = &words[..] else { return None };
    let (oldest, newest) = version.split_once("...").unwrap_or((version, ""));
    let oldest = Version::parse(oldest).filter(cuda_number::is_plausible)?;
    Some(Claim::Cuda(match newest {
        _ if options.contains(&"exact") => Versions::exactly(&oldest),
        "" => Versions::parse(&format!(">={oldest}")),
        below if below.starts_with('<') => Versions::parse(&format!(">={oldest},{below}")),
        last => Versions::parse(&format!(">={oldest},<={last}")),
    }))
}
