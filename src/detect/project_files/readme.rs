//! The install commands and the versions of CUDA that a README mentions.

use super::docker_and_ci;
use crate::detect::constraint::{Claim, Constraint, Priority};
use crate::detect::versions::Versions;
use crate::model::cuda_number;
use crate::model::version::Version;
use crate::util::error::Result;
use crate::util::text;

const MAX_CONSTRAINTS: usize = 20;

pub fn read(text: &str) -> Result<Vec<Constraint>> {
    let in_line = |(number, line): (usize, String)| {
        let commands = docker_and_ci::installed_by(&line, number);
        if commands.is_empty() { Vec::from_iter(mention(&line.to_lowercase(), number)) } else { commands }
    };
    Ok(text::joined_lines(text)
        .flat_map(in_line)
        .take(MAX_CONSTRAINTS)
        .map(|constraint| constraint.with_priority(Priority::Readme))
        .collect())
}

/// "CUDA 11.8" or "CUDA Toolkit version 12.4". A lower bound says too little to count.
fn mention(line: &str, number: usize) -> Option<Constraint> {
    line.split("cuda").skip(1).find_map(|mut rest| {
        for filler in ["toolkit", "sdk", "version", "v"] {
            rest = rest.trim_start_matches([' ', '*', '`', ':', '-', '=']).trim_start_matches(filler);
        }
        let cuda = Version::leading(rest).filter(|cuda| cuda.parts().len() > 1 && cuda_number::is_plausible(cuda))?;
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || ".*`) ".contains(c));
        let is_bound = ["+", "or ", "and "].iter().any(|start| after.starts_with(start));
        (!is_bound).then(|| Constraint::new(Claim::Cuda(Versions::exactly(&cuda)), number))
    })
}
