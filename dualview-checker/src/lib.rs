//! Finds the missing `sync` or `modify` of a DualView.
//!
//! Events go to the `tracker`, which pairs allocations into views and applies the rules. With the
//! `guard` it also protects and compares their memory. The `report` words what was found.

mod blocks;
mod exit_code;
mod findings;
mod follower;
mod guard;
mod ledger;
mod names;
mod report;
mod state;
mod suppressions;
#[cfg(test)]
mod tests;
mod thread;
mod tracker;
mod watch;

use follower::{Shared, ThreadChecker};
use kokkoscope_common::boundary::{takes_events, when_events_stop};
use kokkoscope_common::frames::{Follower, Frames};
use kokkoscope_common::{
    Backend, Event, KernelId, Occasion, Output, Setting, Startup, Tool, export_tool, lock,
};
use kokkoscope_profile::formats::findings::Severity;
use report::Reporter;
use std::sync::{Arc, Mutex};
use suppressions::Suppressions;
use tracker::Tracker;

struct Checker {
    shared: Arc<Shared>,
    frames: Frames<ThreadChecker>,
    exit_code: u8,
}

impl Tool for Checker {
    const NAME: &str = "dualview-checker";
    const ABOUT: &str = "Finds the missing sync or modify of a DualView, and names the line.";
    const SETTINGS: &[Setting] = &[guard::GUARD, suppressions::FILE, exit_code::EXIT_CODE];

    fn start(startup: &Startup) -> Self {
        startup.announce("DualView Checker");
        // Nothing else would unprotect the pages after a panic, or in a forked child.
        when_events_stop(guard::open_all);
        let (is_guarded, reporter) = (guard::GUARD.is_on(), Reporter::new(&startup.output));
        let tracker = Mutex::new(Tracker::new(is_guarded, Suppressions::from_settings()));
        let shared = Arc::new(Shared { tracker, names: Mutex::default(), is_guarded, reporter });
        let of_threads = Arc::clone(&shared);
        let frames =
            Frames::new(move |_| ThreadChecker { shared: Arc::clone(&of_threads), thread: <_>::default() });
        Self { shared, frames, exit_code: exit_code::EXIT_CODE.number(0..=255).unwrap_or(0) }
    }

    /// No asynchronous copy may be under way when host pages are protected or compared.
    fn wants_fences(&self, _: Backend) -> bool {
        self.shared.is_guarded
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        if guard::has_faults() {
            self.frames.with(|checker, _| lock(&self.shared.tracker).collect_faults(checker.thread.site));
        }
        let id = match event {
            // The rules go by a thread's latest copy, which outlasts its frame.
            Event::BeginCopy(_) | Event::EndCopy => self.frames.with(|it, stack| it.happened(event, stack)),
            _ => Some(self.frames.follow(event)),
        };
        // If events stopped during this one, it may have protected pages since.
        if self.shared.is_guarded && !takes_events() {
            guard::open_all();
        }
        id.unwrap_or_default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let (partial, mut first_site) = (out.occasion().partial_cause(), None);
        self.frames.visit(|checker, _| first_site = first_site.or(Some(checker.thread.site)));
        let mut tracker = lock(&self.shared.tracker);
        tracker.collect_faults(first_site.unwrap_or_default());
        if partial.is_none() {
            tracker.forget_memory();
        }
        let file = self.shared.reporter.gather(&tracker, &lock(&self.shared.names), partial);
        drop(tracker);

        let has_errors = file.findings.iter().any(|finding| finding.severity == Severity::Error);
        if partial.is_none() && self.exit_code != 0 && has_errors {
            exit_code::replace_success_with(self.exit_code);
        }
        let (written, open) = (self.shared.reporter.write_json(&file), self.frames.report(out.occasion()));
        if out.occasion() != Occasion::Snapshot {
            let first_line = out.occasion().partial_line(&open).unwrap_or_default();
            let _ = out.print_stderr(first_line + &report::text::whole(&file, written.as_deref().ok()));
        }
        written.map(drop)
    }
}

export_tool!(Checker: kernels, regions, memory, copies, dual_views);
