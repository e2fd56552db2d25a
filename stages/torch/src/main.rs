use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use termflow_torch::Torch;

/// Settings that libraries read as they load, which is before `main`.
const TUNING: [(&str, &str); 4] = [
    // OpenMP's threads wait by spinning for milliseconds, which halves the speed on a busy machine.
    ("GOMP_SPINCOUNT", "5000"),
    // Huge pages for the heap, where the kernel gives them only on request.
    ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"),
    // oneDNN and libtorch each keep kernels for 1,024 shapes, at half a megabyte each. Packed batches
    // seldom repeat a shape, and a step needs about 20.
    ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128"),
    ("LRU_CACHE_CAPACITY", "128"),
];

fn main() -> ExitCode {
    if !env::args_os().skip(1).eq(["worker"]) {
        eprintln!(
            "usage: termflow-torch worker\n\ntermflow starts this program for neural stages."
        );
        return ExitCode::from(2);
    }
    restart_tuned();
    keep_freed_memory();
    match termflow_neural::serve_on(Torch::best()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// glibc hands large freed blocks back to the kernel, so each step would fault all of its
/// activations in again, page by page. This makes it keep them for reuse.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    {
        use std::ffi::c_int;
        const M_TRIM_THRESHOLD: c_int = -1;
        const M_MMAP_MAX: c_int = -4;
        // SAFETY: this is glibc's declaration, and it accepts any two integers.
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        mallopt(M_TRIM_THRESHOLD, -1);
        mallopt(M_MMAP_MAX, 0);
    }
}

/// Replaces this process with one that has the `TUNING` that the caller left unset.
fn restart_tuned() {
    let unset: Vec<_> =
        TUNING.into_iter().filter(|(name, _)| env::var_os(name).is_none()).collect();
    if let (false, Ok(program)) = (unset.is_empty(), env::current_exe()) {
        // This returns only if it fails, and an untuned worker gives the same results.
        let _ = Command::new(program).arg("worker").envs(unset).exec();
    }
}
