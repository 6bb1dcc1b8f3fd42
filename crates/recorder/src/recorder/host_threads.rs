//! Finds how many threads Kokkos runs its kernels on, since Kokkos does not tell a tool.

use kokkoscope_common::Setting;
use kokkoscope_relink::with_loaded;
use std::ffi::{c_int, c_void};

const ASKED_OF_KOKKOS: Setting = Setting::new("KOKKOS_NUM_THREADS", "a number", "");
const ASKED_OF_OPENMP: Setting = Setting::new("OMP_NUM_THREADS", "a number", "");

/// Returns the count if this metadata names a threaded backend as the default. Kokkos declares that on its own
/// thread once its backends have started, so OpenMP can be asked then.
pub fn declared_by(key: &str, value: &str) -> Option<u32> {
    if key != "Default Device" {
        return None;
    }
    // Older versions give the mangled name of the type.
    match value.trim_start_matches("N6Kokkos").trim_start_matches(char::is_numeric).trim_end_matches('E') {
        "OpenMP" => of_openmp().or_else(asked_of_kokkos).or_else(|| number(&ASKED_OF_OPENMP)),
        "Threads" => asked_of_kokkos(),
        _ => None,
    }
}

#[allow(unsafe_code, reason = "it calls the OpenMP runtime")]
fn of_openmp() -> Option<u32> {
    let mut found = None;
    // Python modules can bring a runtime each, and the newest is that of the Kokkos that is starting.
    with_loaded(|all| found = all.iter().rev().find_map(|it| it.function("omp_get_max_threads")));
    // SAFETY: OpenMP gives the function this type.
    let threads = unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> c_int>(found?) };
    threads().try_into().ok()
}

fn asked_of_kokkos() -> Option<u32> {
    let of_word =
        |word: std::ffi::OsString| word.to_str()?.strip_prefix("--kokkos-num-threads=")?.parse().ok();
    std::env::args_os().find_map(of_word).or_else(|| number(&ASKED_OF_KOKKOS))
}

/// A bad value gets no warning, since the variable is not ours.
fn number(variable: &Setting) -> Option<u32> {
    variable.raw()?.to_str()?.parse().ok()
}
