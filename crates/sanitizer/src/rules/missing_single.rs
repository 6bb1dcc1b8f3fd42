//! `missing-single`: every thread has the result of a reduction over its team, and each adds it to the kernel's own
//! sum.
//!
//! The other forms of this rule are conflicts on a view's element, which `race` finds.

use crate::engine::{Engine, RunningLaunch};
use crate::reports::Key;
use crate::shadow::origin::NO_ORIGIN;
use crate::teams::contributions::RepeatedContribution;
use kokkoscope_findings::{Finding, Severity, Subject};

impl Engine {
    /// A value that is not the team's result gets only a warning, since the threads may have it in common by chance.
    pub(crate) fn report_repeated_contribution(
        &mut self,
        running: &RunningLaunch,
        RepeatedContribution(code, is_result): RepeatedContribution,
    ) {
        let key = Key::new("repeated part", running.kernel ^ code as u64, None, NO_ORIGIN);
        let Some(write) = running.instructions.get(&code) else { return };
        if self.reports.count(&key) {
            return;
        }
        self.reports.add(key, || {
            let what = if is_result {
                "the result of their nested reduction"
            } else {
                "one value, after a nested reduction"
            };
            let threads = running.threads();
            let message = format!(
                "all {threads} threads of a team contributed {what}, \
                 so the kernel's sum has it {threads} times"
            );
            let fix = "to contribute it once for the team, put it in single(PerTeam(team), ...)".into();
            let (severity, location) =
                (if is_result { Severity::Error } else { Severity::Warning }, write.location(&running.site));
            let label = location.kernel.clone().unwrap_or("[unnamed]".into());
            let finding = Finding::new("missing-single", severity, label, message, fix, vec![location]);
            Some((Finding { subject: Subject::Kernel, ..finding }, Vec::new()))
        });
    }
}
