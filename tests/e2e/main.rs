//! End-to-end tests: each drives the real binary in a scratch folder with a cache of its own.
#![allow(clippy::unwrap_used)]

mod best;
mod commands;
mod documents;
mod exports;
mod extract;
mod history;
mod hub;
mod include;
mod install;
mod kills;
mod language;
mod leaks;
mod mistakes;
mod neural;
mod never_stale;
mod never_wasteful;
mod nothing_dropped;
mod nothing_lost;
mod pivoting;
mod random_dags;
mod recipes;
mod released;
mod remote;
mod report;
mod reviews;
mod schedules;
mod scheduling;
mod shell;
mod slurm;
mod sources;
mod support;
mod termeval;
mod watch;
mod workers;
