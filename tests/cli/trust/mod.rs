//! What a repository, a neighbour, a default or a slip can do to the user.

mod caches;
mod default;
mod deleting;
mod hostile_clones;
mod identity;
mod project_files;
mod python;
mod switching;

use crate::support::*;

impl Sandbox {
    /// Types `lines` into an interactive bash that has the hook.
    pub fn hooked(&self, lines: &str) -> Run {
        let input = format!("PS1= PS2=; unset HISTFILE\neval \"$(cudaup hook bash)\"\n{lines}\n");
        Run::of(self.command("setsid").args(["-w", "bash", "--norc", "--noediting", "-i"]), input)
    }
}

#[test]
fn a_closed_stdout_changes_no_exit_status_and_stops_no_repair() {
    let sandbox = Sandbox::new();
    sandbox.install(&["11.8.0", "12.4.1"]).sh(r#"rm "$CUDAUP_HOME"/toolkits/*/bin/nvcc"#).ok();
    let status = |arguments: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(CUDAUP);
        command.args(arguments.split(' ')).stdout(writer).stderr(std::process::Stdio::null()).status().unwrap().code()
    };
    for (arguments, expected) in [
        ("verify", 3),
        ("verify --json", 3),
        ("doctor", 3),
        ("suggest torch==2.99 --json", 1),
        ("list", 0),
        ("verify --repair", 0),
    ] {
        assert_eq!(status(arguments), Some(expected), "{arguments}");
    }
    sandbox.run("verify").ok();
}

#[test]
fn the_executable_is_position_independent() {
    const SHARED_OBJECT: [u8; 2] = [3, 0];
    let mut header = [0; 18];
    std::io::Read::read_exact(&mut std::fs::File::open(CUDAUP).unwrap(), &mut header).unwrap();
    assert_eq!(header[16..], SHARED_OBJECT);
}
