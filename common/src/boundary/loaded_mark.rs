//! The file through which a tool tells `kokkoscope run` what has become of it.

use crate::runtime::stdio;
use crate::{Output, settings};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

/// The sign is `+` when a tool has started, and `-` when it has reported. A loader passes `None`, and writes `=`.
pub(super) fn note(output: &Output, sign: Option<char>) {
    let Some(path) = settings::LOADED_MARK.raw() else { return };
    // Outside a launcher, `run` gives all ranks the mark of rank 0. The others only see to it that
    // the mark exists, since a network file system mixes up what several machines append.
    let is_own = path.as_bytes().ends_with(format!(".{}.tmp", output.rank()).as_bytes());
    // Only rank 0 removes marks, so that of another rank must not come back when rank 0 has gone.
    let creates = !is_own || output.rank() == 0;
    if let Ok(mut file) = std::fs::File::options().create(creates).append(true).open(path)
        && is_own
    {
        let line = format!("{}{}\n", sign.unwrap_or('='), std::process::id());
        let _ = stdio::without_fatal_signals(|| file.write_all(line.as_bytes()));
    }
}
