#![allow(clippy::unwrap_used)]

#[path = "../../neural/tests/neural/suite/mod.rs"]
mod suite;

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;
use termflow_api::worker::{Call, Parcels, Reply};
use termflow_neural::backend::Backend;
use termflow_torch::Torch;

use suite::{reference, support, training};

fn backend() -> Torch {
    Torch { device: tch::Device::Cpu, bf16: false, host_kernels: true }
}

/// What a GPU runs: on one if there is one, else on the CPU.
fn gpu_kernels(bf16: bool) -> Torch {
    Torch { device: tch::Device::cuda_if_available(), bf16, host_kernels: false }
}

#[test]
fn the_gpu_kernels_match_pytorch_in_f32() {
    reference::assert_hidden_states_match(&gpu_kernels(false), 1e-4);
    reference::assert_training_matches(&gpu_kernels(false));
}

#[test]
fn bf16_stays_close_to_f32_and_learns() {
    for backend in [Torch { bf16: true, ..backend() }, gpu_kernels(true)] {
        // bf16 keeps 8 bits, and hidden states reach about 3.
        reference::assert_hidden_states_match(&backend, 0.05);
        let (in_loss, _) = reference::training_differences(&backend);
        assert!(1e-5 < in_loss && in_loss < 0.02, "{in_loss}");
        training::assert_learns_the_toy_task(&backend);
    }
}

#[test]
fn the_worker_trains_with_no_environment() {
    let task = support::Task::new();
    let scratch = task.folder.path();
    let inputs = support::training_inputs(support::toy_corpus(8, 3, 1));
    let call = Call {
        stage: "train".to_owned(),
        parameters: json!({"encoder": ""}),
        inputs: Parcels::pack(&inputs, scratch, "input").unwrap(),
        scratch: scratch.to_owned(),
        checkpoints: task.checkpoints(),
    };
    let mut command = Command::new(env!("CARGO_BIN_EXE_termflow-torch"));
    command.arg("worker").env_clear().stdin(Stdio::piped()).stdout(Stdio::piped());
    // A container may make its GPU driver known only through these.
    for name in ["LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"] {
        command
            .envs(std::env::var_os(name).filter(|_| tch::Cuda::is_available()).map(|v| (name, v)));
    }
    let mut worker = command.spawn().unwrap();
    writeln!(worker.stdin.take().unwrap(), "{}", serde_json::to_string(&call).unwrap()).unwrap();
    let output = worker.wait_with_output().unwrap();
    assert!(output.status.success());

    let lines = String::from_utf8(output.stdout).unwrap();
    let replies: Vec<Reply> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(matches!(&replies[0], Reply::Ready { device, .. } if *device == Torch::best().name()));
    assert!(matches!(replies.last(), Some(Reply::Finished(Ok(_)))), "{lines}");
}

#[test]
#[cfg(target_os = "linux")]
fn cuda_is_loaded_when_libtorch_has_it() {
    let has_cuda = Path::new(env!("LIBTORCH")).join("lib/libtorch_cuda.so").exists();
    let loaded = fs::read_to_string("/proc/self/maps").unwrap().contains("libtorch_cuda.so");
    assert_eq!(loaded, has_cuda);
}

/// Task keys name the versions in the main lock file, so this one must hold no others.
#[test]
fn both_lock_files_pin_the_same_versions() {
    let packages = |path: &str| -> BTreeSet<String> {
        let lock = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
        let entries = lock.split("[[package]]\n").filter(|entry| entry.contains("\nsource = "));
        entries.map(|entry| entry.lines().take(2).collect::<Vec<_>>().join(", ")).collect()
    };
    let (own, main) = (packages("Cargo.lock"), packages("../../Cargo.lock"));
    assert!(own.iter().any(|package| package.starts_with("name = \"burn\",")));
    let others: Vec<&String> = own.difference(&main).collect();
    assert!(
        others.is_empty(),
        "only here: {others:#?}\ncopy the main Cargo.lock over this one, then run `cargo fetch` here"
    );
}
