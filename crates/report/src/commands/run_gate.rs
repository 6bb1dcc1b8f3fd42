//! The gate of `kokkoscope run` under a checker. It passes if there is no error, and all that should have been
//! checked was.

use crate::load::Report;
use crate::units::counted;
use kokkoscope_findings::{Joined, Severity};

impl Report {
    /// Lists the reasons why a lack of errors does not make a clean run.
    pub fn why_unchecked(&self) -> Vec<String> {
        if self.findings.shown().next().is_none() {
            return vec!["nothing was checked".into()];
        }
        self.findings.shown().flat_map(why_unchecked).collect()
    }

    /// Returns text such as `1 error, 0 warnings`, for all checkers together.
    pub fn count_of_alarms(&self) -> String {
        let errors = self.alarms().filter(|finding| finding.severity == Severity::Error).count();
        let warnings = self.alarms().count() - errors;
        format!("{}, {}", counted(errors as f64, "error"), counted(warnings as f64, "warning"))
    }
}

fn why_unchecked(found: &Joined) -> Vec<String> {
    let mut reasons =
        Vec::from_iter(found.suppressions_error.as_ref().map(|_| "the suppressions file is bad".into()));
    if found.nothing_checked.is_some() {
        reasons.push("nothing was checked".into());
    } else if !found.not_checked.is_empty() {
        reasons.push("some processes were not checked".into());
    } else if found.is_of_sanitizer && found.kernels == 0 && !found.partial {
        reasons.push("no kernel ran on the fake GPU".into());
    }
    reasons.extend(found.partial.then(|| "a process died before its report".into()));
    reasons
}
