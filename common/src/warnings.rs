//! Warnings on stderr, one line per cause.

use crate::lock;
use crate::runtime::stdio;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, OnceLock};

/// A message for [`count`] that all tools share.
pub const POP_WITHOUT_PUSH: &str = "a region was popped while none was open; the pop is ignored";
/// A message for [`count`] that all tools share.
pub const END_WITHOUT_BEGIN: &str = "a kernel, copy or fence ended that had not begun; the end is ignored";
/// A message for [`count`] that all tools share.
pub const TOO_DEEP: &str = "frames nest more than 512 deep; the deeper ones fold into [deeper frames]";
/// The name of the row that frames past [`MAX_DEPTH`](crate::MAX_DEPTH) fold into.
pub const DEEPER_FRAMES: &str = "[deeper frames]";

static FIRST_PROCESS: Process = Process::new();

/// A forked worker gets a record of its own, since a thread that it lacks may hold the lock of its parent's record.
struct Process {
    causes: Mutex<Causes>,
    worker: OnceLock<Box<Process>>,
}

struct Causes {
    printed: BTreeSet<String>,
    /// The message of the first time, and the count.
    counted: BTreeMap<&'static str, (String, u64)>,
}

impl Process {
    const fn new() -> Self {
        let causes = Causes { printed: BTreeSet::new(), counted: BTreeMap::new() };
        Self { causes: Mutex::new(causes), worker: OnceLock::new() }
    }

    fn current(&self) -> &Self {
        self.worker.get().map_or(self, |worker| worker.current())
    }
}

fn causes() -> MutexGuard<'static, Causes> {
    lock(&FIRST_PROCESS.current().causes)
}

/// Prints `message` now, unless a warning with the same `cause` has been printed.
#[cold]
pub fn warn(cause: &str, message: impl Display) {
    let is_new = causes().printed.insert(cause.to_owned());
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

/// As [`count`], with a message that describes the first time.
#[cold]
pub(crate) fn count_with_details(cause: &'static str, message: impl FnOnce() -> String) {
    causes().counted.entry(cause).or_insert_with(|| (message(), 0)).1 += 1;
}

/// Starts the record of a forked worker. The parent reports what it has counted, and its warnings are not printed
/// again.
pub(crate) fn start_in_worker() {
    let parent = FIRST_PROCESS.current();
    let printed = parent.causes.try_lock().map(|causes| causes.printed.clone()).unwrap_or_default();
    let _ = parent.worker.set(Box::new(Process::new()));
    causes().printed = printed;
}

/// Prints and forgets what has been counted.
pub(crate) fn print_counted() {
    let counted = std::mem::take(&mut causes().counted);
    for (message, count) in counted.into_values() {
        stdio::warn(format_args!("{message} ({count} {})", if count == 1 { "time" } else { "times" }));
    }
}
