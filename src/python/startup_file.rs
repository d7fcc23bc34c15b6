//! The file through which an environment's Python finds its toolkit. It is that environment's pin too.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::PythonEnv;
use crate::model::version::Request;
use crate::util::error::Result;
use crate::util::text;

/// Python runs the lines of a `.pth` file that start with `import`.
const FILE: &str = "cudaup-toolkit.pth";
const PIN: &str = "# cuda-version:";

pub enum Variable {
    Set(OsString),
    /// Entries before the list's own, and after them.
    Around(Vec<PathBuf>, Vec<PathBuf>),
}

/// `None` for the system's Python, and for an environment that has no `site-packages`.
pub fn path(python: &PythonEnv) -> Option<PathBuf> {
    if !python.is_virtualenv && python.conda.is_none() {
        return None;
    }
    Some(python.sites.iter().find(|site| site.starts_with(&python.prefix))?.join(FILE))
}

pub fn pin(python: &PythonEnv) -> Result<Option<(Request, PathBuf)>> {
    let Some(path) = path(python) else { return Ok(None) };
    let content = text::read(&path, 64_000)?.unwrap_or_default();
    let Some(named) = content.lines().find_map(|line| line.trim().strip_prefix(PIN)) else { return Ok(None) };
    let request =
        named.parse::<Request>().map_err(|cause| cause.within(path.display()).run("cudaup use --env --unset"))?;
    Ok(Some((request, path)))
}

/// `nvcc` has to exist for the file to do anything. The variables of a mere default, which name a view, give way.
pub fn content(request: &Request, nvcc: &Path, variables: &[(&str, Variable)]) -> String {
    let value = |(name, variable): &(&str, Variable)| match variable {
        Variable::Set(value) => format!("{name}={}", literal(value)),
        Variable::Around(before, after) => {
            let literals = |paths: &[PathBuf]| paths.iter().map(|path| literal(path.as_os_str())).collect::<Vec<_>>();
            let entries = [literals(before), vec![format!("os.environ.get('{name}')")], literals(after)].concat();
            format!("{name}=':'.join(filter(None, [{}]))", text::join(entries))
        }
    };
    let is_unset = "not (os.environ.get('CUDA_HOME') or os.environ.get('CUDA_PATH'))";
    let is_default = "',d::' in os.environ.get('_CUDAUP_STATE', '') and '/views/' in os.environ.get('CUDA_HOME', '')";
    format!(
        "# Written by `cudaup use --env`. `cudaup use --env --unset` removes it.\n{PIN} {request}\n\
        import os; ({is_unset} or {is_default}) and os.path.exists({}) and os.environ.update({})\n",
        literal(nvcc.as_os_str()),
        text::join(variables.iter().map(value))
    )
}

fn literal(text: &OsStr) -> String {
    format!("os.fsdecode(b'{}')", text.as_encoded_bytes().escape_ascii())
}
