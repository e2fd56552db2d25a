//! The calls to Slurm's own programs.

use std::{
    collections::HashMap,
    env,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde::{Deserialize, Serialize};
use termflow_cache::Credentials;

use super::array::Array;
use crate::{
    error::{Diagnostic, Error, Result},
    pipeline::Task,
    run::machine::{mebibytes, wanted_gpus},
};

/// What a neural stage gets without a GPU, where locally it would take every core.
const NEURAL_CPUS: u32 = 4;

/// A cluster, and how to send jobs to it.
#[derive(Clone)]
pub struct Slurm {
    partition: Option<String>,
    account: Option<String>,
    pub(super) max_jobs: usize,
    /// This program, which the nodes must find at the same path.
    program: PathBuf,
    most_cpus: u32,
    most_mebibytes: u32,
    /// `None` where the partition has no limit.
    most_minutes: Option<u64>,
    /// The most jobs in one array.
    pub(super) max_array: usize,
    has_gpus: bool,
}

/// What a job asks for. Jobs that ask for the same share an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Needs {
    pub cpus: u32,
    pub gpus: u32,
    mebibytes: Option<u32>,
    minutes: Option<u64>,
}

/// A job as `squeue` lists it.
pub struct Listed {
    pub id: String,
    pub state: String,
    /// Why it waits.
    pub reason: String,
}

impl Listed {
    /// Whether it waits for a limit to be raised, which no amount of waiting brings about.
    pub fn can_never_start(&self) -> bool {
        let is_per_job = self.reason.contains("Max") && self.reason.contains("PerJob");
        self.state == "PENDING"
            && (is_per_job || ["PartitionTimeLimit", "PartitionNodeLimit"].contains(&&*self.reason))
    }

    /// Any other state, one that a later Slurm adds too, means that it may still give a result.
    pub fn has_ended(&self) -> bool {
        const ENDED: [&str; 9] = [
            "BOOT_FAIL",
            "CANCELLED",
            "COMPLETED",
            "DEADLINE",
            "FAILED",
            "NODE_FAIL",
            "OUT_OF_MEMORY",
            "PREEMPTED",
            "TIMEOUT",
        ];
        ENDED.contains(&self.state.as_str())
    }
}

/// By array name and index.
pub type Queue = HashMap<(String, usize), Listed>;

impl Slurm {
    /// Asks the controller what its nodes have.
    pub fn connect(
        partition: Option<String>,
        account: Option<String>,
        max_jobs: usize,
    ) -> Result<Self> {
        if cluster().is_some_and(|cluster| cluster.contains(',') || cluster == "all") {
            return Err(Error::invalid(
                "SBATCH_CLUSTERS names several clusters",
                "name the one that shares the cache's file system",
            ));
        }
        let mut sinfo = command("sinfo");
        sinfo.args(["--noheader", "--exact", "--format=%c %m %G %l %P"]);
        sinfo.args(partition.iter().map(|name| format!("--partition={name}")));
        let listed = output(sinfo).map_err(|error| {
            error.hint("--executor slurm needs a machine from which `sbatch` works")
        })?;
        // Jobs go to the default partition unless another is named.
        let mut nodes: Vec<&str> = listed
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.starts_with("CLUSTER:"))
            .collect();
        if partition.is_none() && nodes.iter().any(|node| node.ends_with('*')) {
            nodes.retain(|node| node.ends_with('*'));
        }
        let most = |column: usize| {
            let number = |node: &&str| {
                node.split_whitespace().nth(column)?.trim_end_matches('+').parse().ok()
            };
            nodes.iter().filter_map(number).max()
        };
        let (Some(most_cpus), Some(most_mebibytes)) = (most(0), most(1)) else {
            let place =
                partition.map_or("the cluster".to_owned(), |name| format!("partition `{name}`"));
            return Err(Error::invalid(
                format!("{place} has no nodes"),
                "`sinfo` lists the partitions",
            ));
        };
        let limits = nodes.iter().filter_map(|node| node.split_whitespace().nth(3));
        let most_minutes = limits
            .map(minutes)
            .collect::<Option<Vec<_>>>()
            .and_then(|limits| limits.into_iter().min());
        let program = env::current_exe().map_err(Diagnostic::system)?;
        let mut generic = nodes.iter().filter_map(|node| node.split_whitespace().nth(2));
        let has_gpus = generic.any(|resources| resources.contains("gpu"));
        Ok(Self {
            partition,
            account,
            max_jobs,
            program,
            most_cpus,
            most_mebibytes,
            most_minutes,
            max_array: max_array()?,
            has_gpus,
        })
    }

    pub(super) fn needs(&self, task: &Task) -> Needs {
        let gpus = if self.has_gpus { wanted_gpus(task).ceil() as u32 } else { 0 };
        let default = if task.in_worker() && gpus == 0 { NEURAL_CPUS } else { 1 };
        let resources = &task.resources;
        Needs {
            cpus: resources.cpus.map_or(default, u32::from).min(self.most_cpus),
            gpus,
            // To Slurm, 0 means all of a node's memory.
            mebibytes: resources
                .memory
                .map(|size| mebibytes(size.0).min(self.most_mebibytes).max(1)),
            // The job keeps to `timeout` itself. The rest is for receiving and storing.
            // One that asks for more than its partition allows would wait for ever.
            minutes: resources.timeout.map(|limit| {
                (limit.as_secs().div_ceil(60) + 1).min(self.most_minutes.unwrap_or(u64::MAX))
            }),
        }
    }

    /// Returns the array's job id. `root` is the store's.
    pub(super) fn submit(
        &self,
        array: &Array,
        needs: Needs,
        root: &Path,
    ) -> Result<String, Diagnostic> {
        let mut sbatch = command("sbatch");
        // A job that Slurm started again would run beside the one that replaces it.
        sbatch.args(["--parsable", "--no-requeue", "--export=ALL", "--nodes=1", "--ntasks=1"]);
        let options = [
            ("job-name", Some(array.name.clone())),
            ("array", Some(format!("0-{}", array.tasks.len().saturating_sub(1)))),
            ("output", Some(array.log("%a"))),
            ("cpus-per-task", Some(needs.cpus.to_string())),
            ("gres", (needs.gpus > 0).then(|| format!("gpu:{}", needs.gpus))),
            ("mem", needs.mebibytes.map(|size| format!("{size}M"))),
            ("time", needs.minutes.map(|minutes| minutes.to_string())),
            ("partition", self.partition.clone()),
            ("account", self.account.clone()),
        ];
        sbatch.args(
            options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))),
        );
        sbatch.arg("--chdir").arg(root).arg(array.script()).arg(&self.program);
        sbatch.arg("--cache").args(root.parent()).arg("job").arg(&array.folder);
        let printed = output(sbatch).map_err(|error| {
            error.hint("check the stage's `resources`, --partition, --account and --max-jobs")
        })?;
        Ok(printed.trim().split(';').next().unwrap_or_default().to_owned())
    }
}

