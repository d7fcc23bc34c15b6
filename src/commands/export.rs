//! `cudaup export`

use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::environment::Environment;
use crate::error::{Result, error};
use crate::{export, files, ui};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// A kernel.json that runs Python with the project's toolkit
    JupyterKernel,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to write
    target: Target,
    /// [default: the active version]
    version: Option<String>,
    /// Write to this file or folder instead of stdout
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Overwrite what is there
    #[arg(long)]
    force: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let environment = Environment::of(context);
    let asked = environment.asked(super::request(args.version.as_ref())?.as_ref())?;
    let (name, content) = match args.target {
        Target::JupyterKernel => {
            ("kernel.json", export::jupyter::kernel_spec(&environment, &asked.select(context)?)?.into_bytes())
        }
    };
    match &args.output {
        None => ui::print(content),
        Some(path) => {
            let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let is_kernel_folder =
                args.target == Target::JupyterKernel && path.extension().is_none_or(|end| end != "json");
            write(&[(if is_folder || is_kernel_folder { path.join(name) } else { path.clone() }, content)], args.force)
        }
    }
}

fn write(outputs: &[(PathBuf, Vec<u8>)], force: bool) -> Result<()> {
    if let Some((path, _)) = outputs.iter().find(|(path, _)| !force && path.symlink_metadata().is_ok()) {
        return Err(error!("{} exists", path.display()).hint("add --force to overwrite it"));
    }
    for (path, content) in outputs {
        let path = crate::settings::absolute(path);
        fs_err::create_dir_all(path.parent().unwrap_or(Path::new("/")))?;
        files::replace_target(&path, content, None)?;
        ui::say!("Wrote {}", path.display());
    }
    Ok(())
}
