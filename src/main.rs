//! The termflow engine and its command line. Data flows one way: YAML ([`pipeline`]), task keys
//! and cache look-up ([`run`]), stage, cache. docs/architecture.md gives the reasons.

mod artifact;
mod cli;
mod error;
mod history;
mod pipeline;
mod run;
mod sources;

/// Readers make a string for each token, and spent a third of their time in glibc's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
