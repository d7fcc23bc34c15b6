//! gcc from conda-forge, wrapped so that it behaves like a compiler of the system.

use crate::apply::merge;
use crate::environment::cross;
use crate::model::platform::Platform;
use crate::store::draft::Draft;
use crate::util::error::{Result, error};

pub fn finish(draft: &mut Draft) -> Result<()> {
    merge::tidy(draft);
    if draft.receipt.header.platform == Platform::X86_64 && draft.has(cross::MANAGED_CXX) {
        return Ok(());
    }
    let (cpu, major) = (draft.receipt.header.platform.cpu(), draft.receipt.header.version.major());
    // A gcc newer than the table always links statically.
    let libstdcxx = crate::host::libstdcxx::release_of_gcc(major).unwrap_or(99);
    for name in ["gcc", "g++"] {
        let driver = draft
            .below("bin")
            .find(|path| path.ends_with(&format!("-linux-gnu-{name}")) && crate::model::origin::is_relative_path(path));
        let driver =
            driver.ok_or_else(|| error!("conda-forge's gcc {major} has no {name}").hint("choose another gcc@N"))?;
        let script = include_str!("../../../shims/managed-gcc.sh").replace("@DRIVER@", &driver["bin/".len()..]);
        let script = script.replace("@CPU@", cpu).replace("@LIBSTDCXX@", &libstdcxx.to_string());
        draft.put_script(&format!("host/{name}"), script.as_bytes())?;
    }
    // In specs rather than as flags, which would make `g++ -v` try to link.
    let specs = "*link:\n+ -rpath-link %:getenv(CUDAUP_SYSTEM_LIBDIR /)\n\n*link_libgcc:\n+ -L%:getenv(CUDAUP_SYSTEM_LIBDIR /)\n\n";
    draft.put_text("host/specs", specs.as_bytes())?;
    // Linker scripts that send each run-time library to the system's copy.
    for (runtime, libstdcxx) in [("shared", "-l:libstdc++.so.6"), ("static", "-l:libstdc++.a -lpthread")] {
        for (library, input) in
            [("stdc++", libstdcxx), ("gcc_s", "-l:libgcc_s.so.1 -lgcc"), ("gomp", "-l:libgomp.so.1")]
        {
            draft.put_text(&format!("host/{runtime}/lib{library}.so"), format!("GROUP({input})\n").as_bytes())?;
        }
    }
    Ok(())
}
