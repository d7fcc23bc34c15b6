//! Projects that were written for another machine or another year.

mod choice;
mod flags;
mod usual_folder;

use crate::support::*;

/// A project that is pinned to 12.4 and has this Makefile.
fn with_makefile(makefile: &str) -> Sandbox {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    sandbox.write("work/a.cu", "__global__ void k() {}");
    sandbox.write("work/Makefile", makefile);
    sandbox.with("XDG_RUNTIME_DIR", sandbox.dir("runtime"))
}
