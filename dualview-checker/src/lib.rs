//! Finds the missing `sync` or `modify` of a DualView.
//!
//! Events go to the `tracker`, which pairs allocations into views and applies the rules. With the
//! `guard` each view also gets a `watch`, which knows what was really written. The `report` words what was found.
//! In a program that the sanitizer checks, the sanitizer does all of this instead.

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
use kokkoscope_common::frames::{Follower, Frames};
use kokkoscope_common::runtime::when_events_stop;
use kokkoscope_common::{
    Backend, Event, KernelId, Occasion, Output, Setting, Startup, Tool, export_tool, lock,
};
use kokkoscope_findings::sanitizer::{hand_over, pass_on_report};
use kokkoscope_findings::{Format, Severity, Suppressions, exit_code, suppressions};
use report::Reporter;
use shared::Shared;
use std::sync::Arc;
use tracker::Tracker;

/// `None` where the sanitizer has taken over.
struct Checker(Option<Checking>);

struct Checking {
    shared: Arc<Shared>,
    frames: Frames<ThreadChecker>,
    wants_guard: bool,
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
        Self((!hand_over(Format::DualView)).then(|| Checking::start(startup)))
    }

    /// No asynchronous copy may be under way when host pages are protected or compared.
    fn wants_fences(&self, _: Backend) -> bool {
        self.0.as_ref().is_some_and(|checking| checking.wants_guard)
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        let Some(checking) = &self.0 else { return KernelId::default() };
        checking.event(event)
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let Some(checking) = &self.0 else {
            pass_on_report(out.occasion());
            return Ok(());
        };
        checking.report(out)
    }
}

impl Checking {
    fn start(startup: &Startup) -> Self {
        startup.announce("DualView Checker");
        // Nothing else would unprotect the pages after a panic, or in a forked child.
        when_events_stop(guard::open_all);
        let tracker = Tracker::new(Suppressions::from_settings_with_warning());
        if sanitizer::KERNELS.is_on() {
            sanitizer::warn_of_failure();
        }
        let wants_guard = guard::GUARD.is_on() || sanitizer::KERNELS.is_on();
        let shared = Shared::start(tracker, Reporter::new(&startup.output));
        if wants_guard {
            entries::start_guard(&shared);
        }
        let of_threads = Arc::clone(&shared);
        let frames =
            Frames::new(move |_| ThreadChecker { shared: Arc::clone(&of_threads), thread: <_>::default() });
        Self { shared, frames, wants_guard, exit_code: exit_code::EXIT_CODE.number(0..=255).unwrap_or(0) }
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        self.shared.reporter.unchecked.see(event);
        let id = match event {
            // A fence only tells which backend the program has.
            Event::BeginFence(_) | Event::EndFence(_) => return KernelId::default(),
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

    fn guard_after_event(&self) {
        // Unlike the header, the fake GPU does not promise a view pages of its own.
        if self.shared.reporter.unchecked.why().is_some() || !entries::stay_in_front() {
            self.shared.with_tracker(Tracker::stop_guard);
        }
        self.frames
            .with(|checker, _| self.shared.with_tracker(|tracker| tracker.event_ends(checker.thread.site)));
        Shared::open_if_stopped();
    }
}

export_tool!(Checker: kernels, regions, memory, copies, fences, dual_views, metadata);
