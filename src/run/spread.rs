//! Spreads a task's chunks over its own cores and those that no other task wants.

use std::{collections::BTreeMap, sync::Mutex, thread};

use super::{attempt::Job, locked};
use crate::error::Result;

/// Calls `work` with each item and its position, on up to `threads` threads that each hold one item
/// at a time. Items start in order, so the error is the one that a single thread would meet.
pub fn spread<T>(
    job: &Job,
    threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(usize, T) -> Result<()> + Sync,
) -> Result<()> {
    let (queue, failures) = (Mutex::new(items.enumerate()), Mutex::new(BTreeMap::new()));
    let step = &|| {
        let failed = !locked(&failures).is_empty();
        let next = if failed { None } else { locked(&queue).next() };
        let Some((position, item)) = next else { return false };
        if let Err(error) = work(position, item) {
            locked(&failures).insert(position, error);
        }
        true
    };
    let machine = &job.host.machine;
    thread::scope(|scope| {
        let mut helpers = Vec::new();
        loop {
            let wanted = threads.min(locked(&queue).len());
            while helpers.len() + 1 < wanted {
                if helpers.len() + 1 < job.share.threads as usize {
                    helpers.push(scope.spawn(move || while step() {}));
                } else if let Some(core) = machine.spare_core() {
                    // The core goes back after each item, so a task that wants it waits no longer.
                    let cores =
                        std::iter::once(core).chain(std::iter::from_fn(|| machine.spare_core()));
                    helpers.push(scope.spawn(move || cores.take_while(|_| step()).for_each(drop)));
                } else {
                    break;
                }
            }
            if !step() {
                break;
            }
            helpers.retain(|helper| !helper.is_finished());
        }
    });
    locked(&failures).pop_first().map_or(Ok(()), |(_, error)| Err(error))
}
