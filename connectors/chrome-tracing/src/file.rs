//! The file that all threads write to. After each write it is valid JSON, and ends with the
//! frames that are still open.

use super::events;
use kokkoscope_common::clock::Clock;
use kokkoscope_common::{Output, Stream, lock, process};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

pub struct TraceFile {
    pub rank: u32,
    pub clock: Clock,
    tracks: AtomicU32,
    writer: Mutex<Writer>,
}

struct Writer {
    stream: Stream,
    /// By track: the events for what was open at its last write.
    open: BTreeMap<u32, Vec<u8>>,
    trailer: Vec<u8>,
}

impl TraceFile {
    /// The file is made at the first write.
    pub fn new(out: &Output) -> Self {
        let (rank, clock) = (out.rank(), Clock::start());
        let mut stream = out.file_stream(&format!("{}-{rank}.json", out.stem()));
        let process_name = format!("rank {rank} on {}", process::host_name());
        let opening = events::opening(rank, out.launcher(), clock.start_unix_ns, &process_name);
        stream.buffer().extend_from_slice(opening.as_bytes());
        let writer = Writer { stream, open: BTreeMap::new(), trailer: Vec::new() };
        Self { rank, clock, tracks: AtomicU32::new(0), writer: Mutex::new(writer) }
    }

    /// Tracks count from 1, since Perfetto takes thread 0 for the idle task.
    pub fn new_track(&self) -> u32 {
        self.tracks.fetch_add(1, Relaxed) + 1
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        lock(&self.writer)
    }

    /// Empties `finished` into the file, and replaces what the file shows as open on this track.
    pub fn write(&self, track: u32, finished: &mut Vec<u8>, open: Vec<u8>) {
        let mut writer = self.writer();
        if open.is_empty() {
            writer.open.remove(&track);
        } else {
            writer.open.insert(track, open);
        }
        match writer.stream.buffer() {
            buffer if buffer.is_empty() => std::mem::swap(buffer, finished),
            buffer => buffer.append(finished),
        }
        writer.flush();
    }

    /// Makes sure that there is a file, even for a run without events. `None` if writing has failed.
    pub fn finish(&self) -> Option<PathBuf> {
        let mut writer = self.writer();
        writer.flush();
        writer.stream.path().map(PathBuf::from)
    }
}

impl Writer {
    fn flush(&mut self) {
        self.trailer.clear();
        for events in self.open.values() {
            self.trailer.extend_from_slice(events);
        }
        self.trailer.extend_from_slice(events::CLOSING);
        self.stream.flush_with_trailer(&self.trailer);
    }
}
