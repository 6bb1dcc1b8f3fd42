//! Reads what the C++ Kokkos Tools have left behind, and our own output in their formats.

mod job_log;
mod json;
mod memory_events;
mod stack;
mod stack_text;
mod timer_text;

pub use job_log::reports_in;
pub use json::{read_stack_json, read_timer_json};
pub use memory_events::read_memory_events;

use kokkoscope_common::FrameType;
use kokkoscope_profile::{Profile, Source};
use std::borrow::Cow;

/// The lines of one report in a log, with their numbers from 1.
type Lines<'a> = [(usize, Cow<'a, str>)];

/// A run that has been read whole.
#[derive(Debug)]
pub struct Imported {
    pub profile: Profile,
    /// The line of a log at which its report starts.
    pub line: Option<usize>,
    pub notes: Vec<String>,
}

/// Decodes a file without failing, since a label in these files can be any bytes.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

/// Tells a file's format from its start. Any other JSON gives `Recorder`, and text that may be a log gives
/// `None`.
pub fn recognize(head: &str) -> Option<Source> {
    let head = head.trim_start_matches('\u{feff}').trim_start();
    let has_key = |key: &str| head.contains(&format!("\"{key}\""));
    if head.starts_with("# Memory Events") {
        return Some(Source::MemoryEvents);
    }
    let object = head.strip_prefix('{')?.trim_start();
    if !object.is_empty() && !object.starts_with('"') {
        return None;
    }
    Some(if has_key("kokkoscope-profile") {
        Source::Recorder
    } else if has_key("total-app-time") || has_key("kokkos-kernel-data") {
        Source::Timer
    } else if has_key("space-time-stack-data") || has_key("device-data") {
        Source::StackJson
    } else {
        Source::Recorder
    })
}

/// Says which format of the C++ tools a profile was read from, and what that format does not record.
pub fn format_notice(profile: &Profile) -> Option<String> {
    let copies = if profile.records(FrameType::Copy) { "the sizes of copies" } else { "copies" };
    let (origin, unknown) = match profile.source {
        Source::Recorder => return None,
        Source::Timer | Source::TimerDat => {
            ("the timer's output", "what ran inside what, copies, fences, memory".into())
        }
        Source::StackText => (
            "the stack's text, with times to three digits, and the spaces of a GPU as one",
            format!("rows below its threshold, fences, {copies}"),
        ),
        Source::StackJson => (
            "the stack's JSON, with times to three digits; the run's time is worked out from their shares",
            format!("rows below its threshold, fences, {copies}, memory"),
        ),
        Source::MemoryEvents => {
            ("a log of memory events, up to its last one", "kernels, copies, fences".into())
        }
    };
    Some(format!("From {origin}. Unknown: {unknown}, the loop and lines."))
}

/// Parses a time or size as these files print it.
fn amount(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number| (0.0..1e18).contains(number))
}
