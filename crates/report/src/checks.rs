//! The findings of the sanitizer and of the DualView checker, and the words that a report has for them.

use crate::units::counted;
use kokkoscope_findings::{Joined, Severity, text};

/// By the format of their files.
#[derive(Debug, Default)]
pub(crate) struct Checks {
    pub sanitizer: Option<Joined>,
    pub dualview: Option<Joined>,
}

impl Checks {
    /// Adds those of another program.
    pub fn and(self, other: Self) -> Self {
        let both = |own: Option<Joined>, other| own.into_iter().chain(other).reduce(Joined::and);
        Self {
            sanitizer: both(self.sanitizer, other.sanitizer),
            dualview: both(self.dualview, other.dualview),
        }
    }

    /// Where the sanitizer has written both formats, the DualView checker's has all findings and the advice.
    pub fn shown(&self) -> impl Iterator<Item = Check<'_>> {
        let is_repeated = |it: &Joined| {
            it.kernels > 0 && self.dualview.as_ref().is_some_and(|other| other.kernels == it.kernels)
        };
        self.sanitizer.iter().filter(move |it| !is_repeated(it)).chain(&self.dualview).map(Check)
    }

    pub fn findings(&self) -> usize {
        self.shown().map(|Check(found)| found.list.findings.len()).sum()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Check<'a>(pub &'a Joined);

impl Check<'_> {
    /// The heading on the page.
    pub fn title(self) -> &'static str {
        if self.0.is_of_sanitizer { "Sanitizer" } else { "DualView" }
    }

    /// `DualView check: 2 findings in 40 events`
    pub fn headline(self) -> String {
        format!("{}{}: {}", self.title(), if self.0.is_of_sanitizer { "" } else { " check" }, self.verdict())
    }

    /// `2 findings in 40 events`, or `1 error, 0 warnings in 12 kernels`.
    pub fn verdict(self) -> String {
        let Joined { list, nothing_checked, guard, is_of_sanitizer, .. } = self.0;
        let suppressed = (self.0.suppressed > 0).then(|| format!(", {} suppressed", self.0.suppressed));
        let suppressed = suppressed.unwrap_or_default();
        let counts = if *is_of_sanitizer {
            let advice = Some(list.count(Severity::Advice)).filter(|&count| count > 0);
            let advice = advice.map(|count| format!(", {count} advice")).unwrap_or_default();
            let sampled = (self.0.kernels_sampled > 0).then(|| text::sampled(self.0.kernels_sampled));
            let sampled = sampled.map(|words| format!("; {words}")).unwrap_or_default();
            format!(
                "{}{advice} in {}{suppressed}{sampled}",
                text::errors_and_warnings(list),
                counted(self.0.kernels as f64, "kernel")
            )
        } else {
            format!(
                "{} in {}{suppressed}",
                counted(list.findings.len() as f64, "finding"),
                counted(self.0.events as f64, "event")
            )
        };
        match nothing_checked {
            Some(why) if list.findings.is_empty() => why.clone(),
            Some(why) => format!("{counts}; {why}"),
            None if list.findings.is_empty() && !guard && !is_of_sanitizer => {
                counts + "; set KOKKOSCOPE_DUALVIEW_GUARD=1 to watch plain reads and writes too"
            }
            None => counts,
        }
    }

    /// Whether a finding is an error or a warning.
    pub fn has_alarms(self) -> bool {
        self.0.list.findings.iter().any(|finding| finding.severity != Severity::Advice)
    }

    /// What a reader must know before trusting the list. `is_narrowed` says that the report is of a part of the run.
    pub fn warnings(self, is_narrowed: bool) -> Vec<String> {
        let whose = if self.0.is_of_sanitizer { "sanitizer" } else { "DualView" };
        let cases = [
            (self.0.partial, format!("Partial {whose} check: the run did not reach its end.")),
            (self.0.mixes_runs, format!("The {whose} findings are those of several runs together.")),
            (is_narrowed, format!("The {whose} findings are those of the whole run.")),
        ];
        let not_in_verdict =
            self.0.not_checked.iter().filter(|(why, _)| self.0.nothing_checked.as_ref() != Some(why));
        let gaps = not_in_verdict.map(|(why, &processes)| {
            format!(
                "{processes} {} not checked: {why}.",
                if processes == 1 { "process was" } else { "processes were" }
            )
        });
        cases.into_iter().filter_map(|(applies, text)| applies.then_some(text)).chain(gaps).collect()
    }
}
