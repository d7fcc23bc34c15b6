//! The words that the scanner looks for, and what a line with each of them shows.

use super::Symptom;
use super::bounds::{self, Bound, Subject};
use super::known::{Disproof, KnownError, Stage};
use super::not_found::{self, Shape};
use crate::model::providers;
use crate::model::status::Status;
use crate::model::version::Version;

/// The folders and words by which pip and uv give an isolated build away.
const SIGNS_OF_ISOLATION: [&str; 4] =
    ["pip-build-env-", "/builds-v0/", "Getting requirements to build", "Installing build dependencies"];
const SIGNS_OF_CUDA: [&str; 10] = ["cuda", "nvcc", "nvidia", "nvml", "nvrtc", "nccl", "cudnn", "cublas", "gpu", ".cu("];
const BEFORE_A_NUMBER: [&str; 6] =
    ["cuda error", "cuda failure", "cuda runtime error", "cudaError", "cuInit", "CUresult"];

#[derive(Clone, Copy)]
pub enum Pattern {
    Error(ErrorPattern),
    IsolatedBuild,
    Cuda,
    Disproof(Disproof),
    /// The name of a Python package follows.
    Package,
}

#[derive(Clone, Copy)]
pub enum ErrorPattern {
    Known(KnownError),
    KilledInBuild(KnownError),
    NotFound(Shape),
    StatusName(Status),
    StatusText(Status),
    StatusNumber,
    Stage(Stage),
    Bound,
    Component(&'static str),
    /// A C++ standard, with the first CUDA major that has it.
    Standard(u32),
    UndefinedReference,
    UndefinedSymbol,
    Undeclared,
}

pub fn all() -> Vec<(&'static str, Pattern)> {
    let mut errors = Vec::new();
    for error in KnownError::all() {
        errors.extend(error.wordings().map(|words| (words, ErrorPattern::Known(error))));
    }
    // A shell's bare word for a child that was killed. The table cannot hold line ends.
    let killed = KnownError::all().filter(|error| error.causes().any(|id| id == crate::diagnose::Id::OutOfMemory));
    errors.extend(killed.map(|error| ("\nKilled\n", ErrorPattern::KilledInBuild(error))));
    for status in Status::all() {
        errors.extend(status.names().map(|name| (name, ErrorPattern::StatusName(status))));
        errors.extend(status.texts().map(|text| (text.trim_end_matches('.'), ErrorPattern::StatusText(status))));
    }
    for stage in Stage::all() {
        errors.extend(stage.signs().map(|words| (words, ErrorPattern::Stage(stage))));
    }
    errors.extend(not_found::SHAPES.iter().map(|shape| (shape.words, ErrorPattern::NotFound(*shape))));
    errors.push(("undefined symbol: ", ErrorPattern::UndefinedSymbol));
    errors.extend(BEFORE_A_NUMBER.map(|words| (words, ErrorPattern::StatusNumber)));
    errors.extend(STANDARDS.map(|(words, major)| (words, ErrorPattern::Standard(major))));
    errors.extend(bounds::words().map(|words| (words, ErrorPattern::Bound)));
    errors.extend(COMPONENTS.map(|(words, file)| (words, ErrorPattern::Component(file))));
    errors.extend(
        ["undefined reference to", "error: undefined symbol:"].map(|words| (words, ErrorPattern::UndefinedReference)),
    );
    errors.extend(
        [
            "\" is undefined",
            " is not a template",
            "has no member",
            "was not declared",
            "undeclared",
            "does not name a type",
        ]
        .map(|words| (words, ErrorPattern::Undeclared)),
    );
    let mut all: Vec<_> = errors.into_iter().map(|(words, reading)| (words, Pattern::Error(reading))).collect();
    all.extend(SIGNS_OF_ISOLATION.map(|words| (words, Pattern::IsolatedBuild)));
    all.extend(
        Disproof::all().flat_map(|disproof| disproof.signs().map(move |words| (words, Pattern::Disproof(disproof)))),
    );
    all.extend(SIGNS_OF_CUDA.map(|words| (words, Pattern::Cuda)));
    all.extend(["site-packages/", "dist-packages/"].map(|words| (words, Pattern::Package)));
    all
}

impl ErrorPattern {
    /// `words` are those that were found in `line`, and `after` is what follows them.
    pub fn symptom(self, line: &str, words: &str, after: &str) -> Option<Symptom> {
        let of_status = |status| KnownError::of_status(status).map_or(Symptom::Status(status), Symptom::Known);
        match self {
            Self::Known(error) => Some(Symptom::Known(error)),
            Self::KilledInBuild(error) => ["ninja", "make", "FAILED:"]
                .iter()
                .any(|word| after.contains(word) || line.contains(word))
                .then_some(Symptom::Known(error)),
            Self::NotFound(shape) => shape.read(line).map(Symptom::NotFound),
            Self::StatusName(status) => (!after.starts_with(is_of_name)).then(|| of_status(status)),
            // Other software says "out of memory" and "unknown error" too.
            Self::StatusText(status) => {
                (words.split(' ').count() > 4 || line.to_lowercase().contains("cuda")).then(|| of_status(status))
            }
            Self::StatusNumber => Status::of_cuda(number_at_start(after)?).map(of_status),
            Self::Stage(stage) => Some(Symptom::Stage(stage)),
            Self::Standard(major) => Some(Symptom::Bound(Bound {
                subject: Subject::Cuda,
                version: Version::new(&[major, 0]),
                is_upper: false,
            })),
            Self::Bound => Bound::in_line(line, words).map(Symptom::Bound),
            Self::Component(file) => (!after.starts_with("SUCCESS")).then_some(Symptom::Component(file)),
            Self::UndefinedSymbol => after
                .split(|c| !is_of_name(c))
                .next()
                .filter(|symbol| symbol.len() > 3)
                .map(|symbol| Symptom::Unbound(symbol.into())),
            Self::Undeclared => {
                let words: Vec<&str> = line.rsplit("error").next()?.split(|c| !is_of_name(c)).collect();
                crate::model::api::Api::all().find(|api| words.contains(&api.name())).map(Symptom::Api)
            }
            Self::UndefinedReference => {
                let symbol = after.split(|c| !is_of_name(c)).find(|word| !word.is_empty())?;
                library_of(symbol).map(|library| Symptom::Unlinked { library })
            }
        }
    }
}

pub fn is_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn number_at_start(text: &str) -> Option<i32> {
    let fillers = ["code", "returned", "returns", "failed", "with", "status", "error"];
    let words = text.lines().next()?.split(|c| !is_of_name(c) && c != '/').filter(|word| !word.is_empty());
    words.take(5).find(|word| !fillers.contains(&&*word.to_lowercase()))?.parse().ok()
}

/// How CMake and nvcc refuse a C++ standard, each with the first CUDA that has it.
const STANDARDS: [(&str, u32); 4] = [
    ("dialect \"CUDA17\"", 11),
    ("dialect \"CUDA20\"", 12),
    ("'c++17' is not defined", 11),
    ("'c++20' is not defined", 12),
];

/// How a tool or a library says that it has failed, with the name of its file.
const COMPONENTS: [(&str, &str); 16] = [
    ("/Modules/CMake", "cmake"),
    ("nvcc fatal", "nvcc"),
    ("nvcc error", "nvcc"),
    ("ptxas fatal", "nvcc"),
    ("nvlink fatal", "nvcc"),
    ("Internal Compiler Error (codegen)", "nvcc"),
    ("CUDNN_STATUS_", "libcudnn"),
    ("cuDNN error", "libcudnn"),
    ("CUBLAS_STATUS_", "libcublas"),
    ("CUSOLVER_STATUS_", "libcusolver"),
    ("CUSPARSE_STATUS_", "libcusparse"),
    ("CUFFT_INTERNAL_ERROR", "libcufft"),
    ("NVRTC_ERROR_", "libnvrtc"),
    ("nvrtc: error", "libnvrtc"),
    ("NCCL error", "libnccl"),
    ("NCCL failure", "libnccl"),
];

/// The library that a function belongs to by its name, as `-l` takes it.
pub fn library_of(symbol: &str) -> Option<String> {
    let symbol = symbol.trim_start_matches('_');
    let family = &symbol[..symbol.find(|c: char| c.is_ascii_uppercase())?];
    let library = match family {
        "cu" => "cuda",
        "cuda" => "cudart",
        "nvml" => "nvidia-ml",
        "cublas" if symbol.starts_with("cublasLt") => "cublasLt",
        _ => family,
    };
    providers::of_library(library).map(|_| library.to_owned())
}
