//! Finds the missing `sync` or `modify` of a DualView.
//!
//! Events go to the `tracker`, which pairs allocations into views and applies the rules. With the
//! `guard` it also protects and compares their memory. The `report` words what was found.

mod blocks;
mod exit_code;
mod findings;
mod guard;
mod ledger;
mod names;
mod report;
mod stack;
mod state;
mod suppressions;
mod thread;
mod tracker;

use kokkoscope_common::boundary::{report_safely, takes_events, when_events_stop};
use kokkoscope_common::clock::Clock;
use kokkoscope_common::{
    Allocation, Backend, DeepCopy, DualViewEvent, FrameType, Kernel, KernelId, Label, Occasion, Output,
    PerThread, Setting, Startup, Tool, export_tool, lock,
};
use names::{Frames, Site};
use report::Report;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use suppressions::Suppressions;
use thread::{Thread, Work};
use tracker::Tracker;

const GUARD: Setting = Setting::flag(
    "KOKKOSCOPE_DUALVIEW_GUARD",
    "Protect stale pages and compare contents, to catch plain reads and unmarked writes.",
);

/// Later ones wait for the report.
const MAX_PRINTED_AT_ONCE: usize = 20;

struct Checker {
    threads: PerThread<Thread>,
    /// Taken before `frames` where both are.
    tracker: Mutex<Tracker>,
    frames: Mutex<Frames>,
    is_guarded: bool,
    exit_code: u8,
    printed_at_once: AtomicUsize,
    clock: Clock,
    output: Output,
}

impl Checker {
    #[inline(always)]
    fn event(&self, work: impl FnOnce(&mut Thread)) {
        self.threads.with(|thread| {
            if guard::has_faults() {
                lock(&self.tracker).collect_faults(thread.site);
            }
            work(thread);
        });
        // Events stopped during this one, which may have protected pages since.
        if !takes_events() {
            guard::open_all();
        }
    }

    /// For an event that shows the copy before it to be no sync.
    #[inline(always)]
    fn track(&self, work: impl FnOnce(&mut Tracker, &mut Thread)) {
        self.event(|thread| {
            let mut tracker = lock(&self.tracker);
            tracker.settle_copy(thread);
            work(&mut tracker, thread);
        });
    }

    fn kokkos_kernel(&self, thread: &mut Thread, work: Work, begins: bool) {
        if work == Work::ViewCopy && !thread.copy.is_open {
            thread.births.note_resize();
        }
        if self.is_guarded {
            guard::excuse_faults(begins);
            if work == Work::Initialization {
                lock(&self.tracker).watch_initialization(thread, begins);
            }
        }
    }

    fn gather(&self, tracker: &Tracker, partial: Option<&'static str>) -> Report {
        let run = report::Run { rank: self.output.rank(), partial, guard: self.is_guarded };
        Report::new(run, tracker, &lock(&self.frames), self.clock.read())
    }

    /// Kokkos may abort as soon as this event returns.
    #[cold]
    fn tell_at_once(&self, tracker: &Tracker, group: usize) -> io::Result<()> {
        if self.printed_at_once.load(Relaxed) >= MAX_PRINTED_AT_ONCE {
            return Ok(());
        }
        let text =
            report::single(&tracker.findings.groups[group], tracker, &lock(&self.frames), self.clock.read());
        let Some(text) = text else { return Ok(()) };
        let _ = self.output.print_stderr(text);
        if self.printed_at_once.fetch_add(1, Relaxed) == 0 {
            self.gather(tracker, Some("discarded-update")).write_json(&self.output)?;
        }
        Ok(())
    }
}

impl Tool for Checker {
    const NAME: &str = "dualview-checker";
    const ABOUT: &str = "Finds the missing sync or modify of a DualView, and names the line.";
    const SETTINGS: &[Setting] = &[GUARD, suppressions::FILE, exit_code::EXIT_CODE];

