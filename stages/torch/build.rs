use std::{env, error::Error, path::Path};

/// The libtorch that a build links is the one that its binaries load, with no environment set.
fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=LIBTORCH");
    let root = env::var("LIBTORCH").map_err(|_| "build with stages/torch/install")?;
    let libraries = Path::new(&root).join("lib");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", libraries.display());
    // CUDA's kernels register themselves when their library loads. Nothing names one of its
    // symbols, so the linker would drop it, and no GPU would ever be found.
    if libraries.join("libtorch_cuda.so").exists() {
        println!("cargo::rustc-link-arg=-Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state");
    }
    Ok(())
}
