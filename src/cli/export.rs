//! `cudaup export`

use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::export::{self, Portable, clangd, conda, docker, jupyter, modulefile};
use crate::project::{Project, file};
use crate::selection::{Context, Selection};
use crate::util::error::{Kind, Result, error};
use crate::util::{files, ui};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ExportKind {
    /// A devel stage to build in and a runtime stage to run
    Dockerfile,
    /// A service for each version, with the GPU reservation
    Compose,
    /// An environment.yml for the same toolkit and libraries
    Conda,
    /// Scripts that tie a conda environment (-o, else the active one) to the toolkit
    CondaActivate,
    /// For Lmod and Environment Modules
    Modulefile,
    /// A kernel.json that runs Python with the project's toolkit
    JupyterKernel,
    /// A .clangd, with which an editor understands .cu files
    Clangd,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to write
    target: ExportKind,
    /// Several only for compose [default: the active version; for compose, all that the lock has]
    #[arg(value_name = "VERSION")]
    versions: Vec<String>,
    /// Write to this file or folder instead of stdout
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Overwrite what is there
    #[arg(long)]
    force: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let (environment, requests) = (Environment::of(context), super::arguments::requests(context, &args.versions)?);
    if requests.len() > 1 && args.target != ExportKind::Compose {
        return Err(error!("this export holds one version")
            .kind(Kind::Usage)
            .hint("name one, or run it once for each"));
    }
    let asked = environment.asked(requests.first())?;
    let (name, content) = match args.target {
        ExportKind::Dockerfile => ("Dockerfile".into(), docker::dockerfile(&Portable::of(context, &asked)?)),
        ExportKind::Compose => ("compose.yaml".into(), docker::compose(&Portable::matrix(context, &asked, requests)?)),
        ExportKind::Conda => {
            let name =
                asked.project.as_ref().map(|project| files::name(&project.folder)).filter(|name| !name.is_empty());
            ("environment.yml".into(), conda::environment(&Portable::of(context, &asked)?, name.unwrap_or("cuda"))?)
        }
        ExportKind::Clangd => (".clangd".into(), clangd::configuration(&environment, &asked.select(context)?)?),
        ExportKind::CondaActivate => return conda_activate(context, &asked.select(context)?, args),
        ExportKind::Modulefile => modulefile::of(context, asked).map(|(version, text)| (version.to_string(), text))?,
        ExportKind::JupyterKernel => {
            ("kernel.json".into(), jupyter::kernel_spec(&environment, &asked.select(context)?)?)
        }
    };
    let Some(path) = &args.output else { return ui::print(content) };
    let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let is_kernel_folder = args.target == ExportKind::JupyterKernel && path.extension().is_none_or(|end| end != "json");
    let path = if is_folder || is_kernel_folder { path.join(name) } else { path.clone() };
    write(context, &[(path, content.into())], args)
}

fn conda_activate(context: &Context, selection: &Selection, args: &Args) -> Result<()> {
    let prefix = args.output.as_deref().or(context.vars.path("CONDA_PREFIX")).map(files::absolute);
    let prefix = prefix
        .ok_or_else(|| error!("no conda environment is active").hint("activate one, or name its folder with -o"))?;
    let [activate, deactivate] =
        conda::activation_scripts(&export::standalone_changes(context, selection, Some(&prefix))?);
    // Named to run after the scripts of conda's own packages, such as ~cuda-nvcc_activate.sh.
    let path =
        |folder: &str| args.output.as_ref().unwrap_or(&prefix).join("etc/conda").join(folder).join("~~cudaup.sh");
    write(context, &[(path("activate.d"), activate), (path("deactivate.d"), deactivate)], args)
}

fn write(context: &Context, outputs: &[(PathBuf, Vec<u8>)], args: &Args) -> Result<()> {
    if let Some((path, _)) = outputs.iter().find(|(path, _)| !args.force && path.symlink_metadata().is_ok()) {
        return Err(error!("{} exists", path.display()).hint("add --force to overwrite it"));
    }
    for (path, content) in outputs {
        let cwd = context.cwd()?;
        let project = Project::locate(cwd).unwrap_or(cwd);
        let (typed, path) = (path, files::absolute(path));
        file::refuse_way_out(project, cwd, typed.parent().unwrap_or(typed))?;
        fs_err::create_dir_all(path.parent().unwrap_or(Path::new("/")))?;
        if typed.is_relative() {
            file::write(project, &path, content)?
        } else {
            files::replace_target(&path, content, None)?
        }
        ui::say!("Wrote {}", path.display());
    }
    Ok(())
}
