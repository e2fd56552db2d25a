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

use burn::tensor::FloatDType;
use serde_json::json;
use termflow_api::worker::{Call, Parcels, Reply};
use termflow_neural::{
    Seed,
    backend::{Backend, Heads, Matrix},
};
use termflow_torch::Torch;

use suite::{heads, reference, support, training};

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
        for (recipe, tolerance) in [("plain", 0.02), ("composed", 0.1)] {
            let (in_loss, _) = reference::training_differences(&backend, recipe);
            assert!(1e-5 < in_loss && in_loss < tolerance, "{recipe}: {in_loss}");
        }
        training::assert_learns_the_toy_task(&backend);
        training::assert_passes_add_up(&backend, 0.02);
        training::assert_learns_around_an_empty_batch(&backend);
    }
}

#[test]
fn every_head_learns_with_the_gpu_kernels() {
    heads::assert_ngram_heads_find_nested_terms(&gpu_kernels(true));
    heads::assert_the_lstm_reads_both_ways(&gpu_kernels(true));
    heads::assert_words_get_tags_and_trees(&gpu_kernels(true));
}

/// With dropout, no other implementation has the same masks. But attention is linear in the values,
/// so the gradient by them must give back the product of the output and its own gradient.
#[test]
fn fused_attention_drops_the_same_weights_in_both_directions() {
    let (on, lengths, heads) = (gpu_kernels(true), [7, 150, 33], Heads { count: 2, width: 64 });
    let Some(attention) = on.fused_attention(&lengths, heads) else {
        return println!("skipped: there is no GPU");
    };
    let draws = |seed, columns| {
        let values =
            (0..190 * columns).map(|at| (Seed(seed).child(at).0 % 256) as f32 / 128.0 - 1.0);
        on.upload(values.collect(), [190, columns]).cast(on.precision())
    };
    let (projected, gradient) = (draws(1, 384), draws(2, 128));
    let (output, derivative) = attention.attend(projected.clone(), 0.5, Seed(0));
    let [values, of_values] =
        [projected, derivative(gradient.clone())].map(|all| all.narrow(1, 256, 128));
    let dot = |pair: [Matrix; 2]| -> Vec<f32> {
        let [left, right] = pair.map(|one| one.cast(FloatDType::F32));
        (left * right).sum_dim(0).try_into_vec_as().unwrap()
    };
    let difference =
        support::greatest_difference(&dot([output, gradient]), &dot([values, of_values]));
    assert!(difference < 0.05, "{difference}");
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
