//! Warnings on stderr, one line per cause.

use crate::{lock, stdio};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Mutex;

/// For [`count`], so that every tool words it alike.
pub const POP_WITHOUT_PUSH: &str = "a region was popped while none was open; the pop is ignored";
/// For [`count`], so that every tool words it alike.
pub const END_WITHOUT_BEGIN: &str = "a kernel, copy or fence ended that had not begun; the end is ignored";
/// For [`count`], so that every tool words it alike.
pub const TOO_DEEP: &str = "frames nest more than 512 deep; the deeper ones fold into [deeper frames]";
/// The name of the row that frames past [`MAX_DEPTH`](crate::MAX_DEPTH) fold into.
pub const DEEPER_FRAMES: &str = "[deeper frames]";

static CAUSES: Mutex<Causes> = Mutex::new(Causes { told: BTreeSet::new(), counted: BTreeMap::new() });

struct Causes {
    told: BTreeSet<String>,
    /// The message of the first time, and the count.
    counted: BTreeMap<&'static str, (String, u64)>,
}

/// Prints `message` now, unless a warning with the same `cause` has been printed.
#[cold]
pub fn warn(cause: &str, message: impl Display) {
    let is_new = lock(&CAUSES).told.insert(cause.to_owned());
    if is_new {
        stdio::warn(message);
    }
}

/// Prints `message` now, unless it has been printed.
#[doc(hidden)]
pub fn once(message: impl AsRef<str>) {
    warn(message.as_ref(), message.as_ref());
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
        once(format!("still open at the end, and closed there: {}{more}", shown.join(", ")));
    }
}

/// Counts something that can happen at every event. The final report prints it with its count.
#[cold]
pub fn count(message: &'static str) {
    count_with_details(message, || message.into());
}

/// The same, with a message that describes the first time.
#[cold]
pub(crate) fn count_with_details(cause: &'static str, message: impl FnOnce() -> String) {
    lock(&CAUSES).counted.entry(cause).or_insert_with(|| (message(), 0)).1 += 1;
}

/// For a forked worker: the parent reports what it has counted.
pub(crate) fn forget_counted() {
    lock(&CAUSES).counted.clear();
}

/// Prints and forgets what has been counted.
pub(crate) fn print_counted() {
    let counted = std::mem::take(&mut lock(&CAUSES).counted);
    for (message, count) in counted.into_values() {
        stdio::warn(format_args!("{message} ({count} {})", if count == 1 { "time" } else { "times" }));
    }
}
