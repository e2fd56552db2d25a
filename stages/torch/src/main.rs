use std::{env, process::ExitCode};

use termflow_torch::Torch;

fn main() -> ExitCode {
    if !env::args_os().skip(1).eq(["worker"]) {
        eprintln!(
            "usage: termflow-torch worker\n\ntermflow starts this program for neural stages."
        );
        return ExitCode::from(2);
    }
    match termflow_neural::serve_on(Torch::best()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
