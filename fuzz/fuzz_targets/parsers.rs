//! Every parser that this project wrote. The first byte chooses one.

#![no_main]

use std::ops::ControlFlow;

use cudaup::detect::project_files;
use cudaup::detect::requirement::Requirement;
use cudaup::download::netrc;
use cudaup::environment::state::{self, State};
use cudaup::project::manifest::Manifest;
use cudaup::util::vars::Vars;
use cudaup::archive::makeself::MakeselfHeader;
use cudaup::host::{driver, fatbin, ld_cache, ld_debug};
use cudaup::project::{lock::LockFile, pin};
use cudaup::source::pypi::page;
use cudaup::util::text;
use cudaup::model::version::{Request, Version};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, mut bytes)) = input.split_first() else { return };
    let decoded = text::decode(bytes);
    match choice % 14 {
        0 => drop(MakeselfHeader::read(&mut bytes)),
        1 => {
            if let Ok(request) = pin::parse(&decoded) {
                assert_eq!(pin::parse(&request.to_string()).unwrap(), request);
                assert!(!request.to_string().contains('/'));
            }
        }
        2 => {
            let _ = decoded.parse::<Request>().map(|request| request.nvcc_number_hint());
            let _ = Version::leading(&decoded).map(|version| version.nearest(&[Version::new(&[12, 4])]).cloned());
        }
        3 => drop(LockFile::parse(&decoded)),
        4 => {
            let mut found = driver::Driver::default();
            found.level.version = driver::module_version(&decoded);
            found.take_library_answer(&decoded);
            found.take_smi_answer(&decoded);
            found.level.fit(&Version::new(&[12, 4]));
        }
        5 => drop(ld_cache::parse(bytes)),
        6 => drop(netrc::login(&decoded, "a", true)),
        7 => {
            let mut vars = Vars::default();
            vars.set(state::VARIABLE, decoded.replace('\0', ""));
            vars.set("PATH", "/a:/b");
            let state = State::read(&vars);
            // These end up in shell code.
            assert!(state.names().all(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')));
            state.write(&mut state.undo(&vars, &[]));
        }
        8 => {
            for parse in project_files::PARSERS {
                let _ = parse(&decoded);
            }
        }
        9 => {
            let file = std::env::temp_dir().join(format!("cudaup-fuzz-{}.toml", std::process::id()));
            std::fs::write(&file, bytes).unwrap();
            let _ = Manifest::read(&file);
        }
        10 => {
            let page = cudaup::download::Location::parse("http://index/simple/a/".as_ref()).unwrap();
            for wheel in page::parse("a", bytes, &page).unwrap_or_default() {
                assert!(wheel.location.is_remote() && !wheel.file.contains('/'));
                let _ = page::oldest_glibc(&wheel.file);
            }
        }
        11 => {
            let file = std::env::temp_dir().join(format!("cudaup-fuzz-{}.bin", std::process::id()));
            std::fs::write(&file, bytes).unwrap();
            // As a program or a wheel, and as the bare section, which no mutation would reach inside a program.
            let _ = cudaup::diagnose::inspect::read(&file);
            let _ = fatbin::walk(&std::fs::File::open(&file).unwrap(), 0..bytes.len() as u64, |_, _| ControlFlow::Continue(()));
        }
        12 => decoded.lines().for_each(|line| ld_debug::LoaderLog::default().read_line(line)),
        _ => drop(Requirement::parse(&decoded).map(|requirement| cudaup::detect::builds::of(&requirement))),
    }
});
