//! The `.mem_events` file.

use kokkoscope_common::text::{printable, push_address, push_aligned, push_number};
use kokkoscope_common::{Allocation, Label, LabelMap, Output, Stream};
use kokkoscope_memory::{Ledger, Moment, UsageLog};
use std::cmp::Reverse;
use std::io::Write;
use std::sync::Arc;

/// Only very long labels fill this before the usage log asks for a flush.
const MAX_BUFFER_BYTES: usize = 1 << 20;

/// Kokkos finalizes its tools before its backends, which then free their own buffers.
fn is_freed_after_tools(label: &str) -> bool {
    label.starts_with("Kokkos::")
        && ["Scratch", "scratch", "USMObjectMem"].iter().any(|it| label.contains(it))
}

pub struct EventLog {
    file: Stream,
    usage: UsageLog,
    /// Each allocation and each space with its name.
    ledger: Ledger<Arc<str>, Option<String>>,
    names: LabelMap<Arc<str>>,
}

impl EventLog {
    pub fn new(out: &Output) -> Self {
        let mut file = out.file_stream(&format!("{}.mem_events", out.stem()));
        let columns = "# Time     Ptr                  Size        MemSpace      Op         Name";
        let _ = writeln!(file.buffer(), "# Memory Events\n{columns}");
        let (ledger, names) = Default::default();
        Self { file, usage: UsageLog::new(out), ledger, names }
    }

    pub fn name(&mut self, label: Label<'_>) -> Arc<str> {
        Arc::clone(self.names.get(label, |label| label.to_string().into()))
    }

    /// A free is logged with the size and name of its allocation, so that the lines pair up.
    #[inline(always)]
    pub fn record(&mut self, view: Allocation<'_>, allocates: bool) {
        let (now, space) = (self.usage.now(), self.ledger.space(view.space));
        let own = || (view.bytes, Arc::clone(self.names.get(view.label, |label| label.to_string().into())));
        let freed = if allocates { None } else { space.free(view.address) };
        let (bytes, name) = freed.map_or_else(own, |freed| (freed.bytes, freed.note));
        let (line, size) = (self.file.buffer(), bytes.try_into().unwrap_or(i64::MAX));
        now.push_to(line);
        line.push(b' ');
        push_address(line, view.address, 16);
        line.push(b' ');
        push_number(line, if allocates { size } else { -size }, 0, 14);
        line.push(b' ');
        push_aligned(
            line,
            space.note.get_or_insert_with(|| printable(&view.space.name()).into()).as_bytes(),
            16,
        );
        line.extend_from_slice(if allocates { b" Allocate   " } else { b" DeAllocate " });
        line.extend_from_slice(name.as_bytes());
        line.push(b'\n');
        if allocates {
            space.allocate(view.address, bytes, name);
        }
        self.usage.record(now, space, bytes);
        self.end_event(now, if allocates { bytes } else { 0 });
    }

    pub fn region_line(&mut self, parts: &[&str]) {
        let (now, line) = (self.usage.now(), self.file.buffer());
        now.push_to(line);
        for part in parts {
            line.extend_from_slice(part.as_bytes());
        }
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
        let spaces = self.ledger.spaces().iter().filter_map(|space| Some((space, space.note.as_ref()?)));
        let mut live: Vec<_> = spaces
            .flat_map(|(space, name)| space.live().map(move |(address, live)| (name, address, live)))
            .filter(|(.., live)| partial_line.is_some() || !is_freed_after_tools(&live.note))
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
