//! A real Slurm, started for each test in namespaces of its own, with nothing but loopback.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::{
    kills::signal,
    support::{BINARY, Ended, NOTHING, PAUSE, Sandbox, files_below, finish, left_out, wait_until},
    workers::grid,
};

/// Runs as the first process of its namespace, so all daemons and jobs end when its input closes.
const START: &str = r#"
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname localhost
mkdir -m 755 munge state spool bin
mknod gpu0 c 1 3
mknod gpu1 c 1 5
echo "Name=gpu File=$PWD/gpu[0-1]" > gres.conf
cat > slurm.conf <<END
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$PWD/munge/socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
GresTypes=gpu
NodeName=large NodeAddr=127.0.0.3 CPUs=64 RealMemory=9000 State=DOWN
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=2000 Gres=gpu:2
PartitionName=large Nodes=large
PartitionName=main Nodes=localhost Default=YES
PartitionName=urgent Nodes=localhost PriorityTier=2
$MORE_SETTINGS
PartitionName=short Nodes=localhost MaxTime=5
PartitionName=closed Nodes=localhost State=DOWN
END
for program in sbatch squeue scancel; do
    printf '#!/bin/sh\necho %s >> "$HOME/calls"\nexec /usr/bin/%s "$@"\n' $program $program > bin/$program
    chmod +x bin/$program
done
mungekey --create --keyfile munge/key
munged --foreground --key-file munge/key --socket "$PWD/munge/socket" --pid-file munge/pid --seed-file munge/seed &
until [ -S munge/socket ]; do sleep 0.02; done
slurmctld -D &
until scontrol ping; do sleep 0.1; done
slurmd -D &
until sinfo --noheader --format=%t | grep -qx idle; do sleep 0.1; done
touch ready
read -r _
"#;

struct Cluster {
    namespace: Child,
    folder: TempDir,
}

impl Cluster {
    fn start() -> Option<Self> {
        Self::with("")
    }

    fn with(settings: &str) -> Option<Self> {
        let unshare = || {
            let mut unshare = Command::new("unshare");
            unshare.args(["--net", "--uts", "--pid", "--mount-proc", "--kill-child"]);
            unshare
        };
        if !Path::new("/usr/sbin/slurmctld").exists()
            || !unshare().arg("true").output().is_ok_and(|output| output.status.success())
        {
            left_out("the Slurm tests, which need root and what .ci/services installs");
            return None;
        }
        let folder = tempfile::tempdir().unwrap();
        let script = format!("chmod 755 .; exec > log 2>&1\n{START}");
        let mut command = unshare();
        command.args(["sh", "-ec", &script]).current_dir(folder.path()).stdin(Stdio::piped());
        command.env("SLURM_CONF", folder.path().join("slurm.conf")).env("MORE_SETTINGS", settings);
        let namespace = command.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").spawn().unwrap();
        let cluster = Self { namespace, folder };
        wait_until(|| cluster.folder.path().join("ready").exists());
        Some(cluster)
    }

    fn command(&self, sandbox: &Sandbox, program: &str) -> Command {
        let mut command = sandbox.program("nsenter");
        command.arg(format!("--net=/proc/{}/ns/net", self.namespace.id())).arg(program);
        command.env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        command
    }

    fn sh(&self, sandbox: &Sandbox, script: &str) -> String {
        finish(self.command(sandbox, "sh").args(["-ec", script]).spawn().unwrap())
            .succeeded()
            .stdout
    }

    fn start_run(&self, sandbox: &Sandbox, more: &[&str]) -> Child {
        let mut command = self.command(sandbox, BINARY);
        command.env("PATH", format!("{}/bin:/usr/bin:/bin", self.folder.path().display()));
        command.args(["run", "p.yaml", "--json", "--executor", "slurm"]).args(more).spawn().unwrap()
    }

