//! Shows Kokkos events as NVTX ranges, for Nsight Systems and Nsight Compute.

mod injection;

use injection::Nvtx;
use kokkoscope_common::{
    Backend, Fence, FrameType, Kernel, KernelId, Label, LabelMap, PerThread, Setting, Startup, ThreadState,
    Tool, export_tool, lock, warnings,
};
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::Mutex;

const GLOBAL_FENCES: Setting = Setting::flag(
    "KOKKOS_TOOLS_GLOBALFENCES",
    "Fence around GPU kernels, so that each range lasts as long as its kernel.",
);

struct Ranges {
    nvtx: Option<Nvtx>,
    fences: bool,
    threads: PerThread<Thread>,
    sections: Mutex<Sections>,
}

#[derive(Default)]
struct Thread {
    names: LabelMap<CString>,
    /// Our own ranges. A pop too many would close one of the application's.
    depth: u64,
}

impl ThreadState for Thread {
    fn new(_: usize) -> Self {
        Self::default()
    }

    fn thread_ended(&mut self) {
        self.depth = 0;
    }
}

#[derive(Default)]
struct Sections {
    /// The name, and the range while it runs.
    by_id: HashMap<u32, (CString, Option<u64>)>,
    next_id: u32,
}

fn c_name(label: Label<'_>) -> CString {
    CString::new(label.to_string()).unwrap_or_default()
}

impl Ranges {
    fn named(&self, label: Label<'_>, call: fn(&Nvtx, &CStr), opens: bool) {
        if let Some(nvtx) = &self.nvtx {
            self.threads.with(|thread| {
                thread.depth += u64::from(opens);
                call(nvtx, thread.names.get(label, c_name));
            });
        }
    }

    fn push(&self, label: Label<'_>) -> KernelId {
        self.named(label, Nvtx::push, true);
        KernelId::default()
    }

    fn pop(&self, unmatched: &'static str) {
        if let Some(nvtx) = &self.nvtx {
            self.threads.with(|thread| match thread.depth.checked_sub(1) {
                Some(depth) => {
                    thread.depth = depth;
                    nvtx.pop();
                }
                None => warnings::count(unmatched),
            });
        }
    }

    fn with_sections<R: Default>(&self, work: impl FnOnce(&Nvtx, &mut Sections) -> R) -> R {
        let Some(nvtx) = &self.nvtx else { return R::default() };
        work(nvtx, &mut lock(&self.sections))
    }
}

impl Tool for Ranges {
    const NAME: &str = "nvtx-connector";
    const ABOUT: &str = "Shows kernels, regions, sections, fences and markers as NVTX ranges in Nsight.";
    const SETTINGS: &[Setting] = &[GLOBAL_FENCES];

    fn start(_: &Startup) -> Self {
        let nvtx = Nvtx::attach();
        let fences = GLOBAL_FENCES.is_on() && nvtx.is_some();
        Self { nvtx, fences, threads: PerThread::default(), sections: Mutex::default() }
    }

    fn wants_fences(&self, _: Backend) -> bool {
        self.fences
    }

    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId {
        self.push(kernel.label)
    }

    fn end_kernel(&self, _: FrameType, _: KernelId) {
        self.pop(warnings::END_WITHOUT_BEGIN);
    }

    fn begin_fence(&self, fence: Fence<'_>) -> KernelId {
        self.push(fence.label)
    }

    fn end_fence(&self, _: KernelId) {
        self.pop(warnings::END_WITHOUT_BEGIN);
    }

    fn push_region(&self, label: Label<'_>) {
        self.push(label);
    }

    fn pop_region(&self) {
        self.pop(warnings::POP_WITHOUT_PUSH);
    }

    fn mark(&self, label: Label<'_>) {
        self.named(label, Nvtx::mark, false);
    }

    fn create_section(&self, label: Label<'_>) -> u32 {
        self.with_sections(|_, sections| {
            sections.next_id = sections.next_id.wrapping_add(1);
            sections.by_id.insert(sections.next_id, (c_name(label), None));
            sections.next_id
        })
    }

    fn start_section(&self, id: u32) {
        self.with_sections(|nvtx, sections| {
            if let Some((name, range @ None)) = sections.by_id.get_mut(&id) {
                *range = nvtx.start(name);
            }
        });
    }

    fn stop_section(&self, id: u32) {
        self.with_sections(|nvtx, sections| {
            if let Some(range) = sections.by_id.get_mut(&id).and_then(|(_, range)| range.take()) {
                nvtx.end(range);
            }
        });
    }

    fn destroy_section(&self, id: u32) {
        self.stop_section(id);
        self.with_sections(|_, sections| sections.by_id.remove(&id));
    }
}

export_tool!(Ranges: kernels, regions, fences, sections, markers);
