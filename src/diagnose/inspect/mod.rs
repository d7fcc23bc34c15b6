//! What a program, a library, a wheel or a folder needs to run. None of it is run.

mod needs;
pub mod verdict;

use std::path::Path;

use crate::archive::blobs::Blobs;
use crate::archive::{self, Content, Format, MAX_ENTRIES, Take};
use crate::host::binary::Binary;
use crate::util::error::{Error, Result, error};
use crate::util::files;
pub use needs::Needs;

const MAX_UNPACKED: u64 = 16 << 30;

pub fn read(path: &Path) -> Result<Needs> {
    let metadata = fs_err::metadata(path)
        .map_err(|cause| Error::from(cause).hint("give a program, a library, a wheel or a folder"))?;
    let mut needs = Needs::default();
    if metadata.is_dir() {
        add_folder(&mut needs, path)?;
    } else if !metadata.is_file() {
        return Err(
            error!("{} is no file or folder", path.display()).hint("give a program, a library, a wheel or a folder")
        );
    } else if is_unread_kind(&files::read_start(path, 20)?) {
        let cause = error!(
            "{} is a static archive, a compressed file or a bare kernel, which inspect does not read",
            path.display()
        );
        return Err(cause.hint("unpack it, or inspect the program that it goes into"));
    } else if files::read_start(path, 2)? == b"PK" {
        add_wheel(&mut needs, path)
            .map_err(|cause| cause.within(path.display()).hint("unpack it, and inspect the folder"))?;
    } else {
        needs.add(&path.to_string_lossy(), Binary::read(path));
    }
    Ok(needs)
}

fn is_unread_kind(start: &[u8]) -> bool {
    const MAGICS: [&[u8]; 6] = [b"!<arch>", b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh", b"\x50\xed\x55\xba"];
    MAGICS.iter().any(|magic| start.starts_with(magic)) || (start.starts_with(b"\x7fELF") && start.ends_with(&[190, 0]))
}

/// Links are not followed. Their names count as libraries that are there.
fn add_folder(needs: &mut Needs, folder: &Path) -> Result<()> {
    for (count, entry) in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().enumerate() {
        let entry = entry.map_err(|cause| error!("{cause}").hint("inspect the files that you may read"))?;
        if count > MAX_ENTRIES {
            return Err(error!("{} has more than {MAX_ENTRIES} files", folder.display())
                .hint("name the folder with the programs and libraries"));
        }
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy();
        needs.add(&name, if entry.file_type().is_file() { Binary::read(entry.path()) } else { None });
    }
    Ok(())
}

fn add_wheel(needs: &mut Needs, wheel: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let may_be_binary = |name: &str| {
        let file = files::name(Path::new(name));
        if file.contains(".so") || !file.contains('.') { Take::Keep } else { Take::Skip }
    };
    let mut stream = std::io::BufReader::new(fs_err::File::open(wheel)?);
    for member in
        archive::unpack_at_most(MAX_UNPACKED, Format::Wheel, &mut stream, &Blobs::new(scratch.path())?, &may_be_binary)?
    {
        if let Content::File(blob) = member.content {
            needs.add(&member.name, Binary::read(&blob.path));
        }
    }
    Ok(())
}
