//! The flags that make a compiler report each access to our runtime, and the files that go with them.
//!
//! The flags are ThreadSanitizer's, but bypass the compiler's driver. The driver would link ThreadSanitizer's own
//! runtime, and refuse a build that asks for another sanitizer.

use crate::libraries::Libraries;
use crate::variables::shell_path;
use kokkoscope_report::{Error, Result};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const FOLDER: &str = "lib/kokkoscope";
const RUNTIME: &str = "sanitizer";
const HAS_ENTRY_POINTS: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// Calls of the runtime skip the table of stubs, and each keeps its caller on the stack.
const COMMON_FLAGS: &str = "-DKOKKOSCOPE_INSTRUMENTED -fno-plt -fno-optimize-sibling-calls";
const GCC_FLAGS: &[&str] = &[
    COMMON_FLAGS,
    "-fsanitize=thread -Wno-tsan -U__SANITIZE_THREAD__",
    // With link-time optimization, GCC would instrument only at the link.
    "-fno-lto",
    // Code that two lines share would name the wrong one.
    "-fno-ipa-icf -fno-tree-tail-merge -fno-crossjumping",
    // The checks make a file larger, and GCC would then stop inlining the accessors of views.
    "--param inline-unit-growth=400",
    // Nothing sees the accesses of a copy or fill that is put inline.
    "-fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset",
    if cfg!(target_arch = "x86_64") { "-mstringop-strategy=libcall" } else { "" },
];
/// This flag saves two calls for each function, from GCC 11 on.
const NEW_GCC_FLAG: &str = "--param=tsan-instrument-func-entry-exit=0";
const CLANG_FLAGS: &[&str] = &[
    COMMON_FLAGS,
    "-Xclang -fsanitize=thread -Xclang -mllvm -Xclang -tsan-instrument-func-entry-exit=0",
    // Clang would drop the read of a `+=`, and the accesses of wide vectors.
    "-Xclang -mllvm -Xclang -tsan-instrument-read-before-write=1 -fno-vectorize -fno-slp-vectorize",
];

/// The functions for which `connectors/sanitizer/src/entry_points/wrapped.rs` has a wrapper.
const WRAPPED: [&str; 12] = [
    "memcpy",
    "memmove",
    "memset",
    "__memcpy_chk",
    "__memmove_chk",
    "__memset_chk",
    "malloc",
    "_Znwm",
    "_Znam",
    "_exit",
    "_Exit",
    "quick_exit",
];

fn wrap_flag() -> String {
    format!("-Wl,--wrap={}", WRAPPED.join(",--wrap="))
}

fn cmake_flags() -> String {
    include_str!("../../../fake-gpu/cmake/Flags.cmake")
        .replace("%CLANG_FLAGS%", &CLANG_FLAGS.join(" "))
        .replace("%DEFAULT%", if HAS_ENTRY_POINTS { "ON" } else { "OFF" })
        .replace("%NEW_GCC_FLAG%", NEW_GCC_FLAG)
        .replace("%WRAP_FLAG%", &wrap_flag())
}

pub fn runtime() -> Result<PathBuf> {
    Libraries::locate()?.resolve(RUNTIME.as_ref())
}

/// Gives the installed Kokkos a runtime of its own, so that its programs outlive this Kokkoscope.
pub fn install(runtime: &Path, prefix: &Path) -> Result<()> {
    let folder = prefix.join(FOLDER);
    // GCC adds the flags only if the build has no sanitizer that clashes with them.
    let flags = GCC_FLAGS.join(" ");
    let specs = format!(
        "*cc1plus:\n+ %{{%:sanitize(address):;%:sanitize(hwaddress):;%:sanitize(thread):;%:sanitize(leak):;:{flags}}}\n"
    );
    // Both compilers read flags from a file that follows an `@`.
    let quoted = format!("\"{}\"", folder.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""));
    let runtime_flag = "-Wl,--push-state,--no-as-needed,-lkp_sanitizer,--pop-state";
    let texts = [
        ("gcc.specs", specs),
        ("gcc.flags", format!("-specs={quoted}/gcc.specs {NEW_GCC_FLAG}\n")),
        ("clang.flags", CLANG_FLAGS.join("\n") + "\n"),
        ("link.flags", format!("-L{quoted} {runtime_flag} -Wl,-rpath,{quoted} {}\n", wrap_flag())),
        ("Flags.cmake", cmake_flags()),
        ("Tests.cmake", include_str!("../../../fake-gpu/cmake/Tests.cmake").into()),
    ];
    let write = || {
        fs::create_dir_all(&folder)?;
        for (name, text) in &texts {
            update(&folder.join(name), text.as_bytes())?;
        }
        update(&folder.join(runtime.file_name().unwrap_or_default()), &fs::read(runtime)?)
    };
    write().map_err(|error| Error::new(format_args!("cannot write to {}: {error}", folder.display())))
}

/// Replaces a file by renaming, since a running program may have it mapped. An equal file is left alone,
/// since CMake configures again when a file of its own is newer.
fn update(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    draft.persist(path).map(drop).map_err(|error| error.error)
}

/// The flags to print for a build without CMake.
pub fn describe_flags(prefix: &Path, standard: u32) -> String {
    let prefix = shell_path(prefix);
    format!(
        "Without CMake (with Clang, take clang.flags):\n  \
         compile with: -std=c++{standard} -g1 -isystem {prefix}/include @{prefix}/{FOLDER}/gcc.flags -DKOKKOSCOPE_POSE_AS_SYCL\n  \
         link with:    -L{prefix}/lib -lkokkoscontainers -lkokkoscore -ldl @{prefix}/{FOLDER}/link.flags\n"
    )
}
