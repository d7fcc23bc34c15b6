//! The ways in which compilers, linkers, CMake, shells, the loader and the shims say that something is missing.

use crate::model::library::is_cuda_soname;
use crate::model::{component, origin, providers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Header,
    /// By the name that follows `-l`.
    Library,
    Target,
    Program,
    SharedLibrary,
}

/// Something of NVIDIA's that a log misses. Its name is a plain relative path, or a target.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NotFound {
    pub kind: FileKind,
    pub name: String,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub words: &'static str,
    /// What a line with these words can be about.
    kinds: &'static [FileKind],
    /// What has to come earlier on the line, where the words alone are too common.
    lead: &'static str,
}

const fn shape(words: &'static str, kinds: &'static [FileKind]) -> Shape {
    Shape { words, kinds, lead: "" }
}

use FileKind::{Header, Library, Program, SharedLibrary, Target};

pub const SHAPES: &[Shape] = &[
    shape("No such file or directory", &[Header, Program]),
    shape("' file not found", &[Header]),
    shape(" open source file", &[Header]),
    shape("cannot find -l", &[Library]),
    shape("unable to find library", &[Library]),
    shape("library not found", &[Library]),
    shape("could not find native static library", &[Library]),
    shape("    CUDA::", &[Target]),
    shape("target \"CUDA::", &[Target]),
    shape("_LIBRARY (ADVANCED)", &[Library]),
    shape("_LIBRARY-NOTFOUND", &[Library]),
    shape("command not found", &[Program]),
    shape(": not found", &[Program]),
    shape("Failed to find ", &[Program]),
    shape("Failed to launch ", &[Program]),
    shape("Could not find ", &[Program]),
    shape("Couldn't find ", &[Program]),
    shape("Couldn't invoke ", &[Program]),
    Shape { lead: "CUDA ", ..shape(" has no ", &[Program]) },
    shape("cannot open shared object file", &[SharedLibrary]),
    shape("file too short", &[SharedLibrary]),
    shape("invalid ELF header", &[SharedLibrary]),
    shape(", needed by ", &[SharedLibrary]),
    shape(" is not found or cannot be loaded", &[SharedLibrary]),
    shape("Could not load dynamic library", &[SharedLibrary]),
    shape("Cannot load ", &[SharedLibrary]),
    shape("Failed to load ", &[SharedLibrary]),
    shape("Failed loading ", &[SharedLibrary]),
];

impl Shape {
    pub fn read(&self, line: &str) -> Option<NotFound> {
        let at = line.to_ascii_lowercase().find(&self.words.trim_start().to_ascii_lowercase())?;
        let (before, after) = line.split_at(at);
        if !before.contains(self.lead) {
            return None;
        }
        // The subject stands right before the words, or soon after them. Elsewhere on the line is who misses it.
        let candidates: Vec<&str> = words(before).rev().take(1).chain(words(after).take(8)).collect();
        let whole_word = words(line).find(|word| word.contains("_LIBRARY"));
        self.kinds.iter().find_map(|kind| candidates.iter().chain(&whole_word).find_map(|word| kind.in_word(word)))
    }
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let pieces = text.split(|c: char| c.is_whitespace() || "'\"`‘’(),[]".contains(c));
    pieces.map(|word| word.trim_end_matches([':', '.'])).filter(|word| !word.is_empty())
}

impl FileKind {
    fn in_word(self, word: &str) -> Option<NotFound> {
        let file = word.rsplit('/').next()?;
        let in_variable = || word.strip_prefix("CUDA_")?.split_once("_LIBRARY").map(|(name, _)| name);
        let name = match self {
            Header => word,
            Library => word.strip_prefix("-l").or_else(in_variable).unwrap_or(word),
            Target => word,
            // A path with a colon is a list that was taken for a folder, which is a fault of its own.
            Program if word.contains(':') => return None,
            Program | SharedLibrary => file,
        };
        let not_found = NotFound { kind: self, name: name.to_owned() };
        let is_nvidias = not_found.part().is_some() || (self == SharedLibrary && is_cuda_soname(name));
        (is_nvidias && origin::is_relative_path(name.trim_start_matches("CUDA::"))).then_some(not_found)
    }
}

impl NotFound {
    /// The component or library that has it.
    pub fn part(&self) -> Option<&'static str> {
        match self.kind {
            Header => providers::of_header(&self.name),
            Library => providers::of_library(&self.name),
            Target => providers::of_target(&self.name),
            Program => component::tools().find(|(tool, _)| *tool == self.name).map(|(_, part)| part),
            SharedLibrary => providers::of_soname(&self.name),
        }
    }
}

impl std::fmt::Display for NotFound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.kind == Library { "-l" } else { "" }, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_wording_gives_its_subject() {
        let cases = [
            ("a.cu:1:10: fatal error: cublas_v2.h: No such file or directory", "cublas_v2.h"),
            ("cublas.h:1:10: fatal error: mine.h: No such file or directory", ""),
            ("a.cu:1:10: fatal error: 'nvtx3/nvToolsExt.h' file not found", "nvtx3/nvToolsExt.h"),
            ("k.cu(2): catastrophic error: cannot open source file \"cuda_fp16.h\"", "cuda_fp16.h"),
            ("/usr/bin/ld: cannot find -lcusparse: No such file or directory", "-lcusparse"),
            ("ld.lld: error: unable to find library -lcuda", "-lcuda"),
            ("/usr/bin/ld: cannot find -lfoo: No such file or directory", ""),
            ("    CUDA::cufft", "CUDA::cufft"),
            ("CUDA_curand_LIBRARY (ADVANCED)", "-lcurand"),
            ("sh: 1: nvcc: not found", "nvcc"),
            ("zsh: command not found: cuobjdump", "cuobjdump"),
            ("error: CUDA 12.4.1 has no cuobjdump", "cuobjdump"),
            ("AttributeError: module 'build' has no attribute 'nvcc'", ""),
            ("FileNotFoundError: [Errno 2] No such file or directory: '/usr/local/cuda/bin/nvcc'", "nvcc"),
            ("ld: warning: libcudart.so.12, needed by ./libx.so, not found (try using -rpath)", "libcudart.so.12"),
            ("ImportError: libGL.so.1: cannot open shared object file: No such file or directory", ""),
            ("fatal error: cub/$(reboot).h: No such file or directory", ""),
        ];
        for (line, expected) in cases {
            let found = SHAPES.iter().filter(|shape| line.contains(shape.words)).find_map(|shape| shape.read(line));
            assert_eq!(found.map(|not_found| not_found.to_string()).unwrap_or_default(), expected, "{line}");
        }
    }
}
