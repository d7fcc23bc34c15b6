//! Jobs under a real Slurm, which runs on loopback for the length of the test. It needs root.

use crate::stock::*;
use crate::support::*;

const RANKS: usize = 8;

struct Cluster(Sandbox);

impl Cluster {
    fn start(sandbox: Sandbox) -> Self {
        let free_port = || std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (folder, host) = (sandbox.dir("slurm").display().to_string(), sandbox.sh("hostname -s").ok().out);
        let settings = format!(
            "ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={}\nSlurmdPort={}\n\
             SlurmUser=root\nAuthType=auth/none\nCredType=cred/none\nProctrackType=proctrack/linuxproc\n\
             TaskPlugin=task/none\nMpiDefault=none\nSlurmdParameters=config_overrides\nReturnToService=2\n\
             StateSaveLocation={folder}\nSlurmdSpoolDir={folder}\nSlurmctldPidFile={folder}/ctld.pid\n\
             SlurmdPidFile={folder}/d.pid\nSlurmctldLogFile={folder}/ctld.log\nSlurmdLogFile={folder}/d.log\n\
             NodeName={host} NodeAddr=127.0.0.1 CPUs={RANKS}\nPartitionName=all Nodes=ALL Default=YES\n",
            free_port(),
            free_port(),
            host = host.trim(),
        );
        let cluster = Self(sandbox.with("SLURM_CONF", sandbox.write("slurm/slurm.conf", settings)));
        cluster.sh("slurmctld >/dev/null 2>&1; slurmd >/dev/null 2>&1; await 'sinfo -h | grep -q idle'").ok();
        cluster
    }

    fn sh(&self, script: &str) -> Run {
        let helper = r#"await() { for _ in $(seq 600); do eval "$1" && return; sleep 0.1; done; tail ../slurm/*.log >&2; return 1; }"#;
        self.0.sh(&format!("{helper}\n{script}"))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.sh("scancel -u root; kill $(cat ../slurm/*.pid)");
    }
}

/// Builds and runs a kernel, then counts SIGUSR1.
const RANK: &str = r#"set -eu
nvcc kernel.cu -o "kernel-$$"
exec ./actor-here "$(./kernel-$$)""#;

/// Waits for the signal in a folder of its own.
const ACTOR_HERE: &str = r#"mkdir "rank-$$"; cd "rank-$$"; echo "$1" >built; exec ../actor h10"#;

#[test]
#[ignore = "real toolkits"]
fn eight_ranks_on_an_empty_store_build_with_the_pin_and_each_gets_a_signal_once() {
    if !has(&["slurmctld", "slurmd", "sbatch", "mpirun"]) {
        return;
    }
    if !rustix::process::getuid().is_root() {
        return cannot_run("Slurm's daemons need root");
    }
    let sandbox = online().project("work", "12.4").with("CUDAARCHS", "80");
    sandbox.script("work/rank", RANK);
    sandbox.script("work/actor-here", ACTOR_HERE);
    sandbox.sh(&format!("cc '{REPOSITORY}/tests/cli/jobs/actor.c' -o actor")).ok();
    let cluster = Cluster::start(sandbox);
    // Each launcher with the flags that make `scancel` reach its ranks.
    let launchers = [
        (format!("srun -n {RANKS} cudaup run -- ./rank"), ""),
        (format!("exec mpirun --allow-run-as-root --oversubscribe -n {RANKS} cudaup run -- ./rank"), "--batch"),
        (format!("trap : USR1; for n in $(seq {RANKS}); do cudaup run -- ./rank & done; wait; wait"), "--full"),
    ];
    for (launcher, flags) in launchers {
        cluster.0.script("work/job", &launcher);
        let script = format!(
            r#"rm -rf "$CUDAUP_HOME" rank-* slurm-*.out; trap 'cat slurm-*.out >&2' EXIT
            job=$(sbatch --parsable -n {RANKS} job)
            for _ in 1 2 3 4 5; do await '[ "$(ls rank-*/ready 2>/dev/null | wc -l)" = {RANKS} ]' && break; done
            scancel --signal USR1 {flags} "$job"; await '[ -z "$(squeue -h)" ]'
            cat rank-*/built | grep -c 12040; cat rank-*/report | grep -c 'came 1 times'
            grep -c 'Installing CUDA' slurm-*.out; grep -c 'Host compiler' slurm-*.out"#
        );
        cluster.sh(&script).prints_only(format!("{RANKS}\n{RANKS}\n1\n1"));
    }
}
