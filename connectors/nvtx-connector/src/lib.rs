//! Shows Kokkos events as NVTX ranges, for Nsight Systems and Nsight Compute.

mod injection;

use injection::Nvtx;
use kokkoscope_common::frames::{Ending, Follower, Frame, Frames, Stack};
use kokkoscope_common::{Backend, Event, FrameType, KernelId, Label, Output, Sections, Setting, Startup};
use kokkoscope_common::{Tool, export_tool, lock};
use std::ffi::CString;
use std::sync::Mutex;

const GLOBAL_FENCES: Setting = Setting::flag(
    "KOKKOS_TOOLS_GLOBALFENCES",
    "Fence around GPU kernels, so that each range lasts as long as its kernel.",
);

struct Bridge {
    /// `None` without a profiler.
    ranges: Option<(Nvtx, Frames<Ranges>)>,
    fences: bool,
    /// The name, and the range while it runs.
    sections: Mutex<Sections<(CString, Option<u64>)>>,
}

/// One thread's stack of NVTX ranges, which only that thread can pop.
struct Ranges {
    nvtx: Nvtx,
    pops_due: u64,
}

fn c_name(label: Label<'_>) -> CString {
    CString::new(label.to_string()).unwrap_or_default()
}

impl Ranges {
    fn pop_what_is_due(&mut self) {
        (0..std::mem::take(&mut self.pops_due)).for_each(|_| _ = self.nvtx.pop.map(|pop| pop()));
    }
}

impl Follower for Ranges {
    type Name = CString;
    type Note = ();

    fn name(&mut self, _: FrameType, label: Label<'_>) -> CString {
        c_name(label)
    }

    fn opened(&mut self, frame: &mut Frame<()>, _: Event<'_>, stack: &mut Stack<Self>) {
        self.pop_what_is_due();
        self.nvtx.push.map(|push| push(stack.labels.value(frame.label).as_ptr()));
    }

    fn closed(&mut self, _: Frame<()>, ending: Ending, _: &mut Stack<Self>) {
        self.pops_due += 1;
        if ending.is_on_own_thread {
            self.pop_what_is_due();
        }
    }

    fn thread_replaced(&mut self) {
        self.pops_due = 0;
    }
}

impl Tool for Bridge {
    const NAME: &str = "nvtx-connector";
    const ABOUT: &str = "Shows kernels, regions, sections, fences and markers as NVTX ranges in Nsight.";
    const SETTINGS: &[Setting] = &[GLOBAL_FENCES];

    fn start(_: &Startup) -> Self {
        let ranges = Nvtx::attach().map(|nvtx| (nvtx, Frames::new(move |_| Ranges { nvtx, pops_due: 0 })));
        Self { fences: GLOBAL_FENCES.is_on() && ranges.is_some(), ranges, sections: Mutex::default() }
    }

    fn wants_fences(&self, _: Backend) -> bool {
        self.fences
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        let Some((nvtx, frames)) = &self.ranges else { return KernelId::default() };
        let switch = |_, (name, range): &mut (CString, Option<u64>), starts| {
            range.take().zip(nvtx.end).inspect(|(range, end)| end(*range));
            *range = nvtx.start.filter(|_| starts).map(|start| start(name.as_ptr()));
        };
        match event {
            Event::Mark(label) => _ = nvtx.mark.inspect(|mark| mark(c_name(label).as_ptr())),
            _ if event.group() != "sections" => return frames.follow(event),
            _ => return lock(&self.sections).follow(event, |label| (c_name(label), None), switch),
        }
        KernelId::default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        self.ranges.as_ref().map(|(_, frames)| frames.report(out.occasion()));
        Ok(())
    }
}

export_tool!(Bridge: kernels, regions, fences, sections, markers);
