//! The checkers' findings, and advice.

use super::writer::Text;
use crate::advice::{Advice, advise};
use crate::checks::Check;
use crate::terminal::Tone;
use crate::units::{counted, percent, time};
use kokkoscope_findings::{Finding, Severity, Subject};

impl Text<'_> {
    pub fn checks(&mut self) {
        for check in self.analysis.report.checks.shown() {
            self.screen.heading(&check.headline());
            self.findings(check, self.top);
        }
    }

    pub fn findings(&mut self, Check(found): Check<'_>, most: usize) {
        let has_ranks = self.analysis.has_ranks() || found.ranks.count() > 1;
        for finding in found.list.findings.iter().take(most) {
            self.finding(finding, has_ranks, found.is_of_sanitizer);
        }
        self.screen.more(found.list.findings.len(), most);
    }

    fn finding(&mut self, finding: &Finding, has_ranks: bool, shows_callers: bool) {
        let Finding { severity, rule, label, count, ranks, message, places, fix, .. } = finding;
        let tone = if *severity == Severity::Error { Tone::Bad } else { Tone::Warning };
        let link = if finding.subject == Subject::Kernel { "in kernel" } else { "on" };
        let (severity, index) = (severity.name(), finding.index.as_deref().unwrap_or_default());
        let of_ranks = has_ranks.then(|| format!(", ranks {ranks}"));
        let times = counted(*count as f64, "time") + &of_ranks.unwrap_or_default();
        self.screen.paragraph(tone, 2, &format!("{severity}: {rule} {link} `{label}`{index} ({times})"));
        self.screen.paragraph(Tone::Plain, 4, message);
        for place in places {
            self.screen.paragraph(Tone::Faint, 6, &format!("{}: {}", place.role, place.description));
            for caller in place.callers.iter().filter(|_| shows_callers) {
                self.screen.paragraph(Tone::Faint, 8, &format!("called {}", caller.description()));
            }
        }
        self.screen.paragraph(Tone::Plain, 4, &format!("Fix: {fix}"));
        for line in finding.consequence_lines() {
            self.screen.paragraph(Tone::Faint, 4, &format!("Same cause, probably: {line}"));
        }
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
