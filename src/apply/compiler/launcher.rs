//! Makes a toolkit's nvcc use a compiler other than the `gcc` on `PATH`, however it is called.
//!
//! `nvcc.profile` cannot do this: nvcc probes `gcc` for its version before it reads the profile, so it
//! would parse one compiler's headers as another's, and stop on a host that has no `gcc`.

use crate::archive::blobs::Blob;
use crate::store::draft::Draft;
use crate::store::receipt::{CompilerChoice, CompilerKind, FileNode};
use crate::util::error::{Result, error};
use crate::util::text;

const NVCC: &str = "bin/nvcc";
/// NVIDIA's executable, in a toolkit that has the launcher.
pub const REAL_NVCC: &str = "bin/nvcc.real";

/// Records `choice`, and puts the launcher in or takes it out to match.
pub fn write(draft: &mut Draft, choice: Option<&CompilerChoice>) -> Result<()> {
    draft.receipt.header.host_compiler = choice.cloned();
    let has_launcher = draft.receipt.files.get(NVCC).is_some_and(|entry| entry.components.is_empty());
    match choice.filter(|choice| choice.kind != CompilerKind::Default) {
        Some(choice) => {
            if !has_launcher {
                rename(draft, NVCC, REAL_NVCC)?;
            }
            let path =
                String::from_utf8_lossy(&text::shell_word(choice.path.as_os_str().as_encoded_bytes())).into_owned();
            draft.put_script(
                NVCC,
                include_str!("../../../shims/nvcc-launcher.sh").replace("@COMPILER@", &path).as_bytes(),
            )
        }
        None if has_launcher => rename(draft, REAL_NVCC, NVCC),
        None => Ok(()),
    }
}

fn rename(draft: &mut Draft, from: &str, to: &str) -> Result<()> {
    let missing = || error!("{from} is missing from the toolkit").run("cudaup verify --repair");
    let path = draft.locate(from).ok_or_else(missing)?;
    let entry = draft.receipt.files.remove(from).ok_or_else(missing)?;
    match entry.node {
        FileNode::File { digest, size, executable } => {
            let blob = draft.blobs.duplicate(&Blob { path, digest, size, executable })?;
            draft.put_blob(to, blob, entry.components);
        }
        node => draft.put(to, node, entry.components),
    }
    Ok(())
}
