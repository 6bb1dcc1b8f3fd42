//! Hands out the findings, and handles the end of the run and forks.

use crate::engine::{Engine, Entry};
use crate::shadow::pages;
use kokkoscope_findings::{File, Finding, Shortlist};

impl Engine {
    pub(crate) fn has_updates(&self) -> bool {
        !self.reports.unprinted.is_empty() || self.reports.has_changed
    }

    /// Returns the errors with a new cause since the last call, and whether the findings should be saved again.
    pub fn take_updates(&mut self) -> (Vec<Finding>, bool) {
        (std::mem::take(&mut self.reports.unprinted), std::mem::take(&mut self.reports.has_changed))
    }

    /// Decides the findings that were waiting for what the program would do next.
    pub fn end_run(&mut self) {
        self.reports.release_deferred(|draft| draft);
        let mirrors = self.entries().filter(|it| it.manual_mirror.is_some() && !it.block.is_freed());
        for block in Vec::from_iter(mirrors.map(|it| it.block.clone())) {
            self.end_manual_mirror(&block);
        }
    }

    /// Stops checking for good. The program keeps its views, without their poison.
    pub fn stop(&mut self) {
        for Entry { block, .. } in self.entries() {
            block.remove_poison(block.range.clone());
            pages::unmap(block.pages());
        }
    }

    /// A forked child reports only what it does itself.
    pub fn forget_findings(&mut self) {
        let suppressions = std::mem::take(&mut self.reports.suppressions);
        (self.reports, self.syncs, self.kernels, self.sampling.not_fully_checked) = Default::default();
        self.reports.suppressions = suppressions;
        for manual_mirror in self.entries_mut().filter_map(|it| it.manual_mirror.as_mut()) {
            manual_mirror.deferred = None;
        }
    }

    /// Fills a file with the findings so far. Advice on transfers takes time to word, so it is optional.
    pub fn describe(&self, file: &mut File, with_advice: bool) {
        let mut findings = self.reports.causes();
        if with_advice {
            let mut advice = self.syncs.advice();
            advice.retain_mut(|it| !self.reports.suppressions.hide(it));
            findings.extend(advice);
        }
        file.list = Shortlist::of(findings, self.syncs.synced_bytes());
        file.views = self.syncs.views();
        (file.events, file.kernels, file.guard) = (self.syncs.events, Some(self.kernels), true);
        file.kernels_sampled = self.sampling.not_fully_checked;
        file.suppressed = self.reports.suppressed();
        file.unused_suppressions = self.reports.suppressions.unused();
        file.suppressions_error = self.reports.suppressions.error.clone();
    }
}
