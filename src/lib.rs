//! The termflow engine and its command line. Data flows one way: YAML, plan, task keys, cache
//! look-up, stage, cache. docs/architecture.md gives the reasons.
//!
//! A program that passes its own [`api::Stage`] types to [`main`] is termflow with those stages added.
//! docs/extending.md shows one.

mod artifact;
mod cli;
mod error;
mod history;
mod pipeline;
mod run;
mod schedule;
mod sources;
mod urls;

pub use cli::main;
pub use termflow_api as api;
