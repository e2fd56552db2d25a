//! The termflow engine and its command line. Data flows one way: YAML ([`pipeline`]), task keys
//! and cache look-up ([`run`]), stage, cache. docs/architecture.md gives the reasons.

mod artifact;
mod cli;
mod error;
mod history;
mod pipeline;
mod run;
mod sources;

fn main() -> std::process::ExitCode {
    cli::main()
}
