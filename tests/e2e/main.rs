//! End-to-end tests: each drives the real binary in a scratch folder with a cache of its own.
#![allow(clippy::unwrap_used)]

mod commands;
mod documents;
mod history;
mod kills;
mod language;
mod mistakes;
mod neural;
mod never_stale;
mod never_wasteful;
mod nothing_lost;
mod random_dags;
mod scheduling;
mod sources;
mod support;
