//! The column files that this process wrote last, still as Arrow arrays, so that the next stage
//! gets them without a copy. They are known by their content, so they cannot be out of date.

use std::{
    collections::{HashMap, VecDeque},
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use arrow_array::ArrayRef;
use termflow_cache::Object;

const MAX_BYTES: usize = 128 << 20;

#[derive(Default)]
struct Resident {
    arrays: HashMap<Object, ArrayRef>,
    /// Oldest first.
    order: VecDeque<Object>,
    bytes: usize,
}

fn resident() -> MutexGuard<'static, Resident> {
    static RESIDENT: LazyLock<Mutex<Resident>> = LazyLock::new(Mutex::default);
    RESIDENT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn get(file: Object) -> Option<ArrayRef> {
    resident().arrays.get(&file).cloned()
}

pub fn keep(file: Object, array: &ArrayRef) {
    let mut resident = resident();
    if resident.arrays.contains_key(&file) {
        return;
    }
    resident.arrays.insert(file, array.clone());
    resident.order.push_back(file);
    // A slice counts as the whole buffer that it keeps alive.
    resident.bytes += array.get_array_memory_size();
    while resident.bytes > MAX_BYTES
        && let Some(oldest) = resident.order.pop_front()
    {
        let freed = resident.arrays.remove(&oldest).map(|array| array.get_array_memory_size());
        resident.bytes -= freed.unwrap_or_default();
    }
}
