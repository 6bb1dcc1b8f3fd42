//! Finds the missing `sync` or `modify` of a DualView.
//!
//! Events go to the `tracker`, which pairs allocations into views and applies the rules. With the
//! `guard` each view also gets a `watch`, which knows what was really written. The `report` words what was found.

mod areas;
mod blocks;
mod cuda;
mod entries;
mod findings;
mod follower;
mod guard;
mod ledger;
mod names;
mod places;
mod report;
mod shared;
mod state;
#[cfg(test)]
mod tests;
mod thread;
mod tracker;
mod watch;

use cuda::sanitizer;
use follower::ThreadChecker;
use guard::Mode;
use kokkoscope_common::boundary::when_events_stop;
use kokkoscope_common::frames::{Follower, Frames};
use kokkoscope_common::{
    Backend, Event, KernelId, Occasion, Output, Setting, Startup, Tool, export_tool, lock,
};
use kokkoscope_findings::{Severity, Suppressions, exit_code, suppressions};
use report::Reporter;
use shared::Shared;
use std::sync::Arc;
use tracker::Tracker;

struct Checker {
    shared: Arc<Shared>,
    frames: Frames<ThreadChecker>,
    exit_code: u8,
}

impl Tool for Checker {
    const NAME: &str = report::TOOL;
    const ABOUT: &str = "Finds the missing sync or modify of a DualView, and names the line.";
    const SETTINGS: &[Setting] = &[
        guard::GUARD,
        sanitizer::KERNELS,
        suppressions::FILE,
        exit_code::EXIT_CODE,
        kokkoscope_profile::JOB,
    ];

    fn start(startup: &Startup) -> Self {
        startup.announce("DualView Checker");
        // Nothing else would unprotect the pages after a panic, or in a forked child.
        when_events_stop(guard::open_all);
        let tracker = Tracker::new(Suppressions::from_settings());
        let mut mode = Mode::from_settings();
        if sanitizer::KERNELS.is_on() {
            sanitizer::warn_of_failure();
            mode = Mode::On;
        }
        let shared = Shared::start(tracker, mode, Reporter::new(&startup.output));
        if shared.mode == Mode::On {
            entries::start_guard(&shared);
        }
        let of_threads = Arc::clone(&shared);
        let frames =
            Frames::new(move |_| ThreadChecker { shared: Arc::clone(&of_threads), thread: <_>::default() });
        Self { shared, frames, exit_code: exit_code::EXIT_CODE.number(0..=255).unwrap_or(0) }
    }

    /// No asynchronous copy may be under way when host pages are protected or compared.
    fn wants_fences(&self, _: Backend) -> bool {
        self.shared.mode == Mode::On
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        if let Event::Allocate(view) = event
            && self.shared.mode == Mode::OnFakeDevice
            && !self.shared.is_guarded()
            && (view.space.bytes() == blocks::FAKE_DEVICE || guard::fake_gpu::activity().is_some())
        {
            entries::start_guard(&self.shared);
        }
        let id = match event {
            // The rules go by a thread's latest copy, which outlasts its frame.
            Event::BeginCopy(_) | Event::EndCopy => self.frames.with(|it, stack| it.happened(event, stack)),
            _ => Some(self.frames.follow(event)),
        };
        if self.shared.is_guarded() {
            self.guard_after_event();
        }
        id.unwrap_or_default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let partial = out.occasion().partial_cause();
        let file = self.shared.with_tracker(|tracker| {
            if partial.is_none() {
                tracker.forget_memory();
            }
            self.shared.reporter.gather(tracker, &lock(&self.shared.names), partial)
        });
        let has_errors = file.list.findings.iter().any(|finding| finding.severity == Severity::Error);
        if partial.is_none() && self.exit_code != 0 && has_errors {
            exit_code::replace_success_with(self.exit_code);
        }
        let (written, open) = (file.write(out), self.frames.report(out.occasion()));
        if out.occasion() != Occasion::Snapshot {
            let first_line = out.occasion().partial_line(&open).unwrap_or_default();
            let _ = out.print_stderr(first_line + &report::whole_text(&file, written.as_deref().ok()));
        }
        written.map(drop)
    }
}

impl Checker {
    fn guard_after_event(&self) {
        if !entries::stay_in_front() {
            self.shared.with_tracker(Tracker::stop_guard);
        }
        self.frames
            .with(|checker, _| self.shared.with_tracker(|tracker| tracker.event_ends(checker.thread.site)));
        Shared::open_if_stopped();
    }
}

export_tool!(Checker: kernels, regions, memory, copies, dual_views, metadata);