/// One call, however many jobs there are.
pub fn queue<'a>(arrays: impl Iterator<Item = &'a Array>) -> Result<Queue, Diagnostic> {
    let names: Vec<&str> = arrays.map(|array| array.name.as_str()).collect();
    if names.is_empty() {
        return Ok(Queue::new());
    }
    let mut squeue = command("squeue");
    squeue.args([
        "--me",
        "--all",
        "--array",
        "--noheader",
        "--states=all",
        "--format=%j %K %i %T %r",
    ]);
    squeue.arg(format!("--name={}", names.join(",")));
    let job = |line: &str| {
        let [name, index, id, state, ref reason @ ..] =
            *line.split_whitespace().collect::<Vec<_>>()
        else {
            return None;
        };
        Some((
            (name.to_owned(), index.parse().ok()?),
            Listed { id: id.to_owned(), state: state.to_owned(), reason: reason.join(" ") },
        ))
    };
    Ok(output(squeue)?.lines().filter_map(job).collect())
}

pub fn cancel(array: &Array, only_pending: bool) -> Result<(), Diagnostic> {
    let mut scancel = command("scancel");
    scancel.arg("--quiet").arg(format!("--name={}", array.name));
    scancel.args(only_pending.then_some("--state=PENDING"));
    output(scancel).map(drop)
}

pub fn cancel_job(job: &Listed) -> Result<(), Diagnostic> {
    let mut scancel = command("scancel");
    scancel.arg("--quiet").arg(&job.id);
    output(scancel).map(drop)
}

/// A time limit as `sinfo` prints it, `[days-][hours:]minutes:seconds`. `None` for `infinite`.
fn minutes(limit: &str) -> Option<u64> {
    let (days, time) = limit.split_once('-').unwrap_or(("0", limit));
    let seconds = time
        .split(':')
        .try_fold(0, |seconds, part| Some(60 * seconds + part.parse::<u64>().ok()?))?;
    Some(days.parse::<u64>().ok()? * 24 * 60 + seconds / 60)
}

/// `MaxArraySize` bounds an array's indexes, and `max_array_tasks` may bound their number further.
fn max_array() -> Result<usize> {
    const SLURMS_DEFAULT: usize = 1001;
    let mut scontrol = command("scontrol");
    scontrol.args(["show", "config"]);
    let config = output(scontrol).unwrap_or_default().replace(' ', "");
    let settings = config.split(['\n', ',']).filter_map(|setting| {
        setting.split_once("MaxArraySize=").or(setting.split_once("max_array_tasks="))
    });
    match settings.filter_map(|(_, size)| size.parse().ok()).min().unwrap_or(SLURMS_DEFAULT) {
        0 => Err(Error::invalid(
            "this cluster takes no job arrays",
            "ask its administrator to raise MaxArraySize",
        )),
        size => Ok(size),
    }
}

/// Only `sbatch` reads this variable, so the other programs would look for its jobs elsewhere.
fn cluster() -> Option<String> {
    env::var("SBATCH_CLUSTERS").ok().filter(|name| !name.is_empty())
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.args(cluster().map(|name| format!("--clusters={name}")));
    // A user's filters would hide our jobs, and the controller keeps a copy of a job's variables.
    let is_unwanted = |name: &str| {
        ["SQUEUE_", "SINFO_", "SCANCEL_"].iter().any(|start| name.starts_with(start))
            || ["SBATCH_WAIT", "CUDA_VISIBLE_DEVICES"].contains(&name)
            || Credentials::is_setting(name)
    };
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_unwanted)) {
        command.env_remove(name);
    }
    // Ctrl-C must not cut a submission short, and so leave a job that nobody knows of.
    command.stdin(Stdio::null()).process_group(0);
    command
}

fn output(mut command: Command) -> Result<String, Diagnostic> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| Diagnostic::system(error).at(&program))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ");
        return Err(Diagnostic::input(format!("`{program}` failed: {complaint}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
