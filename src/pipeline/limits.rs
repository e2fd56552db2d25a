//! Keeps a small file from expanding into one that fills the memory or the stack.

use std::cell::Cell;

use serde_json::Value;

use super::fault::{Checked, Fault};

pub const MAX_DEPTH: usize = 128;
/// The scanner takes time in the square of this depth, before it applies its own limit.
pub const MAX_BRACKET_DEPTH: usize = 1000;
const PIPELINE_BYTES: usize = 512 << 20;

thread_local! {
    /// What is left for all files, parameters and tasks of the pipeline that is being planned.
    static PIPELINE: Cell<usize> = const { Cell::new(PIPELINE_BYTES) };
}

/// What is left of the 64 MiB that the values of one file, its parameters, or one task may take
/// once aliases or `${...}` are expanded.
pub struct Budget(Cell<usize>);

impl Budget {
    pub const VALUE_BYTES: usize = size_of::<Value>();

    pub fn new() -> Self {
        Self(Cell::new(64 << 20))
    }

    pub fn start_pipeline() {
        PIPELINE.set(PIPELINE_BYTES);
    }

    /// For work whose result is thrown away.
    pub fn on_loan<T>(work: impl FnOnce(&Self) -> T) -> T {
        let left = PIPELINE.get();
        let result = work(&Self::new());
        PIPELINE.set(left);
        result
    }

    pub fn spend(&self, bytes: usize) -> Result<(), &'static str> {
        let left = self
            .0
            .get()
            .checked_sub(bytes)
            .ok_or("this expands to more than the limit of 64 MiB")?;
        self.0.set(left);
        let left = PIPELINE.get().checked_sub(bytes);
        PIPELINE.set(
            left.ok_or("the pipeline's tasks together expand to more than the limit of 512 MiB")?,
        );
        Ok(())
    }

    pub fn charge(&self, bytes: usize) -> Checked<()> {
        self.spend(bytes).map_err(|message| Fault::new(message, "use fewer or smaller parameters"))
    }
}

/// About how many bytes a copy takes.
pub fn weight(value: &Value) -> usize {
    Budget::VALUE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(entries) => {
                entries.iter().map(|(key, value)| key.len() + weight(value)).sum()
            }
            _ => 0,
        }
}

/// Parameters that hold each other can nest deeper than the text does.
pub fn check_depth(value: &Value) -> Checked<()> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    if depth(value) <= MAX_DEPTH {
        return Ok(());
    }
    Err(Fault::new("this is nested beyond the limit of 128 levels", "use flatter parameters"))
}

/// Whether the text's brackets, taken at face value, are nested too deeply.
pub fn has_deep_brackets(text: &str) -> bool {
    let depth = |depth: usize, byte| match byte {
        b'[' | b'{' => (depth < MAX_BRACKET_DEPTH).then_some(depth + 1),
        b']' | b'}' => Some(depth.saturating_sub(1)),
        _ => Some(depth),
    };
    text.bytes().try_fold(0, depth).is_none()
}

/// The places by which so many brackets may have stayed open that scanning on could take long. One
/// that seems to close may stand in quotes or a comment, as in `["]", ["]", ...`.
pub fn checkpoints(text: &str) -> impl Iterator<Item = usize> {
    const MAX_UNSURE: usize = 10_000;
    let (mut open, mut unsure) = (0_usize, 0);
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        match byte {
            b'[' | b'{' => open += 1,
            b']' | b'}' => open = open.saturating_sub(1),
            b'"' | b'\'' | b'#' | b'!' => unsure += std::mem::take(&mut open),
            _ => {}
        }
        (unsure > MAX_UNSURE).then(|| {
            unsure = 0;
            at
        })
    })
}
