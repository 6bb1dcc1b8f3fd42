//! Where CUPTI may be.

use kokkoscope_common::{Setting, process};
use std::path::PathBuf;

pub const CUPTI: Setting = Setting::new(
    "KOKKOSCOPE_CUPTI",
    "a file name",
    "The CUPTI library (default: search the library path, the CUDA toolkit and beside libcudart).",
);

/// CUPTI's folder relative to that of `libcudart`: in Python's wheels, and in a toolkit, whose `lib64` may link
/// to `targets/*/lib`.
const FROM_RUNTIME: [&str; 4] =
    ["", "../../cuda_cupti/lib", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64"];

pub fn is_driver_loaded() -> bool {
    process::loaded_named("libcuda.so").next().is_some()
}

/// The files to try, in order. `majors` are the CUDA versions that the driver can serve.
pub fn candidates(majors: &[u32]) -> Vec<PathBuf> {
    if let Some(path) = CUPTI.raw() {
        return vec![path.into()];
    }
    // A process must not load two copies of CUPTI.
    if let Some(path) = process::loaded_named("libcupti.so").next() {
        return vec![path];
    }
    let runtimes = process::loaded_named("libcudart").filter_map(|path| Some(path.parent()?.to_owned()));
    let beside_runtime = runtimes.flat_map(|folder| FROM_RUNTIME.map(|relative| folder.join(relative)));
    let in_toolkit = process::cuda_toolkits()
        .flat_map(|root| ["lib64", "extras/CUPTI/lib64", "lib"].map(|folder| root.join(folder)));
    let folders = [PathBuf::new()].into_iter().chain(beside_runtime).chain(in_toolkit);
    folders
        .flat_map(|folder| majors.iter().map(move |major| folder.join(format!("libcupti.so.{major}"))))
        .collect()
}
