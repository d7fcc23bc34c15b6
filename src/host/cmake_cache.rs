//! What CMake's build folders near a folder remember.

use std::path::{Path, PathBuf};

use crate::util::{files, text, vars};

const FILE: &str = "CMakeCache.txt";
/// Bounds the search.
const MAX_FOLDERS: usize = 1_000;
/// The entries that name a toolkit or a file in it.
const TOOLKIT_KEYS: [&str; 4] =
    ["CMAKE_CUDA_COMPILER", "CUDA_CUDART", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_NVCC_EXECUTABLE"];

pub struct Cache {
    pub folder: PathBuf,
    text: String,
}

impl Cache {
    /// A build folder can have any name, and presets put it one level further down.
    pub fn near(top: &Path) -> impl Iterator<Item = Self> {
        let near: Vec<PathBuf> = subfolders(top).filter(|folder| files::name(folder) != ".git").collect();
        let further = near.clone().into_iter().take(MAX_FOLDERS / 10).flat_map(|folder| subfolders(&folder));
        [top.to_owned()].into_iter().chain(near).chain(further).take(MAX_FOLDERS).filter_map(Self::read)
    }

    pub fn read(folder: PathBuf) -> Option<Self> {
        let text = text::read(&folder.join(FILE), 2 << 20).ok()??;
        Some(Self { folder, text })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// The line `KEY:TYPE=VALUE`.
    pub fn line(&self, key: &str) -> Option<&str> {
        self.text.lines().find(|line| line.split_once(':').is_some_and(|(name, _)| name == key))
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        Some(self.line(key)?.split_once('=')?.1)
    }

    /// The lines that name a toolkit, each with its path. clang can be the CUDA compiler too.
    fn toolkit_paths(&self) -> impl Iterator<Item = (&str, &Path)> {
        let entries = TOOLKIT_KEYS.iter().filter_map(|key| Some((self.line(key)?, Path::new(self.value(key)?))));
        entries.filter(|(_, path)| path.is_absolute() && !files::name(path).contains("clang"))
    }

    pub fn names_toolkit(&self) -> bool {
        self.toolkit_paths().next().is_some()
    }

    /// The line that names another toolkit than the one in `root`. `resolve_view` sees through cudaup's views.
    pub fn other_toolkit(&self, root: &Path, resolve_view: impl Fn(&Path) -> PathBuf) -> Option<&str> {
        let real_root = files::real(root);
        let is_elsewhere = |path: &Path| {
            let path = resolve_view(path);
            // A shim follows the pin, and a file that a shared store lends is a link to there.
            !vars::is_shim(&path)
                && !path.ancestors().any(|folder| files::real(folder) == real_root)
                && !files::real(&path).starts_with(&real_root)
        };
        self.toolkit_paths().find(|(_, path)| is_elsewhere(path)).map(|(line, _)| line)
    }

    /// The shell command after which CMake starts afresh. It also keeps the compiler in `CMakeFiles`.
    pub fn removal(&self) -> String {
        format!("rm -rf {} {}", text::typed(self.path()), text::typed(self.folder.join("CMakeFiles")))
    }

    /// Likewise, and then configures again. `run_command` goes before CMake's own.
    pub fn renewal(&self, run_command: &str) -> String {
        let source = text::typed(self.value("CMAKE_HOME_DIRECTORY").unwrap_or("."));
        format!("{} && {run_command} -- cmake -S {source} -B {}", self.removal(), text::typed(&self.folder))
    }
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_FOLDERS);
    let may_be_folder = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
    let mut folders: Vec<PathBuf> = may_be_folder.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders.into_iter()
}
