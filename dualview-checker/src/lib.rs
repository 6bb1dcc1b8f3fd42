//! Finds the missing `sync` or `modify` of a DualView.
//!
//! | Module | Job |
//! |---|---|
//! | `follower` | Follows one thread's kernels and regions, and passes its other events on |
//! | `rules` | Pairs allocations into DualViews, and judges their marks, syncs and deep copies |
//! | `guard` | On request, also judges what the program really reads and writes |
//! | `tracker` | The views and the raw findings, on which the rules and the guard work |
//! | `report` | Words the findings, and saves them |
//!
//! In a program that the sanitizer checks, the sanitizer does all of this instead.

mod follower;
mod guard;
mod report;
mod rules;
mod settings;
mod shared;
#[cfg(test)]
mod tests;
mod tracker;

use follower::ThreadChecker;
use guard::Guard;
use kokkoscope_common::frames::{Follower, Frames};
use kokkoscope_common::runtime::when_events_stop;
use kokkoscope_common::{
    Backend, Event, KernelId, Occasion, Output, Setting, Startup, Tool, export_tool, lock,
};
use kokkoscope_findings::sanitizer::{hand_over, pass_on_report};
use kokkoscope_findings::{File, Format, Severity, Suppressions, exit_code, suppressions};
use report::Reporter;
use settings::{DUALVIEW_KERNELS, GUARD};
use shared::{Shared, State};
use std::sync::Arc;
use tracker::Tracker;

/// The tool holds no checker where the sanitizer has taken over.
struct CheckerTool(Option<Checker>);

struct Checker {
    shared: Arc<Shared<Guard>>,
    frames: Frames<ThreadChecker>,
    wants_guard: bool,
    exit_code: u8,
}

impl Tool for CheckerTool {
    const NAME: &str = report::TOOL;
    const ABOUT: &str = "Finds the missing sync or modify of a DualView, and names the line.";
    const SETTINGS: &[Setting] =
        &[GUARD, DUALVIEW_KERNELS, suppressions::FILE, exit_code::EXIT_CODE, kokkoscope_profile::JOB];

    fn start(startup: &Startup) -> Self {
        if hand_over(Format::DualView) { Self(None) } else { Self(Some(Checker::start(startup))) }
    }

    /// No asynchronous copy may be under way when host pages are protected or compared.
    fn wants_fences(&self, _: Backend) -> bool {
        self.0.as_ref().is_some_and(|checker| checker.wants_guard)
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        let Some(checker) = &self.0 else { return KernelId::default() };
        checker.event(event)
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let Some(checker) = &self.0 else {
            pass_on_report(out.occasion());
            return Ok(());
        };
        checker.report(out)
    }
}

impl Checker {
    fn start(startup: &Startup) -> Self {
        startup.announce("DualView Checker");
        // Nothing else would unprotect the pages after a panic, or in a forked child.
        when_events_stop(guard::unprotect_all);
        let tracker = Tracker::new(Suppressions::from_settings_with_warning());
        if DUALVIEW_KERNELS.is_on() {
            guard::warn_if_kernels_are_unwatched();
        }
        let wants_guard = GUARD.is_on() || DUALVIEW_KERNELS.is_on();
        let shared = Arc::new(Shared::new(tracker, Reporter::new(&startup.output)));
        if wants_guard {
            guard::start(&shared);
        }
        let for_threads = Arc::clone(&shared);
        let frames = Frames::new(move |_| ThreadChecker::new(Arc::clone(&for_threads)));
        Self { shared, frames, wants_guard, exit_code: exit_code::EXIT_CODE.number(0..=255).unwrap_or(0) }
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        self.shared.reporter.unchecked.observe(event);
        let id = match event {
            // A fence only tells which backend the program has.
            Event::BeginFence(_) | Event::EndFence(_) => return KernelId::default(),
            // The rules go by a thread's latest copy, which outlasts its frame.
            Event::BeginCopy(_) | Event::EndCopy => self.frames.with(|it, stack| it.happened(event, stack)),
            _ => Some(self.frames.follow(event)),
        };
        if self.shared.has_started_guard() {
            self.guard_after_event();
        }
        id.unwrap_or_default()
    }

    fn guard_after_event(&self) {
        guard::stop_if_unsafe(&self.shared);
        self.frames.with(|checker, _| {
            self.shared.with_guard(|guard, tracker| guard.end_event(tracker, checker.thread.scope))
        });
        guard::unprotect_if_events_stopped();
    }

    /// `partial` says what has cut the run short. Without it, this is the final report.
    fn gather(&self, partial: Option<&str>) -> File {
        self.shared.with_state(|State { tracker, guard }| {
            // After the last event frees go unseen, so no memory may stay known or protected.
            if partial.is_none() {
                if let Some(guard) = guard {
                    guard.forget_memory(tracker);
                }
                tracker.forget_memory();
            }
            self.shared.reporter.gather(tracker, &lock(&self.shared.names), guard.is_some(), partial)
        })
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let partial = out.occasion().partial_cause();
        let file = self.gather(partial);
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

export_tool!(CheckerTool: kernels, regions, memory, copies, fences, dual_views, metadata);
