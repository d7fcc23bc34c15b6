//! Makes the link stubs of the driver's libraries where a source has only their headers, as the wheels do.
//! Like NVIDIA's, they let a program link without a driver, and each function only returns an error.

use std::collections::BTreeSet;

use crate::host::elf_writer;
use crate::model::platform::Platform;
use crate::store::draft::Draft;
use crate::util::error::{Result, error};
use crate::util::text;

struct Stub {
    file: &'static str,
    headers: &'static [&'static str],

    /// Starts each function's name.
    prefix: &'static str,
    error_code: u8,
}

const STUBS: [Stub; 2] = [
    Stub {
        file: "libcuda.so",
        headers: &["cuda.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h", "cudaProfiler.h"],
        prefix: "cu",
        // CUDA_ERROR_STUB_LIBRARY
        error_code: 34,
    },
    Stub {
        file: "libnvidia-ml.so",
        headers: &["nvml.h"],
        prefix: "nvml",
        // NVML_ERROR_DRIVER_NOT_LOADED
        error_code: 9,
    },
];

pub fn write_missing(draft: &mut Draft, platform: Platform) -> Result<()> {
    let target = platform.target_dir();
    for stub in &STUBS {
        let name = format!("{target}/lib/stubs/{}", stub.file);
        if draft.receipt.files.get(&name).is_some_and(|entry| !entry.components.is_empty()) {
            continue;
        }
        let headers = stub.headers.iter().filter_map(|header| draft.read(&format!("{target}/include/{header}")));
        let functions: BTreeSet<String> = headers.flat_map(|header| stub.functions(&text::decode(&header))).collect();
        if functions.is_empty() {
            draft.receipt.files.remove(&name);
            continue;
        }
        let library = elf_writer::write(&format!("{}.1", stub.file), &functions, platform, stub.error_code)
            .map_err(|cause| error!("cannot make {}: {cause}", stub.file))?;
        draft.put_text(&name, &library)?;
    }
    Ok(())
}

impl Stub {
    /// Those that are declared, and the versioned names that macros turn them into.
    fn functions(&self, header: &str) -> Vec<String> {
        let is_function = |word: &str| {
            word.strip_prefix(self.prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
        };
        let is_of_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let header: String =
            header.split("/*").map(|piece| piece.split_once("*/").map_or(piece, |(_, code)| code)).collect();
        // A declaration may span lines, and its attributes come in any order.
        let before_brackets = header.split('(').filter_map(|piece| piece.trim_end().rsplit(|c| !is_of_name(c)).next());
        let mut functions: Vec<String> = before_brackets.filter(|word| is_function(word)).map(str::to_owned).collect();
        for line in header.lines() {
            let words: Vec<&str> = line.split(|c| !is_of_name(c)).filter(|word| !word.is_empty()).collect();
            for (index, pair) in words.windows(2).enumerate().filter(|(_, pair)| is_function(pair[1])) {
                let is_macros_value = index == 1 && words[0] == "define";
                match pair[0] {
                    // With a default stream for each thread, these macros append a suffix.
                    "__CUDA_API_PTDS" => functions.extend([pair[1].to_owned(), format!("{}_ptds", pair[1])]),
                    "__CUDA_API_PTSZ" => functions.extend([pair[1].to_owned(), format!("{}_ptsz", pair[1])]),
                    _ if is_macros_value => functions.push(pair[1].to_owned()),
                    _ => {}
                }
            }
        }
        functions
    }
}