    fn run(&self, sandbox: &Sandbox, more: &[&str]) -> Ended {
        finish(self.start_run(sandbox, more))
    }

    /// The jobs that wait or run.
    fn queued(&self, sandbox: &Sandbox) -> usize {
        self.sh(sandbox, "squeue --array --noheader").lines().count()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(self.folder.path().join("log")).unwrap_or_default());
        }
        let _ = (self.namespace.kill(), self.namespace.wait());
    }
}

/// How often termflow has called one of Slurm's programs.
fn calls(sandbox: &Sandbox, program: &str) -> usize {
    fs::read_to_string(sandbox.side("calls")).unwrap_or_default().matches(program).count()
}

fn wait_for_line(run: &mut Child, fragment: &str) {
    // Byte by byte, so that the rest stays in the pipe.
    let mut lines = BufReader::with_capacity(1, run.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(fragment)), "no `{fragment}`");
}

fn paused() -> Sandbox {
    Sandbox::new(&format!(
        r#"
stages:
  slow:
    run: echo >> "$HOME/starts"; {PAUSE}; echo done > "$out"
    outputs: {{out: file}}
    resources: {{cpus: 1, timeout: 5m}}
outputs: {{out/slow: slow}}
"#
    ))
}

fn starts(sandbox: &Sandbox) -> usize {
    fs::read_to_string(sandbox.side("starts")).unwrap_or_default().len()
}

