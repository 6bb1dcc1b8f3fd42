//! The log that all threads share, and how its settings spell things.

use kokkoscope_common::{
    Address, DeviceId, Event, Fence, KernelId, Label, LabelMap, Sections, Setting, Startup, Stream,
};
use std::fmt::{Arguments, Display};
use std::io::Write;
use std::sync::Arc;

pub const FILE: Setting = Setting::new(
    "KOKKOSCOPE_LOGGER_FILE",
    "a file name",
    "Log to this file instead of stdout. Each rank of a parallel job appends .RANK to the name.",
);
pub const FLUSH: Setting = Setting::flag(
    "KOKKOSCOPE_LOGGER_FLUSH",
    "Write each event at once (default). With 0 the log is faster, but a crash loses its end.",
);
pub const DECODE: Setting =
    Setting::flag("KOKKOSCOPE_LOGGER_DECODE", "Spell out devices and the reasons of fences.");
pub const STABLE: Setting =
    Setting::flag("KOKKOSCOPE_LOGGER_STABLE", "Write - for addresses and counters, so that two runs diff.");

const BATCH_BYTES: usize = 1 << 16;

pub struct Log {
    stream: Stream,
    flush_each_event: bool,
    names: LabelMap<Arc<str>>,
    next_id: u64,
    /// The label of each section.
    pub sections: Sections<Vec<u8>>,
    pub is_muted: bool,
}

impl Log {
    pub fn open(startup: &Startup) -> Self {
        let out = &startup.output;
        let stream = FILE.raw().map_or_else(
            || out.stdout_stream(),
            |name| match out.launcher().filter(|launcher| launcher.has_peers()) {
                Some(launcher) => out.file_stream(&format!("{}.{}", name.display(), launcher.rank)),
                None => out.file_stream(&name.to_string_lossy()),
            },
        );
        Self {
            stream,
            flush_each_event: FLUSH.switch().unwrap_or(true),
            names: LabelMap::default(),
            next_id: 0,
            sections: Sections::default(),
            is_muted: false,
        }
    }

    pub fn name(&mut self, label: Label<'_>) -> Arc<str> {
        Arc::clone(self.names.get(label, |label| label.to_string().into()))
    }

    pub fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn line(&mut self, text: Arguments<'_>) {
        if !self.is_muted {
            let _ = writeln!(self.stream.buffer(), "KokkosP: {text}");
        }
    }

    /// The last line of an event, around a label.
    pub fn named(&mut self, before: impl Display, label: Label<'_>, after: impl Display) {
        let name = self.name(label);
        self.line(format_args!("{before}{name}{after}"));
        self.end_event();
    }

    pub fn follow_section(&mut self, event: Event<'_>) -> KernelId {
        self.sections.follow(event, |label| label.bytes().into(), |_, _, _| {})
    }

    /// The lines of one event leave together, so that threads and ranks do not split them.
    pub fn end_event(&mut self) {
        if self.flush_each_event || self.stream.buffer().len() >= BATCH_BYTES {
            self.stream.flush();
        }
    }

    pub fn flush(&mut self, last_line: &str) {
        self.stream.buffer().extend_from_slice(last_line.as_bytes());
        self.stream.flush();
    }
}

#[derive(Clone, Copy)]
pub struct Style {
    /// The interface version to decode devices by, if they are decoded.
    decode: Option<u64>,
    stable: bool,
}

impl Style {
    pub fn from_settings(startup: &Startup) -> Self {
        Self { decode: DECODE.is_on().then_some(startup.interface_version), stable: STABLE.is_on() }
    }

    pub fn counter(&self, number: u64) -> String {
        if self.stable { "-".into() } else { number.to_string() }
    }

    pub fn address(&self, address: Address) -> String {
        if self.stable { "-".into() } else { address.to_string() }
    }

    pub fn device(&self, device: DeviceId) -> String {
        match self.decode {
            Some(version) => format!("{} ({})", device.0, device.decode(version)),
            None => device.0.to_string(),
        }
    }

    pub fn fence_device(&self, Fence { device, .. }: Fence<'_>) -> String {
        match device.sync_reason() {
            reason if self.decode.is_some() && reason != kokkoscope_common::SyncReason::Instance => {
                format!("{} ({}, {reason})", device.0, device.backend())
            }
            _ => self.device(device),
        }
    }
}
