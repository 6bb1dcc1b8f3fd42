//! Warnings on stderr, one line per cause.

use crate::lock;
use crate::output::sys;
use crate::text;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, OnceLock};

/// For [`count`], so that every tool words it alike.
pub const POP_WITHOUT_PUSH: &str = "a region was popped while none was open; the pop is ignored";
/// For [`count`], so that every tool words it alike.
pub const END_WITHOUT_BEGIN: &str = "a kernel, copy or fence ended that had not begun; the end is ignored";
/// For [`count`], so that every tool words it alike.
pub const TOO_DEEP: &str = "frames nest more than 512 deep; the deeper ones fold into [deeper frames]";
/// The name of the row that frames past [`MAX_DEPTH`](crate::MAX_DEPTH) fold into.
pub const DEEPER_FRAMES: &str = "[deeper frames]";

static TOOL_NAME: OnceLock<&str> = OnceLock::new();
static CAUSES: Mutex<Causes> = Mutex::new(Causes { told: BTreeSet::new(), counted: BTreeMap::new() });

struct Causes {
    told: BTreeSet<String>,
    counted: BTreeMap<&'static str, u64>,
}

fn causes() -> MutexGuard<'static, Causes> {
    lock(&CAUSES)
}

/// Prints `message` now, unless a warning with the same `cause` has been printed.
#[cold]
pub fn warn(cause: &str, message: impl Display) {
    let is_new = causes().told.insert(cause.to_owned());
    if is_new {
        print(message);
    }
}

/// Prints why output failed. One full disk fails many files, so the kind of error is the cause.
pub fn warn_of(error: &std::io::Error) {
    warn(&error.kind().to_string(), error);
}

/// Says which frames a finished run has left open, if any.
pub fn warn_of_open_frames(names: &[String]) {
    const SHOWN: usize = 8;
    if !names.is_empty() {
        let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("\"{name}\"")).collect();
        let more =
            if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
        warn(
            "open frames",
            format_args!("still open at the end, and closed there: {}{more}", shown.join(", ")),
        );
    }
}

/// Counts something that can happen at every event. The final report prints it with its count.
#[cold]
pub fn count(message: &'static str) {
    *causes().counted.entry(message).or_default() += 1;
}

/// Prints and forgets what has been counted.
pub(crate) fn print_counted() {
    let counted = std::mem::take(&mut causes().counted);
    for (message, count) in counted {
        print(format_args!("{message} ({count} {})", if count == 1 { "time" } else { "times" }));
    }
}

pub(crate) fn set_tool_name(name: &'static str) {
    let _ = TOOL_NAME.set(name);
}

/// Takes no lock, so that the panic hook can use it.
pub(crate) fn print(message: impl Display) {
    let tool = TOOL_NAME.get().unwrap_or(&"kokkoscope");
    let line = format!("KokkosP: {tool}: warning: {}\n", text::printable(&message.to_string()));
    let _ = sys::write_standard(libc::STDERR_FILENO, line.as_bytes());
}
