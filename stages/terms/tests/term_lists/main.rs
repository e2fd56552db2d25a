#![allow(clippy::unwrap_used)]

mod describe;
mod filters;
mod fixtures;
mod frequencies;
mod measures;
mod phrases;
mod ranking;
#[path = "../../../corpus/tests/support/mod.rs"]
mod support;
