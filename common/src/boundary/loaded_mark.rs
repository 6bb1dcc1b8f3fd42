//! The file through which a tool tells `kokkoscope run` what has become of it.

use crate::{Output, settings, stdio};
use std::io::Write;

/// The sign is `+` when a tool has started, and `-` when it has reported. A loader has none.
pub(super) fn note(output: &Output, sign: Option<char>) {
    if let Some(path) = settings::LOADED_MARK.raw()
        && output.rank() == 0
        && let Ok(mut file) = std::fs::File::options().create(true).append(true).open(path)
        && let Some(sign) = sign
    {
        let _ = stdio::harmless(|| file.write_all(format!("{sign}{}\n", std::process::id()).as_bytes()));
    }
}
