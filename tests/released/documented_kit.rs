//! A tool that uses each name of the kit that the released page "Writing a tool" shows.

use kokkoscope_common::frames::{Follower, Frames};
use kokkoscope_common::testing::Driver;
use kokkoscope_common::tuning::Assignment;
use kokkoscope_common::{
    Backend, DeepCopy, Event, Kernel, KernelId, Label, Output, PerThread, Setting, Startup, ThreadState, Tool,
    export_tool,
};
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

const TITLE: Setting = Setting::new("TITLE", "a word", "The first word of the report.");

struct CopiedBytes {
    copied: AtomicU64,
}

impl Tool for CopiedBytes {
    const NAME: &str = "copied-bytes";
    const ABOUT: &str = "Adds up the bytes that are copied.";
    const SETTINGS: &[Setting] = &[TITLE];

    fn start(_: &Startup) -> Self {
        Self { copied: AtomicU64::new(0) }
    }

    fn wants_fences(&self, _: Backend) -> bool {
        true
    }

    fn begin_kernel(&self, _: Kernel<'_>) -> KernelId {
        KernelId::default()
    }

    fn begin_copy(&self, copy: DeepCopy<'_>) {
        self.copied.fetch_add(copy.bytes, Ordering::Relaxed);
    }

    fn request_values(&self, _: usize, _: &[Assignment], _: &mut [Assignment]) {}

    fn report(&self, out: &Output) -> io::Result<()> {
        let copied = self.copied.load(Ordering::Relaxed);
        out.write_file("bytes", |file| write!(file, "{copied}"))?;
        out.print(format_args!("{} {copied}\n", Label::new(b"N7Physics4StepE")))
    }
}

export_tool!(CopiedBytes: kernels, regions, memory, copies, fences, sections, markers, dual_views, metadata, tuning);

/// The page only names these items, so it is enough that they compile.
#[allow(dead_code)]
fn named_items<S: ThreadState, F: Follower>(_: PerThread<S>, _: Frames<F>, tool: CopiedBytes, event: Event<'_>) {
    let _: KernelId = tool.event(event);
}

#[test]
fn the_driver_sends_events_and_reads_the_report_and_the_files() {
    let (run, view) = (Driver::<CopiedBytes>::with_settings(&[(TITLE, "copied")]), ("Host", "a", 16));
    run.region("step", || run.kernel("dot"));
    run.fence("wait");
    run.allocate(view, 8);
    run.copy(view, view, 8);
    run.send(Event::PopRegion);
    assert_eq!(run.report(), "Physics::Step 8\n");
    assert_eq!(run.file("bytes").as_deref(), Some("8"));
}
