//! The `.memspace_usage` files, and the rule for when memory logs reach the disk.

use crate::SpaceLedger;
use kokkoscope_common::text::{decode, file_name_part, printable, push_number};
use kokkoscope_common::{Output, Pace, Stream, process};
use std::io::Write;
use std::time::Instant;

/// An allocation this large may be the one that gets the process killed.
const FLUSH_AT_ALLOCATION_BYTES: u64 = 1 << 20;
const FLUSH_AFTER_LINES: usize = 2048;
const PROCESS_PEAK_REFRESH_MICROS: i64 = 10_000;
/// The files of further spaces are opened for each flush, to spare the application's descriptors.
const FILES_KEPT_OPEN: usize = 8;

/// The time of an event, in microseconds since the log began.
#[derive(Clone, Copy)]
pub struct Moment(i64);

impl Moment {
    fn ns(self) -> u64 {
        1000 * self.0 as u64
    }

    /// Appends the time in seconds.
    #[inline]
    pub fn push_to(self, line: &mut Vec<u8>) {
        push_number(line, self.0, 6, 0);
    }
}

/// One file for each space, with a line for each change of its size.
pub struct UsageLog {
    output: Output,
    start: Instant,
    /// The file of each space, by the space's position in its ledger.
    files: Vec<Stream>,
    unflushed_files: Vec<usize>,
    unflushed_events: usize,
    pace: Pace,
    process_peak_bytes: u64,
    process_peak_stale_at: i64,
}

impl UsageLog {
    pub fn new(output: &Output) -> Self {
        Self {
            output: output.clone(),
            start: Instant::now(),
            files: Vec::new(),
            unflushed_files: Vec::new(),
            unflushed_events: 0,
            pace: Pace::default(),
            process_peak_bytes: 0,
            process_peak_stale_at: 0,
        }
    }

    #[inline]
    pub fn now(&self) -> Moment {
        let elapsed = self.start.elapsed();
        Moment(elapsed.as_secs() as i64 * 1_000_000 + i64::from(elapsed.subsec_micros()))
    }

    /// Logs the size of a space after an allocation or free of `bytes`.
    #[inline]
    pub fn record<T, S>(&mut self, now: Moment, space: &SpaceLedger<T, S>, bytes: u64) {
        if now.0 >= self.process_peak_stale_at || bytes >= FLUSH_AT_ALLOCATION_BYTES {
            self.process_peak_bytes = process::peak_resident_bytes();
            self.process_peak_stale_at = now.0 + PROCESS_PEAK_REFRESH_MICROS;
        }
        let (position, is_new) = (space.position, space.position == self.files.len());
        if is_new {
            let name = format!("{}-{}.memspace_usage", self.output.stem(), file_name_part(&space.name));
            self.files.push(self.output.file_stream(&name));
        }
        let line = self.files[position].buffer();
        if line.is_empty() {
            self.unflushed_files.push(position);
        }
        if is_new {
            let _ = writeln!(line, "# Space {}", printable(&decode(&space.name)));
            let _ = writeln!(line, "# Time(s)  Size(MB)   HighWater(MB)   HighWater-Process(MB)");
        }
        now.push_to(line);
        for bytes in [space.bytes(), space.peak_bytes(), self.process_peak_bytes] {
            line.push(b' ');
            let tenths_of_mib = (u128::from(bytes) * 10 + (1 << 19)) >> 20;
            push_number(line, tenths_of_mib as i64, 1, 0);
        }
        line.push(b'\n');
    }

    /// Ends an event that allocated `bytes`, or 0. If a flush is due, `other` is flushed too.
    #[inline]
    pub fn end_event(&mut self, now: Moment, bytes: u64, other: Option<&mut Stream>) {
        self.unflushed_events += 1;
        let is_urgent = bytes >= FLUSH_AT_ALLOCATION_BYTES || self.unflushed_events >= FLUSH_AFTER_LINES;
        if is_urgent || self.pace.allows_write(now.ns()) {
            self.flush();
            if let Some(other) = other {
                other.flush();
            }
            if !is_urgent {
                self.pace.charge(now.ns(), self.now().ns());
            }
        }
    }

    /// Flushes for a report, and marks the files if it is a partial one.
    pub fn report(&mut self, comment: Option<&str>) {
        if let Some(comment) = comment {
            for file in &mut self.files {
                let _ = write!(file.buffer(), "# {comment}");
            }
        }
        self.unflushed_files = (0..self.files.len()).collect();
        self.flush();
    }

    fn flush(&mut self) {
        for position in self.unflushed_files.drain(..) {
            let file = &mut self.files[position];
            file.flush();
            if position >= FILES_KEPT_OPEN {
                file.release();
                file.buffer().shrink_to_fit();
            }
        }
        self.unflushed_events = 0;
    }
}