    fn start(startup: &Startup) -> Self {
        startup.announce("DualView Checker");
        let is_guarded = GUARD.is_on();
        when_events_stop(guard::open_all);
        Self {
            threads: PerThread::default(),
            tracker: Mutex::new(Tracker::new(is_guarded, Suppressions::from_settings())),
            frames: Mutex::default(),
            is_guarded,
            exit_code: exit_code::EXIT_CODE.number(0..=255).unwrap_or(0),
            printed_at_once: AtomicUsize::new(0),
            clock: Clock::start(),
            output: startup.output.clone(),
        }
    }

    /// No asynchronous copy may be under way when host pages are protected or compared.
    fn wants_fences(&self, _: Backend) -> bool {
        self.is_guarded
    }

    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId {
        let work = Work::of(kernel.label);
        self.event(|thread| {
            if work != Work::Application {
                return self.kokkos_kernel(thread, work, true);
            }
            let label = thread.label_id(kernel.label, &self.frames);
            if !thread.just_marked.is_empty() {
                lock(&self.tracker).name_next_kernel(thread, label);
            }
            (thread.site.kernel, thread.site.in_kernel) = (label, true);
        });
        (work as u64).into()
    }

    fn end_kernel(&self, _: FrameType, id: KernelId) {
        self.event(|thread| match Work::ALL.get(id.get() as usize) {
            Some(Work::Application) | None => thread.site.in_kernel = false,
            Some(&work) => self.kokkos_kernel(thread, work, false),
        });
    }

    fn push_region(&self, label: Label<'_>) {
        self.event(|thread| thread.push_region(label, &self.frames));
    }

    fn pop_region(&self) {
        self.event(Thread::pop_region);
    }

    fn allocate(&self, allocation: Allocation<'_>) {
        if !allocation.address.is_null() {
            self.track(|tracker, thread| tracker.allocate(thread, allocation));
        }
    }

    fn deallocate(&self, allocation: Allocation<'_>) {
        self.track(|tracker, thread| tracker.deallocate(thread, allocation.address.opaque()));
    }

    fn begin_copy(&self, copy: DeepCopy<'_>) {
        self.track(|tracker, thread| tracker.begin_copy(thread, copy));
    }

    fn end_copy(&self) {
        self.event(|thread| {
            let was_open = thread.copy.is_open;
            thread.copy.end();
            if self.is_guarded && was_open {
                lock(&self.tracker).end_copy(thread);
            }
        });
    }

    fn dual_view_modify(&self, side: DualViewEvent<'_>) {
        self.track(|tracker, thread| {
            tracker.modify(thread, side);
            if let Some(group) = tracker.urgent.take() {
                report_safely(|| self.tell_at_once(tracker, group));
            }
        });
    }

    fn dual_view_sync(&self, side: DualViewEvent<'_>) {
        self.event(|thread| lock(&self.tracker).sync(thread, side));
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        let partial = out.occasion().partial_cause();
        let (mut open, mut first_site) = (Vec::new(), None);
        self.threads.visit(|thread| {
            let (site, frames) = (thread.site, lock(&self.frames));
            open.extend(frames.path(site.region));
            open.extend(site.in_kernel.then(|| frames.labels.name(site.kernel)));
            first_site.get_or_insert(site);
        });
        let mut tracker = lock(&self.tracker);
        tracker.collect_faults(first_site.unwrap_or(Site::default()));
        if partial.is_none() {
            tracker.forget_memory();
        }
        let report = self.gather(&tracker, partial);
        drop(tracker);

        if partial.is_none() && self.exit_code != 0 && report.has_errors() {
            exit_code::replace_success_with(self.exit_code);
        }
        let written = report.write_json(out);
        if out.occasion() != Occasion::Snapshot {
            let first_line = out.occasion().partial_line(&open).unwrap_or_default();
            let _ = out.print_stderr(first_line + &report.text(written.as_deref().ok()));
        }
        written.map(drop)
    }
}

export_tool!(Checker: kernels, regions, memory, copies, dual_views);
