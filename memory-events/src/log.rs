//! The `.mem_events` file.

use kokkoscope_common::text::{printable, push_address, push_aligned, push_number};
use kokkoscope_common::{Address, Allocation, Label, LabelMap, Output, Stream};
use kokkoscope_memory::{Ledger, Moment, UsageLog};
use std::cmp::Reverse;
use std::io::Write;
use std::sync::Arc;

/// Only very long labels fill this before the usage log asks for a flush.
const MAX_BUFFER_BYTES: usize = 1 << 20;

pub struct EventLog {
    file: Stream,
    usage: UsageLog,
    /// Each allocation with its name.
    ledger: Ledger<Arc<str>>,
    /// By position in the ledger.
    space_names: Vec<String>,
    names: LabelMap<Arc<str>>,
}

impl EventLog {
    pub fn new(out: &Output) -> Self {
        let mut file = out.file_stream(&format!("{}.mem_events", out.stem()));
        let _ = writeln!(file.buffer(), "# Memory Events");
        let _ = writeln!(
            file.buffer(),
            "# Time     Ptr                  Size        MemSpace      Op         Name"
        );
        let (ledger, names) = Default::default();
        Self { file, usage: UsageLog::new(out), ledger, space_names: Vec::new(), names }
    }

    pub fn name(&mut self, label: Label<'_>) -> Arc<str> {
        Arc::clone(self.names.get(label, |label| label.to_string().into()))
    }

    fn space_position(&mut self, event: &Allocation<'_>) -> usize {
        let position = self.ledger.position(event.space);
        if position == self.space_names.len() {
            self.space_names.push(printable(&event.space.name()).into_owned());
        }
        position
    }

    pub fn allocate(&mut self, event: Allocation<'_>) {
        let (now, position, name) = (self.usage.now(), self.space_position(&event), self.name(event.label));
        self.write_line(now, position, event.address, signed(event.bytes), " Allocate   ", &name);
        self.ledger.space(position).allocate(event.address, event.bytes, name);
        self.usage.record(now, position, self.ledger.space(position), event.bytes);
        self.end_event(now, event.bytes);
    }

    /// A free is logged with the size and name of its allocation, so that the lines pair up.
    pub fn deallocate(&mut self, event: Allocation<'_>) {
        let (now, position) = (self.usage.now(), self.space_position(&event));
        let (bytes, name) = match self.ledger.space(position).free(event.address) {
            Some(freed) => (freed.bytes, freed.note),
            None => (event.bytes, self.name(event.label)),
        };
        self.write_line(now, position, event.address, -signed(bytes), " DeAllocate ", &name);
        self.usage.record(now, position, self.ledger.space(position), bytes);
        self.end_event(now, 0);
    }

    fn write_line(
        &mut self,
        now: Moment,
        space: usize,
        address: Address,
        bytes: i64,
        operation: &str,
        name: &str,
    ) {
        let line = self.file.buffer();
        now.push_to(line);
        line.push(b' ');
        push_address(line, address, 16);
        line.push(b' ');
        push_number(line, bytes, 0, 14);
        line.push(b' ');
        push_aligned(line, self.space_names[space].as_bytes(), 16);
        line.extend_from_slice(operation.as_bytes());
        line.extend_from_slice(name.as_bytes());
        line.push(b'\n');
    }

    pub fn region_line(&mut self, parts: &[&str]) {
        let (now, line) = (self.usage.now(), self.file.buffer());
        now.push_to(line);
        parts.iter().for_each(|part| line.extend_from_slice(part.as_bytes()));
        self.end_event(now, 0);
    }

    fn end_event(&mut self, now: Moment, allocated_bytes: u64) {
        self.usage.end_event(now, allocated_bytes, Some(&mut self.file));
        if self.file.buffer().len() > MAX_BUFFER_BYTES {
            self.file.flush();
        }
    }

    pub fn flush(&mut self) {
        self.usage.report(None);
        self.file.flush();
    }

    /// Ends the log with what is still allocated, as comments, which readers of the format skip.
    pub fn finish(&mut self, partial_line: Option<&str>) {
        let spaces = self.ledger.spaces().iter().zip(&self.space_names);
        let mut live: Vec<_> = spaces
            .flat_map(|(space, name)| space.live().map(move |(address, live)| (name, address, live)))
            .collect();
        live.sort_unstable_by_key(|&(space, address, live)| (Reverse(live.bytes), space, address));
        let total: u128 = live.iter().map(|(.., live)| u128::from(live.bytes)).sum();
        let title = partial_line.map_or("Never freed".into(), |line| format!("{line}# Still allocated"));
        if partial_line.is_some() || !live.is_empty() {
            let _ = writeln!(self.file.buffer(), "# {title}: {} allocations, {total} bytes", live.len());
        }
        for (space, address, live) in live {
            let _ =
                writeln!(self.file.buffer(), "# {address:>23} {:14} {space:>16} {}", live.bytes, live.note);
            if self.file.buffer().len() > MAX_BUFFER_BYTES {
                self.file.flush();
            }
        }
        self.usage.report(partial_line);
        self.file.flush();
    }
}

fn signed(bytes: u64) -> i64 {
    bytes.try_into().unwrap_or(i64::MAX)
}
