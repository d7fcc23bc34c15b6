//! Generated commands do the same under `run` as under `exec`.

use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Child;
use std::thread::JoinHandle;

use cudaup::util::process::status_fields;
use rustix::process::Pid;
use rustix::pty::{self, OpenptFlags};

use super::wait_until;
use crate::support::*;

#[derive(Debug, Clone, Copy)]
enum Stream {
    File,
    Pipe,
    ClosedPipe,
    FullDisk,
    Terminal,
    Socket,
}

#[derive(Debug, Clone, Copy)]
enum Target {
    Process,
    Group,
    /// As Slurm signals a job.
    EachProcess,
}

#[derive(Debug)]
struct Scenario {
    stdout: Stream,
    /// `None` for `2>&1`.
    stderr: Option<Stream>,
    steps: Vec<String>,
    signal: Option<(i32, Target)>,
    ignores_child_signal: bool,
}

#[derive(PartialEq)]
struct Outcome {
    status: (Option<i32>, Option<i32>),
    report: String,
    outputs: Vec<Vec<u8>>,
}

impl Scenario {
    fn generate(random: &mut fastrand::Rng) -> Self {
        use Stream::*;
        let mut stream = || [File, Pipe, Pipe, ClosedPipe, FullDisk, Terminal, Socket][random.usize(..7)];
        let (stdout, stderr) = (stream(), stream());
        let write = |random: &mut fastrand::Rng| {
            format!("{}{}", ["o", "e"][random.usize(..2)], [1, 30, 9000][random.usize(..3)])
        };
        let (mut steps, mut signal) = (Vec::new(), None);
        if random.bool() {
            // glibc keeps 32 and 33 for itself, and SIGSTOP has a test of its own.
            let number =
                random.choice((1..=64).filter(|it| ![libc::SIGSTOP, 32, 33].contains(it)).collect::<Vec<_>>()).unwrap();
            let is_fatal = ![17, 18, 20, 21, 22, 23, 28].contains(&number);
            let is_handled = number != libc::SIGKILL && (!is_fatal || random.u8(..4) > 0);
            steps.push(format!("{}{number}", if is_handled { "h" } else { "w" }));
            signal = Some((number, [Target::Process, Target::Group, Target::EachProcess][random.usize(..3)]));
        }
        if signal.is_none() && random.bool() {
            steps.push("b50".into());
        }
        steps.extend((0..random.u8(..4)).map(|_| write(random)).collect::<Vec<_>>());
        steps.push(["x0", "x0", "x3", "k15", "k40"][random.usize(..5)].into());
        let stderr = if random.bool() { Some(stderr) } else { None };
        Self { stdout, stderr, steps, signal, ignores_child_signal: random.u8(..4) == 0 }
    }

    fn play(&self, sandbox: &Sandbox, how: &str) -> Outcome {
        sandbox.sh("rm -f report ready exited finished output*").ok();
        let (mut command, mut readers) = (sandbox.command(CUDAUP), Vec::new());
        let stdout = open(sandbox, self.stdout, &mut readers);
        let stderr = self.stderr.map_or_else(|| stdout.try_clone().unwrap(), |kind| open(sandbox, kind, &mut readers));
        command.args([how, "--", "../actor"]).args(&self.steps).stdout(stdout).stderr(stderr).process_group(0);
        let action = if self.ignores_child_signal { libc::SIG_IGN } else { libc::SIG_DFL };
        // SAFETY: the closure makes two system calls, and allocates nothing.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGCHLD, action);
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                Ok(())
            })
        };
        let mut child = command.spawn().unwrap();
        drop(command);
        if let Some((signal, target)) = self.signal {
            wait_until(|| sandbox.path("work/ready").exists());
            send(&child, signal, target);
        }
        let status = child.wait().unwrap();
        sandbox.write("work/exited", "");
        if self.steps[0].starts_with('b') {
            wait_until(|| sandbox.path("work/finished").exists());
        }
        let outputs = readers.into_iter().map(|read| without_explanation(&read())).collect();
        Outcome { status: (status.code(), status.signal()), report: sandbox.read("work/report"), outputs }
    }
}

type Reader = Box<dyn FnOnce() -> Vec<u8>>;

fn open(sandbox: &Sandbox, kind: Stream, readers: &mut Vec<Reader>) -> OwnedFd {
    let (ours, its): (OwnedFd, OwnedFd) = match kind {
        Stream::File => {
            let path = sandbox.path(format!("work/output{}", readers.len()));
            let file = File::create(&path).unwrap();
            readers.push(Box::new(move || std::fs::read(path).unwrap()));
            return file.into();
        }
        Stream::FullDisk => return File::create("/dev/full").unwrap().into(),
        Stream::ClosedPipe => {
            let writer = File::from(OwnedFd::from(std::io::pipe().unwrap().1));
            // Another test's child may hold the reading end until it has started its program.
            wait_until(|| std::io::Write::write(&mut &writer, b"x").is_err());
            return writer.into();
        }
        Stream::Pipe => std::io::pipe().map(|(ours, its)| (ours.into(), its.into())).unwrap(),
        Stream::Socket => UnixStream::pair().map(|(ours, its)| (ours.into(), its.into())).unwrap(),
        Stream::Terminal => {
            let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
            let ours = pty::openpt(flags).unwrap();
            pty::unlockpt(&ours).unwrap();
            let its = rustix::fs::open(pty::ptsname(&ours, Vec::new()).unwrap(), flags.into(), 0.into()).unwrap();
            (ours, its)
        }
    };
    let reading: JoinHandle<Vec<u8>> = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        // A terminal ends with an error.
        let _ = File::from(ours).read_to_end(&mut bytes);
        bytes
    });
    readers.push(Box::new(move || reading.join().unwrap()));
    its
}

