//! `launch-limit`: a launch that CUDA refuses. The fake GPU knows the limits, and gives the words.

use crate::engine::{Engine, Thread};
use crate::reports::Key;
use kokkoscope_findings::{Finding, Severity, Subject};

impl Engine {
    pub fn report_launch(&mut self, thread: &Thread, message: String, fix: String, is_refused: bool) {
        let key = Key::of_call_stack(if is_refused { "refused" } else { "near" });
        if self.reports.count(&key) {
            return;
        }
        let site = self.call_site(thread);
        self.reports.add(key, || {
            let severity = if is_refused { Severity::Error } else { Severity::Warning };
            // A policy can break a limit before it has a kernel.
            let location = site.location(if site.kernel.is_some() { "launched" } else { "policy made" });
            let label = location.kernel.clone().unwrap_or("[not launched]".into());
            let finding = Finding::new("launch-limit", severity, label, message, fix, vec![location]);
            Some((Finding { subject: Subject::Kernel, ..finding }, Vec::new()))
        });
    }
}
