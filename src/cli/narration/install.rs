//! The words for `InstallEvent`.

use super::once::say_once;
use crate::event::InstallEvent::{self, *};
use crate::util::{text, ui};

pub fn narrate(event: InstallEvent) {
    match event {
        Started { mode, title } => ui::say!("{} {title}", mode.words("Installing", "Would install")),
        Download { size, files } => {
            let size = size.map_or("size unknown".into(), ui::size);
            let files = if let [name] = files { name.clone() } else { format!("{} archives", files.len()) };
            ui::say!("  download  {size} ({files})");
        }
        Reused { count, of, from } => {
            ui::say!("  reused    {count} of {of} components, from CUDA {}", text::join(from))
        }
        Licence { product } => ui::say!("  licence   {}", product.licence()),
        WheelsAtHand { count } => ui::say!("  reused    {count} wheels, from the Python environment"),
        OnlyMd5 => ui::say!("  checksum  the source's MD5, because no SHA-256 is known for this release"),
        Disk { needed, free } => {
            let verdict = if free < needed { "may not fit" } else { "fits" };
            ui::say!("  disk      {verdict}: about {} needed, {} free", ui::size(needed), ui::size(free));
        }
        WheelsNotLinked { cause } => {
            ui::warning!("cannot link the Python environment's libraries for builds: {}", cause.one_line())
        }
        Borrowing { mode, parts, python } => {
            let verb = mode.words("Borrowing", "Would borrow");
            ui::say!("{verb} {} from the wheels in {}", text::summary(parts), python.display());
        }
        CompilerUnavailable { cuda, gcc, cause } => {
            ui::warning!("CUDA {cuda} would need gcc {gcc} from conda-forge: {cause}")
        }
        HostCompiler { description, reason } => ui::say!("Host compiler: {description} ({reason})"),
        NoHostCompiler { toolkit, cause } => {
            ui::warning!("CUDA {toolkit} is installed, but {cause}");
            ui::labelled("hint", ui::CYAN, cause.hint.as_deref().unwrap_or_default());
        }
        SystemCompilerRejected { reason } => ui::say!("{}{}", reason[..1].to_uppercase(), &reason[1..]),
        LockLeftStale { cause } => {
            ui::warning!("cudaup.lock stays as it is, and `cudaup lock` will have to add that: {}", cause.one_line())
        }
        ComponentsPresent { toolkit, names } => ui::say!("CUDA {toolkit} has {} already", text::join(names)),
        ComponentsRemoved { toolkit, names } => ui::say!("Removed {} from CUDA {toolkit}", text::join(names)),
        ProjectsUse { prefix, projects } => {
            ui::warning!("these projects use {}:{}", prefix.display(), indented(projects))
        }
        ProjectsLack { names, projects } => ui::warning!(
            "these projects now lack {}, until you run `cudaup install` there:{}",
            text::join(names),
            indented(projects)
        ),
        ComponentsAdded { toolkit, names } => ui::say!("Added {} to CUDA {toolkit}", text::summary(names)),
        Installed { product, version, root, size } => {
            ui::say!("Installed {product} {version} in {} ({})", root.display(), ui::size(size))
        }
        LibstdcxxTooOld { version } => ui::warning!(
            "this build needs {version}, which this machine's libstdc++ lacks; choose an older version, or another `--source`"
        ),
        ForwardCompatIncomplete { absent } => say_once(&format!(
            "The forward-compatibility package lacks {}, so kernels that need those, such as cuTile's, will fail",
            text::join(absent)
        )),
        LibrariesForStubs => {
            ui::say!("  stubs     this source does not have them apart, so the whole libraries come; conda-forge does")
        }
        ForwardCompatServes { driver, cuda, needed, gpu } => {
            let gpu = gpu.map(|gpu| format!(" on {gpu}")).unwrap_or_default();
            let newer = if needed > cuda { format!(", and {needed}'s compiled code too") } else { String::new() };
            say_once(&format!(
                "Forward compatibility lets {driver} run CUDA {cuda}{gpu}{newer}; cudaup uses it on each machine that it suits"
            ));
        }
        ForwardCompatDiscarded => ui::say!("Removing it again, because its own note rules this machine out"),
        DriverTooOld { cuda, driver, cause, newest } => {
            ui::warning!("CUDA {cuda} compiles here, but its programs will not run on {driver}: {cause}");
            let advice = newest.map_or("update the driver".into(), |newest| {
                format!("the newest CUDA that it runs in full is {newest}, and `cudaup suggest` names builds for that")
            });
            ui::labelled("hint", ui::CYAN, &advice);
        }
        GpuUnsupported { cuda, gpu } => {
            ui::warning!("CUDA {cuda} makes no code that runs on {gpu}, which needs {}", gpu.range())
        }
        FileAlreadyInstalled { package } => ui::say!(
            "{package} is installed already and stays as it is; to replace it, run `cudaup uninstall {}` first",
            package.version
        ),
        FileUnverified { sha256 } => {
            ui::warning!("this file matches no release in the catalog and was not verified; its SHA-256 is {sha256}")
        }
        DuplicateFiles { archive, files } => ui::warning!(
            "{archive} has another version of files that are there already, and those stay: {}",
            text::summary(files)
        ),
        MemberSkipped { archive, oddity } => ui::warning!("{archive}: {oddity}; it is left out"),
        FileAndFolder { name } => {
            ui::warning!("the archives hold `{name}` both as a file and as a folder; the file is left out")
        }
        LibraryLeftOut { request, cause } => ui::warning!("leaving out {request}: {}", cause.message),
        FileEdited { summary, path } => ui::say!("{summary} {}", path.display()),
        WouldBeDefault { version } => ui::say!("Would make CUDA {version} your default"),
        WouldWrite { path } => ui::say!("Would write {}", path.display()),
        OtherNvccStaysDefault { nvcc, default } => {
            ui::say!("{} stays the default; `cudaup default {default}` changes that", nvcc.display())
        }
        NewDefault { default } => ui::say!("CUDA {default} is now your default"),
        DefaultYields { external } => ui::say!("It yields to {external}"),
        WaitingForDriver => say_once("Waiting for the driver, which takes seconds to start without persistence mode"),
    }
}

fn indented(folders: &[std::path::PathBuf]) -> String {
    folders.iter().map(|folder| format!("\n  {}", folder.display())).collect()
}