fn send(child: &Child, signal: i32, target: Target) {
    let leader = child.id() as i32;
    let pids = match target {
        Target::Process => vec![leader],
        Target::Group => vec![-leader],
        Target::EachProcess => in_group(leader),
    };
    // SAFETY: it touches no memory of this process.
    pids.into_iter().for_each(|pid| _ = unsafe { libc::kill(pid, signal) });
}

fn in_group(leader: i32) -> Vec<i32> {
    let pids = std::fs::read_dir("/proc").unwrap().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    pids.filter(|pid| status_fields(Pid::from_raw(*pid).unwrap()).get(2) == Some(&leader.to_string())).collect()
}

fn without_explanation(bytes: &[u8]) -> Vec<u8> {
    bytes
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| !line.starts_with(b"cudaup:"))
        .collect::<Vec<_>>()
        .concat()
}

fn with_actor() -> Option<Sandbox> {
    if !has(&["cc"]) {
        return None;
    }
    let sandbox = Sandbox::new().project("work", "12.4").with("CUDAARCHS", "80");
    sandbox.install(&["12.4.1"]).sh(&format!("cc '{REPOSITORY}/tests/cli/jobs/actor.c' -o ../actor")).ok();
    Some(sandbox)
}

#[test]
fn generated_commands_do_the_same_under_run_and_exec() {
    let Some(sandbox) = with_actor() else { return };
    let mut random = fastrand::Rng::with_seed(setting("CUDAUP_TEST_SEED", 1));
    for _ in 0..setting("CUDAUP_TEST_COMMANDS", 60) {
        let scenario = Scenario::generate(&mut random);
        let [exec, run] = ["exec", "run"].map(|how| scenario.play(&sandbox, how));
        let summary = |it: &Outcome| {
            format!("{:?} {} {:?}", it.status, it.report, Vec::from_iter(it.outputs.iter().map(Vec::len)))
        };
        assert!(exec == run, "{scenario:?}\nexec: {}\nrun: {}", summary(&exec), summary(&run));
    }
}

#[test]
fn run_and_its_command_stop_and_continue_together() {
    let Some(sandbox) = with_actor() else { return };
    let mut child = sandbox.command(CUDAUP).args(["run", "--", "../actor", "h10"]).process_group(0).spawn().unwrap();
    wait_until(|| sandbox.path("work/ready").exists());
    let run = child.id() as i32;
    let is_actor = |pid: &i32| std::fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "actor\n");
    let actor = in_group(run).into_iter().find(is_actor).unwrap();
    let is_stopped = |pid: i32| status_fields(Pid::from_raw(pid).unwrap())[0] == "T";
    for (stopped, signal, continued) in [
        (run, libc::SIGSTOP, run),
        (actor, libc::SIGSTOP, actor),
        (-run, libc::SIGSTOP, run),
        (run, libc::SIGTSTP, -run),
    ] {
        // SAFETY: neither call touches memory of this process.
        unsafe { libc::kill(stopped, signal) };
        wait_until(|| is_stopped(run) && is_stopped(actor));
        unsafe { libc::kill(continued, libc::SIGCONT) };
        wait_until(|| !is_stopped(run) && !is_stopped(actor));
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    send(&child, libc::SIGUSR1, Target::Process);
    assert!(child.wait().unwrap().success());
}

#[test]
fn lines_of_several_writers_stay_whole_and_a_third_descriptor_keeps_its_place() {
    let Some(sandbox) = with_actor() else { return };
    let together = "for n in 1 2 3; do cudaup run -- ../actor o20000 & done | grep -avc '^1: line [0-9]* ..$' || :";
    sandbox.with("LANG", "C").sh(together).prints_only("0");
    let in_turns = "cudaup run -- sh -c 'for n in $(seq 200); do echo $n; echo $n >&3; done' 3>&1 | uniq | wc -l";
    sandbox.sh(in_turns).prints_only("200");
}

#[test]
fn a_failure_is_explained_from_a_file_and_from_the_end_of_much_output() {
    let sandbox = Sandbox::new().project("work", "12.4");
    sandbox.publish_redist("12.4.1");
    let error = "a.cu:1: fatal error: cublas.h: No such file or directory";
    sandbox.script("bin/build", &format!("seq $1; sleep 0.1; echo '{error}'; exit 2"));
    sandbox.sh("cudaup run -- build 1 >>log").status(2).says("component-missing");
    sandbox.sh("cudaup run -- false >>log").status(1).never("component-missing");
    sandbox.sh("cudaup run -- build 2000000 | tail -1").status(2).says("component-missing").prints(error);
}
