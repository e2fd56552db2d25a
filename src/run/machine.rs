//! Shares the machine's cores, memory and GPUs among tasks. A request beyond what the machine has
//! is cut down to that, so that a pipeline written for a server still runs on a laptop.

use std::{
    process::Command,
    sync::{Arc, Mutex, OnceLock},
};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::{locked, worker};
use crate::pipeline::Task;

/// A card is shared in thousandths.
const WHOLE_CARD: u32 = 1000;

pub struct Machine {
    cpus: Counted,
    /// Threads beyond the real cores would only slow a task down.
    pub cores: u32,
    /// In MiB. Like the GPUs, it is looked up only when a task asks for it.
    memory: OnceLock<Counted>,
    gpus: OnceLock<Arc<Gpus>>,
}

struct Counted {
    total: u32,
    free: Arc<Semaphore>,
}

struct Gpus {
    ids: Vec<String>,
    free: Mutex<Vec<u32>>,
    released: Notify,
}

/// What a task may use.
#[derive(Clone, PartialEq, Eq)]
pub struct Share {
    pub threads: u32,
    pub cards: Vec<String>,
    /// Of each card.
    thousandths: u32,
    pub memory: Option<u64>,
}

/// A task's share, until it is released or dropped.
pub struct Grant {
    pub share: Share,
    held: Mutex<Option<Held>>,
}

struct Held {
    _cards: Option<Cards>,
    _permits: [Option<OwnedSemaphorePermit>; 2],
}

/// The cards that a task asks for, where there are any.
pub fn wanted_gpus(task: &Task) -> f64 {
    match task.in_worker() {
        true if worker::tuned_worker().is_none() => 0.0,
        neural => task.resources.gpus.unwrap_or(if neural { 1.0 } else { 0.0 }),
    }
}

struct Cards {
    gpus: Arc<Gpus>,
    taken: Vec<usize>,
    share: u32,
}

impl Counted {
    fn new(total: u32) -> Self {
        Self { total, free: Arc::new(Semaphore::new(total as usize)) }
    }

    async fn take(&self, wanted: u32) -> Option<OwnedSemaphorePermit> {
        self.free.clone().acquire_many_owned(wanted.min(self.total)).await.ok()
    }
}

impl Machine {
    pub fn new(jobs: Option<u32>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        Self {
            cpus: Counted::new(jobs.unwrap_or(cores)),
            cores,
            memory: OnceLock::new(),
            gpus: OnceLock::new(),
        }
    }

    /// Everyone takes GPUs, then memory, then cores, so nobody waits for what a waiter holds.
    pub async fn grant(&self, task: &Task) -> Grant {
        let wanted = wanted_gpus(task);
        let gpus = (wanted > 0.0)
            .then(|| self.gpus.get_or_init(Gpus::find))
            .filter(|gpus| !gpus.ids.is_empty());
        let cards = match gpus {
            Some(gpus) => Some(gpus.take(wanted).await),
            None => None,
        };
        let memory = match task.resources.memory {
            Some(size) => {
                self.memory
                    .get_or_init(|| Counted::new(mebibytes(total_memory())))
                    .take(mebibytes(size.0))
                    .await
            }
            None => None,
        };
        let default = if task.in_worker() && cards.is_none() { self.cores } else { 1 };
        let cpus = task.resources.cpus.map_or(default, u32::from).min(self.cpus.total);
        let share = Share {
            threads: cpus.min(self.cores),
            cards: cards.iter().flat_map(Cards::ids).collect(),
            thousandths: cards.as_ref().map_or(0, |cards| cards.share),
            memory: task.resources.memory.map(|size| size.0),
        };
        let held = Held { _cards: cards, _permits: [memory, self.cpus.take(cpus).await] };
        Grant { share, held: Mutex::new(Some(held)) }
    }

    /// A core that no task has or waits for.
    pub fn spare_core(&self) -> Option<OwnedSemaphorePermit> {
        self.cpus.free.clone().try_acquire_owned().ok()
    }
}

pub fn mebibytes(bytes: u64) -> u32 {
    u32::try_from(bytes.div_ceil(1 << 20)).unwrap_or(u32::MAX)
}

/// Where the system does not tell, there is no limit.
fn total_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

impl Gpus {
    fn find() -> Arc<Self> {
        let listed = std::env::var("CUDA_VISIBLE_DEVICES").unwrap_or_else(|_| {
            // UUIDs, since CUDA and nvidia-smi may number the cards differently.
            let output = Command::new("nvidia-smi")
                .args(["--query-gpu=uuid", "--format=csv,noheader"])
                .output();
            let output = output.ok().filter(|output| output.status.success());
            output
                .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
                .unwrap_or_default()
        });
        // CUDA stops at the first entry that is no device, such as `-1`.
        let is_device = |id: &&str| {
            id.parse::<u32>().is_ok() || id.starts_with("GPU-") || id.starts_with("MIG-")
        };
        let ids: Vec<String> = listed
            .split([',', '\n'])
            .map(str::trim)
            .take_while(is_device)
            .map(str::to_owned)
            .collect();
        Arc::new(Self {
            free: Mutex::new(vec![WHOLE_CARD; ids.len()]),
            ids,
            released: Notify::new(),
        })
    }

    async fn take(self: &Arc<Self>, wanted: f64) -> Cards {
        let number = (wanted.ceil() as usize).min(self.ids.len());
        let share = ((wanted * f64::from(WHOLE_CARD)) as u32).clamp(1, WHOLE_CARD);
        loop {
            let released = self.released.notified();
            if let Some(taken) = self.try_take(number, share) {
                return Cards { gpus: self.clone(), taken, share };
            }
            released.await;
        }
    }

    /// The emptiest cards first, so that tasks share one only when they must.
    fn try_take(&self, number: usize, share: u32) -> Option<Vec<usize>> {
        let mut free = locked(&self.free);
        let mut cards: Vec<usize> = (0..free.len()).filter(|&card| free[card] >= share).collect();
        cards.sort_by_key(|&card| std::cmp::Reverse(free[card]));
        let taken = cards.get(..number)?;
        taken.iter().for_each(|&card| free[card] -= share);
        Some(taken.to_vec())
    }
}

impl Cards {
    fn ids(&self) -> impl Iterator<Item = String> {
        self.taken.iter().map(|&card| self.gpus.ids[card].clone())
    }
}

impl Drop for Cards {
    fn drop(&mut self) {
        let mut free = locked(&self.gpus.free);
        self.taken.iter().for_each(|&card| free[card] += self.share);
        self.gpus.released.notify_waiters();
    }
}

impl Grant {
    /// Lets the next task start.
    pub fn release(&self) {
        locked(&self.held).take();
    }
}

impl Share {
    /// Tells a child process what is its to use.
    pub fn variables(&self) -> [(&'static str, String); 4] {
        let threads = |name| (name, self.threads.to_string());
        let cards = ("CUDA_VISIBLE_DEVICES", self.cards.join(","));
        [threads("TERMFLOW_CPUS"), threads("OMP_NUM_THREADS"), threads("RAYON_NUM_THREADS"), cards]
    }
}
