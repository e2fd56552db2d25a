//! The one thread that talks to Slurm. It gathers tickets into arrays and asks about all jobs at
//! once, ever less often. Successes are read from the cache, at no cost to the controller.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::PathBuf,
    sync::{
        Arc,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use indexmap::IndexMap;
use termflow_cache::Digest;
use tokio::sync::mpsc::UnboundedSender;

use super::{
    array::Array,
    commands::{self, Listed, Needs, Queue, Slurm},
    ticket::{Ticket, Verdict},
};
use crate::{
    error::{Diagnostic, Error, count},
    run::Engine,
};

/// Tickets that follow each other within this time are submitted together.
const GATHER: Duration = Duration::from_millis(200);

pub enum Message {
    Submit(Request),
    /// Jobs that have not started are withdrawn.
    Stop,
    /// All jobs are cancelled, and the thread ends.
    Cancel,
    Finish,
}

pub struct Request {
    pub ticket: Arc<Ticket>,
    /// Closed without an ending if the request was withdrawn.
    pub news: UnboundedSender<News>,
}

pub enum News {
    Running {
        job: String,
        log: PathBuf,
    },
    Refused(Error),
    /// No job is needed.
    Stored(Digest),
    /// `job` is `None` if Slurm has forgotten it, or was not asked since the verdict is a success.
    Ended {
        job: Option<Listed>,
        verdict: Option<Verdict>,
        log: PathBuf,
    },
}

impl Request {
    fn tell(&self, news: News) {
        // Nobody listens after an interruption.
        let _ = self.news.send(news);
    }
}

struct Awaited {
    array: Array,
    /// False if an earlier run submitted it.
    own: bool,
    /// By index, with whether the job was seen running.
    jobs: BTreeMap<usize, (Request, bool)>,
}

pub struct Dispatcher {
    engine: Arc<Engine>,
    slurm: Slurm,
    unsent: Vec<Request>,
    awaited: Vec<Awaited>,
    started: Instant,
    next_submission: Instant,
    next_poll: Instant,
    stopping: bool,
    /// Whether the last `squeue` failed, and the user was told.
    unreachable: bool,
}

impl Dispatcher {
    pub fn new(engine: Arc<Engine>, slurm: Slurm) -> Self {
        let now = Instant::now();
        Self {
            engine,
            slurm,
            unsent: Vec::new(),
            awaited: Vec::new(),
            started: now,
            next_submission: now,
            next_poll: now,
            stopping: false,
            unreachable: false,
        }
    }

    pub fn run(mut self, messages: Receiver<Message>) {
        loop {
            let pause = if self.unsent.is_empty() { self.interval() / 10 } else { GATHER };
            match messages.recv_timeout(pause) {
                Ok(Message::Submit(request)) => {
                    self.unsent.extend((!self.stopping).then_some(request))
                }
                Ok(Message::Stop) => self.stop(),
                Ok(Message::Cancel) => return self.cancel(),
                Ok(Message::Finish) | Err(RecvTimeoutError::Disconnected) => return self.sweep(),
                Err(RecvTimeoutError::Timeout) => {
                    self.follow();
                    self.submit();
                }
            }
        }
    }

    /// The least time between two polls, or two rounds of submissions.
    fn interval(&self) -> Duration {
        (self.started.elapsed() / 10).clamp(Duration::from_secs(2), Duration::from_secs(30))
    }

    fn say(&self, line: impl std::fmt::Display) {
        self.engine.reporter.progress(format!("slurm  {line}"));
    }

    fn warn(&self, line: impl std::fmt::Display) {
        self.engine.reporter.line(format!("slurm  {line}"));
    }

    /// A controller that restarts loses no jobs, so the run waits for it.
    fn answer(&mut self, queue: Result<Queue, Diagnostic>) -> Option<Queue> {
        if let (Err(error), false) = (&queue, self.unreachable) {
            self.warn(format!("{error}; waiting for it"));
        }
        self.unreachable = queue.is_err();
        queue.ok()
    }

    fn submit(&mut self) {
        if self.unsent.is_empty() || Instant::now() < self.next_submission {
            return;
        }
        self.next_submission = Instant::now() + self.interval();
        if self.attach().is_none() {
            return;
        }
        let queued: usize = self.awaited.iter().map(|awaited| awaited.jobs.len()).sum();
        let room = self.slurm.max_jobs.saturating_sub(queued).min(self.unsent.len());
        let mut groups: IndexMap<Needs, Vec<Request>> = IndexMap::new();
        for request in self.unsent.drain(..room) {
            // A job that ended since the task was looked up was too late to attach to.
            match request.ticket.stored_result(&self.engine.store) {
                Some(key) => request.tell(News::Stored(key)),
                None => groups.entry(request.ticket.needs).or_default().push(request),
            }
        }
        let mut arrays = Vec::new();
        for (needs, mut requests) in groups {
            while !requests.is_empty() {
                arrays.push((
                    needs,
                    Vec::from_iter(requests.drain(..requests.len().min(self.slurm.max_array))),
                ));
            }
        }
        for (needs, requests) in arrays {
            match self.submit_array(needs, &requests) {
                Ok(array) => {
                    let jobs = requests.into_iter().map(|request| (request, false)).enumerate();
                    self.awaited.push(Awaited { array, own: true, jobs: jobs.collect() });
                }
                Err(error) => requests
                    .iter()
                    .for_each(|request| request.tell(News::Refused(error.clone().into()))),
            }
        }
    }

    fn submit_array(&self, needs: Needs, requests: &[Request]) -> Result<Array, Diagnostic> {
        let store = &self.engine.store;
        let tickets: Vec<&Ticket> = requests.iter().map(|request| &*request.ticket).collect();
        let array = Array::create(store, &tickets).map_err(Diagnostic::system)?;
        match self.slurm.submit(&array, needs, store.root()) {
            Ok(id) => {
                self.say(format!("submitted {} as job {id}", count(requests.len(), "task")));
                Ok(array)
            }
            Err(error) => {
                array.remove_unless_awaited();
                Err(error)
            }
        }
    }

    /// Waits for the jobs of other runs, dead or alive, that already compute what is wanted.
    fn attach(&mut self) -> Option<()> {
        let wanted: HashSet<_> = self.unsent.iter().map(|request| request.ticket.name).collect();
        let is_of_use = |array: &Array| {
            array
                .unfinished()
                .iter()
                .any(|&index| array.tasks.get(index).is_some_and(|name| wanted.contains(name)))
        };
        let arrays: Vec<Array> = Array::all(&self.engine.store).filter(is_of_use).collect();
        if arrays.is_empty() {
            return Some(());
        }
        let queue = self.answer(commands::queue(arrays.iter()))?;
        for array in arrays {
            let is_live = |index: &usize| {
                queue.get(&(array.name.clone(), *index)).is_some_and(|job| !job.has_ended())
            };
            let live = array.unfinished().into_iter().filter(is_live);
            let mut live: HashMap<_, _> =
                live.filter_map(|index| Some((*array.tasks.get(index)?, index))).collect();
            let mut jobs = BTreeMap::new();
            for request in std::mem::take(&mut self.unsent) {
                match live.remove(&request.ticket.name) {
                    Some(index) => drop(jobs.insert(index, (request, false))),
                    None => self.unsent.push(request),
                }
            }
            if jobs.is_empty() {
                continue;
            }
            self.say(format!("re-attached to {} of {}", count(jobs.len(), "job"), array.name));
            match self.awaited.iter_mut().find(|awaited| awaited.array.name == array.name) {
                Some(awaited) => awaited.jobs.extend(jobs),
                None => self.awaited.push(Awaited { array, own: false, jobs }),
            }
        }
        Some(())
    }

    fn follow(&mut self) {
        let mut queue = None;
        if !self.awaited.is_empty() && Instant::now() >= self.next_poll {
            queue = self.answer(commands::queue(self.awaited.iter().map(|awaited| &awaited.array)));
            self.next_poll = Instant::now() + self.interval();
        }
        for Awaited { array, jobs, .. } in &mut self.awaited {
            // Read after the queue: a job that had ended by then has left all that it will.
            let mut verdicts: HashMap<_, _> =
                array.verdicts(|index| jobs.contains_key(index)).into_iter().collect();
            jobs.retain(|&index, (request, running)| {
                let log = self.engine.store.root().join(array.log(index));
                let job =
                    queue.as_mut().and_then(|queue| queue.remove(&(array.name.clone(), index)));
                let verdict = verdicts.remove(&index);
                if let Some(job) = job.as_ref().filter(|job| job.can_never_start())
                    && commands::cancel_job(job).is_ok()
                {
                    let error = Diagnostic::input(format!(
                        "job {} can never start: Slurm says {}",
                        job.id, job.reason
                    ));
                    array.note_ended(index);
                    request.tell(News::Refused(
                        error
                            .hint("lower the stage's `resources`, or choose another --partition")
                            .into(),
                    ));
                    return false;
                }
                // A failure may come from Slurm's own signal, so it waits for Slurm's word.
                if matches!(verdict, Some(Verdict::Done { .. }))
                    || (queue.is_some() && job.as_ref().is_none_or(Listed::has_ended))
                {
                    array.note_ended(index);
                    request.tell(News::Ended { job, verdict, log });
                    return false;
                }
                if let Some(job) = job.filter(|job| job.state == "RUNNING" && !*running) {
                    *running = true;
                    request.tell(News::Running { job: job.id, log });
                }
                true
            });
        }
        for Awaited { array, .. } in self.awaited.extract_if(.., |awaited| awaited.jobs.is_empty())
        {
            if array.unfinished().is_empty() {
                array.remove_unless_awaited();
            }
        }
    }

    fn stop(&mut self) {
        if !std::mem::replace(&mut self.stopping, true) {
            self.unsent.clear();
            for awaited in self.awaited.iter().filter(|awaited| awaited.own) {
                commands::cancel(&awaited.array, true).unwrap_or_else(|error| self.warn(error));
            }
        }
    }

    fn cancel(mut self) {
        for Awaited { array, own, .. } in std::mem::take(&mut self.awaited) {
            if own || array.is_ours_alone() {
                match commands::cancel(&array, false) {
                    Ok(()) => array.remove_unless_awaited(),
                    Err(error) => {
                        self.warn(format!("{error}; try `scancel --name={}`", array.name))
                    }
                }
            }
        }
    }

    /// Removes what killed runs left behind, once their jobs have ended.
    fn sweep(self) {
        let arrays: Vec<Array> =
            Array::all(&self.engine.store).filter(Array::is_ours_alone).collect();
        let Ok(queue) = commands::queue(arrays.iter()) else { return };
        for array in arrays {
            if queue.iter().all(|((name, _), job)| *name != array.name || job.has_ended()) {
                array.remove_unless_awaited();
            }
        }
    }
}
