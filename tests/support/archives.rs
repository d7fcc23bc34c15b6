//! Builds small archives, well-formed or not.

use std::io::Write;

use tar::EntryType;

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub kind: EntryType,
    /// A file's bytes or a link's target.
    pub content: Vec<u8>,
    pub mode: u32,
}

pub fn file(name: impl Into<String>, content: impl AsRef<[u8]>) -> Entry {
    Entry { name: name.into(), kind: EntryType::Regular, content: content.as_ref().into(), mode: 0o444 }
}

pub fn program(name: impl Into<String>, body: &str) -> Entry {
    Entry { mode: 0o755, ..file(name, format!("#!/bin/sh\n{body}\n")) }
}

pub fn symlink(name: impl Into<String>, target: &str) -> Entry {
    Entry { kind: EntryType::Symlink, ..file(name, target) }
}

pub fn hard_link(name: impl Into<String>, target: &str) -> Entry {
    Entry { kind: EntryType::Link, ..file(name, target) }
}

pub fn below(folder: &str, entries: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
    entries.into_iter().map(|entry| Entry { name: format!("{folder}/{}", entry.name), ..entry }).collect()
}

/// Bytes that do not compress.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Names are written raw, because the tar crate refuses to write hostile ones.
pub fn tar_header(entry: &Entry, size: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if entry.name.len() > 100 {
        bytes = tar_entry(&Entry { kind: EntryType::GNULongName, ..file("././@LongLink", &entry.name) });
    }
    let mut header = tar::Header::new_gnu();
    let name = &entry.name.as_bytes()[..entry.name.len().min(100)];
    header.as_old_mut().name[..name.len()].copy_from_slice(name);
    if matches!(entry.kind, EntryType::Symlink | EntryType::Link) {
        header.as_old_mut().linkname[..entry.content.len()].copy_from_slice(&entry.content);
    }
    header.set_entry_type(entry.kind);
    header.set_mode(entry.mode);
    header.set_size(size);
    header.set_cksum();
    [&bytes, &header.as_bytes()[..]].concat()
}

pub fn tar_entry(entry: &Entry) -> Vec<u8> {
    let body: &[u8] = if matches!(entry.kind, EntryType::Symlink | EntryType::Link) { &[] } else { &entry.content };
    let mut bytes = [&tar_header(entry, body.len() as u64), body].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

pub fn tar(entries: &[Entry]) -> Vec<u8> {
    entries.iter().map(tar_entry).chain([vec![0; 1024]]).collect::<Vec<_>>().concat()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 0).unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn conda(entries: &[Entry]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in [("metadata.json", b"{}".to_vec()), ("pkg-x.tar.zst", zstd(&tar(entries)))] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[derive(Clone, Copy, Debug)]
pub enum Spelling {
    /// Makeself 2.1.4, as NVIDIA uses it.
    Head,
    Skip,
}

/// The script leaves a file behind if anyone runs it.
pub fn makeself_header(spelling: Spelling, sizes: &[u64]) -> Vec<u8> {
    let sizes = sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(" ");
    let (skip, count) = match spelling {
        Spelling::Head => ("", "8"),
        Spelling::Skip => ("skip=\"8\"", "\"$skip\""),
    };
    format!("#!/bin/sh\n# Makeself\nlabel=\"NVIDIA CUDA PACKAGE\"\nfilesizes=\"{sizes}\"\n{skip}\ntouch \"$HOME/ran\"\noffset=`head -n {count} \"$0\" | wc -c`\nexit 99\n").into()
}

pub fn makeself(spelling: Spelling, payloads: &[Vec<u8>]) -> Vec<u8> {
    [
        makeself_header(spelling, &payloads.iter().map(|payload| payload.len() as u64).collect::<Vec<_>>()),
        payloads.concat(),
    ]
    .concat()
}

pub fn runfile(entries: &[Entry]) -> Vec<u8> {
    makeself(Spelling::Head, &[gzip(&tar(entries))])
}
