//! The lines for each event, which users' scripts parse.

use super::log::{Log, Style};
use kokkoscope_common::frames::{Ending, Follower, Frame, Stack};
use kokkoscope_common::text::printable;
use kokkoscope_common::{Address, DeepCopy, Event, FrameType, KernelId, Label, lock};
use std::sync::{Arc, Mutex};

pub struct Lines {
    pub log: Arc<Mutex<Log>>,
    pub style: Style,
}

impl Follower for Lines {
    type Name = ();
    /// The number of a kernel or fence.
    type Note = u64;

    fn opened(&mut self, frame: &mut Frame<u64>, begin: Event<'_>, stack: &mut Stack<Self>) {
        let (log, style) = (&mut *lock(&self.log), self.style);
        let (what, device, label) = match begin {
            Event::BeginKernel(it) => {
                (format!("{} kernel", it.kind.log_name()), style.device(it.device), it.label)
            }
            Event::BeginFence(fence) => ("fence".into(), style.fence_device(fence), fence.label),
            Event::PushRegion(label) => return log.named("Entering profiling region: ", label, ""),
            Event::BeginCopy(DeepCopy { to, from, bytes }) => {
                let spaces = printable(&format!("{},{}", to.space.name(), from.space.name())).into_owned();
                let source =
                    format!("name: {} pointer {}", log.name(from.label), style.address(from.address));
                let rest = format!(" pointer: {}) SRC({source}) Size: {bytes}", style.address(to.address));
                return log.named(format_args!("DeepCopy<{spaces}> DST(name: "), to.label, rest);
            }
            _ => return,
        };
        frame.note = log.new_id();
        let counter = style.counter(frame.note);
        log.line(format_args!(
            "Executing {what} on device {device} with unique execution identifier {counter}"
        ));
        let mut indent = 0;
        for region in stack.open().iter().filter(|frame| frame.kind == FrameType::Region) {
            let name = log.name(stack.labels.label(region.label));
            log.line(format_args!("{:indent$}{name}", ""));
            indent += 2;
        }
        log.named(format_args!("{:indent$}    ", ""), label, "");
    }

    fn closed(&mut self, frame: Frame<u64>, _: Ending, stack: &mut Stack<Self>) {
        let (log, label) = (&mut *lock(&self.log), stack.labels.label(frame.label));
        let what = match frame.kind {
            FrameType::Region => return log.named("Exiting profiling region: ", label, ""),
            FrameType::Copy => return,
            FrameType::Fence => "fence",
            _ => "kernel",
        };
        log.line(format_args!("Execution of {what} {} is completed.", self.style.counter(frame.note)));
        log.end_event();
    }

    fn happened(&mut self, event: Event<'_>, _: &mut Stack<Self>) -> KernelId {
        let (log, style) = (&mut *lock(&self.log), self.style);
        let created = matches!(event, Event::CreateSection(_)).then(|| log.follow_section(event));
        let mut section = |verb, id: u32| {
            let label = log.sections.get(id).cloned().unwrap_or_else(|| b"[unknown]".into());
            log.named(
                format!("{verb} profile section {}: ", style.counter(id.into())),
                Label::new(&label),
                "",
            );
        };
        match event {
            Event::CreateSection(_) => section("Creating", created.unwrap_or_default().get() as u32),
            Event::StartSection(id) => section("Starting", id),
            Event::StopSection(id) => section("Stopping", id),
            Event::DestroySection(id) => section("Destroying", id),
            Event::Mark(label) => log.named("Marker: ", label, ""),
            Event::Allocate(view) | Event::Deallocate(view) => {
                let verb = if matches!(event, Event::Allocate(_)) { "Allocate" } else { "Deallocate" };
                let rest = format!(" pointer: {} size: {}", style.address(view.address), view.bytes);
                log.named(format_args!("{verb}<{}> name: ", printable(&view.space.name())), view.label, rest);
            }
            Event::DualViewModify(view) | Event::DualViewSync(view) => {
                let verb = if matches!(event, Event::DualViewSync(_)) { "Sync" } else { "Modify" };
                let side = if matches!(view.address, Address::Device(_)) { "device" } else { "host" };
                let rest = format!(" pointer: {}", style.address(view.address));
                log.named(format_args!("DualView{verb}<{side}> name: "), view.label, rest);
            }
            _ => {}
        }
        created.unwrap_or_else(|| log.follow_section(event))
    }
}
