//! Finishes the Arm side of a toolkit for x86.

use std::collections::BTreeSet;

use super::stubs;
use crate::environment::cross::TOOLCHAIN;
use crate::model::component::SBSA;
use crate::model::platform::Platform;
use crate::store::draft::Draft;
use crate::util::error::Result;

/// Their headers are the same for every processor, so the Arm side links to them.
const SHARED: [&str; 3] = ["nvcc", "crt", "cccl"];

/// By itself, an older FindCUDAToolkit looks only for Jetson's folder, and then takes the libraries for x86.
const TOOLCHAIN_TEXT: &str = r#"set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CUDAToolkit_TARGET_DIR "${CMAKE_CURRENT_LIST_DIR}")
list(APPEND CMAKE_FIND_ROOT_PATH "${CMAKE_CURRENT_LIST_DIR}")
"#;

pub fn finish(draft: &mut Draft) -> Result<()> {
    if draft.receipt.header.platform != Platform::X86_64 {
        return Ok(());
    }
    let (host, arm) = (format!("{}/include/", Platform::X86_64.target_dir()), Platform::Sbsa.target_dir());
    draft.receipt.files.retain(|name, entry| !entry.components.is_empty() || !name.starts_with(&arm));
    if !draft.receipt.header.components.contains_key(SBSA) {
        return Ok(());
    }
    let shared =
        draft.receipt.files.iter().filter(|(_, entry)| SHARED.iter().any(|part| entry.components.contains(*part)));
    let tops: BTreeSet<String> =
        shared.filter_map(|(name, _)| Some(name.strip_prefix(&host)?.split('/').next()?.to_owned())).collect();
    for top in tops {
        let link = format!("{arm}/include/{top}");
        if !draft.has(&link) {
            draft.put_link(&link, &format!("../../../{host}{top}"));
        }
    }
    stubs::write_missing(draft, Platform::Sbsa)?;
    draft.put_text(TOOLCHAIN, TOOLCHAIN_TEXT.as_bytes())
}
