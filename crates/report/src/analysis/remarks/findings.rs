//! The words that a report has for the findings of the sanitizer and of the DualView checker.

use crate::analysis::Analysis;
use crate::units::counted;
use kokkoscope_findings::{Coverage, Joined, Severity, text};

const MOST_NAMED: usize = 5;

impl<'a> Analysis<'a> {
    pub(crate) fn checker_results(&self) -> impl Iterator<Item = CheckerResult<'a>> + use<'a> {
        self.report.findings.shown().map(CheckerResult)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CheckerResult<'a>(pub &'a Joined);

impl CheckerResult<'_> {
    /// Returns the heading on the page.
    pub fn title(self) -> &'static str {
        if self.0.is_of_sanitizer { "Sanitizer" } else { "DualView" }
    }

    /// Returns text such as `DualView check: 2 errors, 0 warnings in 40 events`.
    pub fn headline(self) -> String {
        format!("{}{}: {}", self.title(), if self.0.is_of_sanitizer { "" } else { " check" }, self.verdict())
    }

    /// Returns text such as `1 error, 0 warnings in 12 kernels`.
    pub fn verdict(self) -> String {
        let Joined { list, nothing_checked, guard, is_of_sanitizer, kernels, events, .. } = self.0;
        let (seen, noun) = if *is_of_sanitizer { (kernels, "kernel") } else { (events, "event") };
        let mut counts = format!("{} in {}", text::errors_and_warnings(list), counted(*seen as f64, noun));
        if self.0.origins.len() > 1 {
            counts += &format!(" of {} tests or commands", self.0.origins.len());
        }
        if self.0.suppressed > 0 {
            counts += &format!(", {} suppressed", self.0.suppressed);
        }
        if self.0.kernels_sampled > 0 {
            counts += &format!("; {}", text::sampled(self.0.kernels_sampled));
        }
        match nothing_checked {
            Some(why) if list.findings.is_empty() => why.clone(),
            Some(why) => format!("{counts}; {why}"),
            None if !self.has_errors_or_warnings() && !guard && !is_of_sanitizer => {
                counts + "; set KOKKOSCOPE_DUALVIEW_GUARD=1 to watch plain reads and writes too"
            }
            None => counts,
        }
    }

    /// Lists what is worth knowing but fails no gate.
    pub fn notes(self) -> Vec<String> {
        let is_idle = |it: &Coverage| !it.has_kernels && it.not_checked.is_none() && !it.is_partial;
        let idle = origins_where(self.0, is_idle).filter(|_| self.0.is_of_sanitizer);
        let unused = self.0.unused_suppressions.iter().filter(|_| !self.0.partial);
        let unused = unused.map(|line| format!("Unused suppression: {}", text::inert(line)));
        idle.map(|names| format!("No kernel ran on the fake GPU in {names}."))
            .into_iter()
            .chain(unused)
            .collect()
    }

    pub fn has_errors_or_warnings(self) -> bool {
        self.0.list.findings.iter().any(|finding| finding.severity != Severity::Advice)
    }

    /// Lists what a reader must know before trusting the findings. `is_narrowed` says that the report is of a
    /// part of the run, which findings never are.
    pub fn warnings(self, is_narrowed: bool) -> Vec<String> {
        let whose = if self.0.is_of_sanitizer { "sanitizer" } else { "DualView" };
        let died = origins_where(self.0, |it| it.is_partial).unwrap_or_else(|| "the run".into());
        let cases = [
            (self.0.partial, format!("Partial {whose} check: {died} did not reach its end.")),
            (self.0.mixes_runs, format!("The {whose} findings are those of several runs together.")),
            (is_narrowed, format!("The {whose} findings are those of the whole run.")),
        ];
        let not_in_verdict =
            self.0.not_checked.iter().filter(|(why, _)| self.0.nothing_checked.as_ref() != Some(why));
        let unchecked = not_in_verdict.map(|(why, &processes)| {
            let names = origins_where(self.0, |it| it.not_checked.as_ref() == Some(why));
            let names = names.map(|names| format!(" ({names})")).unwrap_or_default();
            format!(
                "{processes} {} not checked{names}: {why}.",
                if processes == 1 { "process was" } else { "processes were" }
            )
        });
        cases
            .into_iter()
            .filter_map(|(applies, text)| applies.then_some(text))
            .chain(unchecked)
            .chain(self.0.suppressions_error.clone())
            .collect()
    }
}

/// Returns text such as `test "a", test "b" and 3 more`, or `None` if there is only one test or command.
fn origins_where(found: &Joined, applies: impl Fn(&Coverage) -> bool) -> Option<String> {
    let names = Vec::from_iter(found.origins.iter().filter(|(_, it)| applies(it)).map(|(name, _)| name));
    (found.origins.len() > 1 && !names.is_empty()).then(|| text::inert(&text::some_of(names, MOST_NAMED)))
}