#[test]
fn jobs_give_the_keys_and_results_of_a_local_run() {
    let Some(cluster) = Cluster::start() else { return };
    let sandbox = grid();
    let more = r#"  copied:
    run: cp "$rows" "$out"
    inputs: {rows: {from: corpus, each: document}}
    outputs: {out: table}
    env: {UNUSED: x}
    version: echo 1
    resources: {memory: 10MB}
  counted: {uses: sql, inputs: {t: copied}, with: {query: "select count(*) as n from t"}, resources: {cpus: 1}}
outputs: {out/n.csv: counted, "#;
    sandbox.edit("p.yaml", "outputs: {", more);
    let ended = cluster.run(&sandbox, &[]).succeeded();
    assert_eq!(ended.ran().len(), 9);
    assert!(ended.stderr.contains(" s on flex cpu"), "{}", ended.stderr);
    // All but the reader.
    assert_eq!(cluster.sh(&sandbox, "squeue --array --noheader --states=all").lines().count(), 8);
    assert!(files_below(&sandbox.cache().join("v1/jobs")).is_empty());
    assert_eq!(sandbox.run().ran(), NOTHING);
    sandbox.assert_equals_a_cold_run();
}

#[test]
fn resources_become_a_jobs_requests_and_failures_come_back() {
    let Some(cluster) = Cluster::start() else { return };
    let mut sandbox = Sandbox::new(
        r#"
stages:
  big:
    run: echo "$CUDA_VISIBLE_DEVICES $TOKEN" > "$out"
    env: [TOKEN]
    outputs: {out: file}
    resources: {cpus: 99, memory: 1GiB, gpus: 2, timeout: 90s}
outputs: {out/big: big}
"#,
    );
    sandbox.variables.insert("TOKEN", "hidden".to_owned());
    cluster.run(&sandbox, &["--partition", "urgent", "--account", "lab"]).succeeded();
    assert_eq!(sandbox.read("out/big"), "0,1 hidden\n");
    let job = cluster.sh(&sandbox, "squeue --noheader --states=all --format='%P %a %c %m %l %b'");
    assert_eq!(job.trim().replace("gres/", "gres:"), "urgent lab 4 1G 3:00 gres:gpu:2");

    // The default partition cannot give the CPUs of another.
    cluster.run(&sandbox, &["--force", "big"]).succeeded();
    cluster.run(&sandbox, &["--partition", "none"]).failed(2, &["partition `none` has no nodes"]);
    sandbox.edit("p.yaml", "gpus: 2", "gpus: 3");
    cluster.run(&sandbox, &["--force", "big"]).failed(1, &["`sbatch` failed", "`resources`"]);

    sandbox.write(
        "p.yaml",
        "stages: {bad: {run: 'echo why >&2; exit 7', resources: {cpus: 1, retries: 1}}}",
    );
    let ended = cluster.run(&sandbox, &[]).failed(1, &["exit status: 7", "| why"]);
    assert_eq!(ended.stderr.matches("trying again").count(), 1);
}

#[test]
fn a_cancelled_preempted_or_timed_out_job_is_reported_and_sent_again() {
    let Some(cluster) = Cluster::start() else { return };
    let sandbox = paused();
    let run = cluster.start_run(&sandbox, &[]);
    let job = "$(squeue --noheader --states=running --format=%i)";
    let interruptions = [
        format!("scancel {job}"),
        "sbatch --partition=urgent --cpus-per-task=4 --output=/dev/null --wrap=true".to_owned(),
        // The controller looks at time limits every 30 seconds.
        format!("scontrol update JobId={job} TimeLimit=0"),
    ];
    for (earlier, interruption) in interruptions.iter().enumerate() {
        wait_until(|| starts(&sandbox) > earlier);
        cluster.sh(&sandbox, interruption);
    }
    wait_until(|| starts(&sandbox) > 3);
    sandbox.resume();
    finish(run).failed(0, &["was cancelled; trying again", "was pre-empted;", "time limit;"]);
    assert_eq!(sandbox.read("out/slow"), "done\n");
}

#[test]
fn a_restarted_run_waits_for_the_job_of_a_killed_one() {
    let Some(cluster) = Cluster::start() else { return };
    let sandbox = paused();
    let first = cluster.start_run(&sandbox, &[]);
    sandbox.wait_for_pause();
    signal(&first, Signal::KILL);
    finish(first);

    let mut second = cluster.start_run(&sandbox, &[]);
    wait_for_line(&mut second, "re-attached to 1 job");
    sandbox.resume();
    assert_eq!(finish(second).succeeded().ran(), ["slow"]);
    assert_eq!((starts(&sandbox), calls(&sandbox, "sbatch")), (1, 1));
    assert_eq!(sandbox.read("out/slow"), "done\n");
}

#[test]
fn a_task_that_was_computed_while_it_waited_for_its_turn_is_not_sent() {
    let Some(cluster) = Cluster::start() else { return };
    let sandbox = paused();
    let more = r#"  gate: {run: 'until [ -e "$HOME/started" ]; do sleep 0.02; done; echo > "$out"', outputs: {out: file}}
  quick: {run: 'true', inputs: {gate: gate}, resources: {cpus: 1}}
outputs: {out/"#;
    sandbox.edit("p.yaml", "outputs: {out/", more);
    let mut run = cluster.start_run(&sandbox, &["--max-jobs", "1"]);
    wait_for_line(&mut run, "done   gate");
    sandbox.try_run(&["quick"]).succeeded();
    sandbox.resume();
    assert_eq!(finish(run).succeeded().with_status("cached"), ["quick"]);
    assert_eq!(calls(&sandbox, "sbatch"), 1);
}

#[test]
fn six_hundred_tasks_are_an_array_that_ctrl_c_cancels() {
    let Some(cluster) = Cluster::start() else { return };
    let numbers: Vec<usize> = (0..600).collect();
    let sandbox = Sandbox::new(&format!(
        "stages: {{a: {{run: 'true', matrix: {{n: {numbers:?}}}, resources: {{cpus: 1}}}}}}"
    ));
    cluster.sh(&sandbox, "sbatch --partition=closed --output=/dev/null --wrap=true");
    for (limit, queued) in [("1000", 600), ("50", 50)] {
        let mut run = cluster.start_run(&sandbox, &["--partition", "closed", "--max-jobs", limit]);
        while cluster.queued(&sandbox) < queued + 1 {
            wait_for_line(&mut run, "submitted");
        }
        assert_eq!(cluster.queued(&sandbox), queued + 1);
        signal(&run, Signal::INT);
        finish(run).failed(130, &[]);
        assert_eq!(cluster.queued(&sandbox), 1, "only the job that is not ours stays");
    }
    // Two runs; on a busy machine, a grid may go out in several rounds.
    assert!(calls(&sandbox, "sbatch") <= 20 && calls(&sandbox, "scancel") <= 20);
    assert!(files_below(&sandbox.cache().join("v1/jobs")).is_empty());
}

#[test]
fn a_failure_withdraws_the_jobs_that_wait() {
    let Some(cluster) = Cluster::start() else { return };
    let sandbox = Sandbox::new(
        r#"
stages:
  waits: {run: 'true', matrix: {n: [1, 2]}, resources: {cpus: 1}}
  fails: {run: 'until grep -q squeue "$HOME/calls"; do sleep 0.1; done; false'}
"#,
    );
    let ended = cluster.run(&sandbox, &["--partition", "closed"]).failed(1, &[]);
    assert_eq!(ended.with_status("skipped").len(), 2);
    assert_eq!(cluster.queued(&sandbox), 0);
}

#[test]
fn without_slurm_the_run_says_so_at_once() {
    let mut sandbox = paused();
    sandbox.variables.insert("PATH", sandbox.side("").display().to_string());
    sandbox.try_run(&["--executor", "slurm"]).failed(1, &["sinfo", "from which `sbatch` works"]);
}

#[test]
fn jobs_keep_within_the_clusters_limits_or_are_refused() {
    let Some(cluster) = Cluster::with("MaxArraySize=5") else { return };
    let mut sandbox = Sandbox::new(
        "stages: {a: {run: 'test \"$TOKEN\" = x', secrets: [TOKEN], matrix: {n: [1, 2, 3, 4, 5, 6, 7]}, resources: {cpus: 1, timeout: 2h}}}",
    );
    sandbox.variables.insert("TOKEN", "x".to_owned());
    assert_eq!(cluster.run(&sandbox, &["--partition", "short"]).succeeded().ran().len(), 7);

    sandbox.write("p.yaml", "stages: {a: {run: 'true', resources: {cpus: 1}}}");
    sandbox.variables.insert("SBATCH_TIMELIMIT", "60".to_owned());
    cluster
        .run(&sandbox, &["--partition", "short"])
        .failed(1, &["can never start: Slurm says PartitionTimeLimit"]);
    assert_eq!(cluster.queued(&sandbox), 0);
}

/// Naming a cluster needs Slurm's accounting, so these programs stand in for it.
#[test]
fn every_call_goes_to_the_cluster_that_sbatch_is_told_of() {
    let mut sandbox = Sandbox::new("stages: {a: {run: 'true', resources: {cpus: 1}}}");
    for (program, answer) in [
        ("sinfo", "CLUSTER: far\\n4 2000 (null) infinite main*"),
        ("scontrol", ""),
        ("sbatch", "7;far"),
        ("squeue", ""),
        ("scancel", ""),
    ] {
        sandbox.write(
            &format!("bin/{program}"),
            format!("#!/bin/sh\necho {program} \"$1\" >> \"$HOME/calls\"\nprintf '{answer}'"),
        );
    }
    sandbox.sh("chmod +x bin/*");
    sandbox.variables.extend([
        ("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display())),
        ("SBATCH_CLUSTERS", "far".to_owned()),
    ]);
    let run = sandbox.start_run(&["--executor", "slurm"]);
    let calls = || fs::read_to_string(sandbox.side("calls")).unwrap_or_default();
    wait_until(|| calls().contains("squeue"));
    signal(&run, Signal::TERM);
    finish(run);
    assert!(calls().lines().all(|call| call.ends_with(" --clusters=far")), "{}", calls());
}
