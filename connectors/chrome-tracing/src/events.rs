//! The trace's text: Chrome's JSON array format, with exactly one event a line.
//!
//! Each event but the first starts with the comma and line break that end the one before, so the
//! text is valid JSON wherever [`CLOSING`] follows it. Times go in as nanoseconds and come out as
//! microseconds.

use kokkoscope_common::{DeepCopy, Launcher};
use kokkoscope_profile::formats::{Version, timeline::Header};
use serde_json::{Value, json};
use std::io::Write;

pub const CLOSING: &[u8] = b"\n]\n";

/// Perfetto refuses the whole file if a string ends in a backslash that is written as two.
fn text_of(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string(value).unwrap_or_default();
    let mut parts = text.split(r"\\");
    let first = parts.next();
    let rest = parts.flat_map(|part| [if part.starts_with('"') { r"\u005c" } else { r"\\" }, part]);
    first.into_iter().chain(rest).collect()
}

/// The start of the file.
pub fn opening(rank: u32, launcher: Option<&Launcher>, start_unix_ns: u64, process_name: &str) -> String {
    let (start_unix_ns, job) =
        (start_unix_ns.to_string(), launcher.and_then(|launcher| launcher.job.clone()));
    let args = text_of(&Header { version: Version::NEWEST, start_unix_ns, rank, job });
    let metadata = |name, args| format!(r#"{{"ph":"M","name":"{name}","pid":{rank},"args":{args}}}"#);
    let process = text_of(&json!({ "name": process_name }));
    format!("[\n{},\n{}", metadata("kokkoscope", args), metadata("process_name", process))
}

/// Text as a JSON string. Quoting is slow enough to be done once per label.
#[derive(Default)]
pub struct Quoted(Box<str>);

impl Quoted {
    pub fn new(text: &str) -> Self {
        Self(text_of(&json!(text)).into())
    }
}

/// The first fields of an event: what it is.
#[derive(Default)]
pub struct Subject(Box<[u8]>);

impl Subject {
    pub fn new(name: &str, category: &str) -> Self {
        Self::with_args(&Quoted::new(name), category, None)
    }

    pub fn with_args(name: &Quoted, category: &str, args: Option<&Value>) -> Self {
        let args = args.map(|args| format!(r#","args":{}"#, text_of(args))).unwrap_or_default();
        Self([",\n{\"name\":", &name.0, r#","cat":""#, category, "\"", &args].concat().into_bytes().into())
    }
}

pub fn copy_args(copy: DeepCopy<'_>) -> Value {
    let (to, from, bytes) = (copy.to, copy.from, copy.bytes_moved());
    json!({
        "bytes": bytes,
        "to": to.label.name(),
        "to_space": to.space.name(),
        "from": from.label.name(),
        "from_space": from.space.name(),
    })
}

/// Writes the events of one track.
pub struct Encoder {
    /// Whole events, to be taken away.
    pub text: Vec<u8>,
    /// The text that all events of the track share, from `pid` to the key of the time.
    ids: String,
}

#[inline(always)]
fn push_microseconds(text: &mut Vec<u8>, ns: u64) {
    // Short copies of unknown length cost more than a kernel's two clock readings.
    for digit in itoa::Buffer::new().format(ns / 1000).bytes() {
        text.push(digit);
    }
    let digit = |unit| b'0' + (ns % 1000 / unit % 10) as u8;
    text.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
}

impl Encoder {
    pub fn new(rank: u32, track: u32, track_name: &str) -> Self {
        let ids = format!(r#","pid":{rank},"tid":{track}"#);
        let args = json!({ "name": track_name });
        let text = format!(",\n{{\"ph\":\"M\",\"name\":\"thread_name\"{ids},\"args\":{args}}}");
        Self { text: text.into_bytes(), ids: ids + r#","ts":"# }
    }

    #[inline(always)]
    fn start(&mut self, subject: &Subject, ns: u64) {
        self.text.extend_from_slice(&subject.0);
        self.text.extend_from_slice(self.ids.as_bytes());
        push_microseconds(&mut self.text, ns);
    }

    #[inline(never)]
    pub fn slice(&mut self, subject: &Subject, start_ns: u64, end_ns: u64) {
        self.start(subject, start_ns);
        self.text.extend_from_slice(br#","dur":"#);
        push_microseconds(&mut self.text, end_ns.saturating_sub(start_ns));
        self.text.extend_from_slice(br#","ph":"X"}"#);
    }

    /// Appends a slice that has not ended. It is shorter than what it becomes, so the file never shrinks.
    pub fn open_slice(&mut self, text: &mut Vec<u8>, subject: &Subject, start_ns: u64) {
        let length = self.text.len();
        self.start(subject, start_ns);
        text.extend(self.text.drain(length..).chain(*br#","ph":"B"}"#));
    }

    /// Perfetto would drop one of two slices that partly overlap, so this one gets a track of its own.
    pub fn overlapping_slice(&mut self, subject: &Subject, id: u64, start_ns: u64, end_ns: u64) {
        self.span_edge(subject, true, id, start_ns);
        self.span_edge(subject, false, id, end_ns);
    }

    pub fn instant(&mut self, subject: &Subject, ns: u64) {
        self.start(subject, ns);
        self.text.extend_from_slice(br#","ph":"i","s":"t"}"#);
    }

    /// The start or the end of a span that gets a track of its own, where it may overlap anything.
    pub fn span_edge(&mut self, subject: &Subject, is_start: bool, id: u64, ns: u64) {
        self.start(subject, ns);
        let phase = if is_start { 'b' } else { 'e' };
        let _ = write!(self.text, r#","ph":"{phase}","id2":{{"local":"{id:#x}"}}}}"#);
    }

    /// An arrow from the slice at `(rank, track, time)` to the slice of this track at `to_ns`.
    pub fn arrow(&mut self, id: u64, (rank, track, from_ns): (u32, u32, u64), to_ns: u64) {
        const SUBJECT: &str = ",\n{\"name\":\"launch\",\"cat\":\"launch\"";
        let _ = write!(self.text, r#"{SUBJECT},"pid":{rank},"tid":{track},"ts":"#);
        push_microseconds(&mut self.text, from_ns);
        let _ = write!(self.text, r#","ph":"s","id":{id}}}{SUBJECT}{}"#, self.ids);
        push_microseconds(&mut self.text, to_ns);
        let _ = write!(self.text, r#","ph":"f","bp":"e","id":{id}}}"#);
    }

    pub fn counter(&mut self, subject: &Subject, bytes: u64, ns: u64) {
        self.start(subject, ns);
        let _ = write!(self.text, r#","ph":"C","args":{{"bytes":{bytes}}}}}"#);
    }
}
