//! The DualView checker's findings, and advice.

use super::writer::Text;
use crate::advice::{Advice, advise};
use crate::terminal::Tone;
use crate::units::{counted, percent, time};
use kokkoscope_findings::{Finding, Severity};

impl Text<'_> {
    pub fn dualview(&mut self) {
        let Some(check) = &self.analysis.report.dualview else { return };
        self.screen.heading(&format!("DualView check: {}", check.verdict()));
        for finding in check.list.findings.iter().take(self.top) {
            let Finding { severity, rule, label, count, ranks, message, places, fix, .. } = finding;
            let tone = if *severity == Severity::Error { Tone::Bad } else { Tone::Warning };
            let of_ranks =
                (self.analysis.has_ranks() || ranks.count() > 1).then(|| format!(", ranks {ranks}"));
            let (severity, times) =
                (severity.name(), counted(*count as f64, "time") + &of_ranks.unwrap_or_default());
            self.screen.paragraph(tone, 2, &format!("{severity}: {rule} on `{label}` ({times})"));
            self.screen.paragraph(Tone::Plain, 4, message);
            for place in places {
                self.screen.paragraph(Tone::Faint, 6, &format!("{}: {}", place.role, place.description));
            }
            self.screen.paragraph(Tone::Plain, 4, &format!("Fix: {fix}"));
            for line in finding.consequence_lines() {
                self.screen.paragraph(Tone::Faint, 4, &format!("Same cause, probably: {line}"));
            }
        }
        self.screen.more(check.list.findings.len(), self.top);
    }

    pub fn advice_title(&mut self, Advice { title, at_stake_ns, share, share_of, .. }: &Advice) {
        let stake =
            format!(": at most {} at stake ({} of the {share_of})", time(*at_stake_ns), percent(*share));
        self.screen.paragraph(
            Tone::Warning,
            2,
            &format!("{title}{}", if *at_stake_ns > 0.0 { &stake } else { "" }),
        );
    }

    pub fn advice(&mut self) {
        let all = advise(self.analysis);
        if !all.is_empty() {
            self.screen.heading("Advice");
        }
        for advice in &all {
            self.advice_title(advice);
            for (at, line) in advice.evidence.iter().enumerate() {
                self.screen.paragraph(Tone::Plain, if at == 0 { 4 } else { 6 }, line);
            }
            self.screen.paragraph(Tone::Good, 4, advice.remedy);
        }
    }
}
