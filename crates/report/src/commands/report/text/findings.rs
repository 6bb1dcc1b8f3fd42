//! The checkers' findings, and advice.

use super::writer::TextReport;
use crate::analysis::advice::{Advice, advise};
use crate::analysis::remarks::findings::CheckerResult;
use crate::draw::terminal::Tone;
use crate::units::{marked, percent, time};
use kokkoscope_findings::{Finding, Severity, text};

impl TextReport<'_> {
    pub fn all_findings(&mut self) {
        for check in self.analysis.checker_results() {
            let (alarms, advice) = check.0.list.alarms_and_advice();
            self.screen.heading(&check.headline());
            self.findings(check, alarms, self.top);
            self.notes_on(check);
            if !advice.is_empty() {
                self.screen.heading("Advice on transfers");
                self.findings(check, advice, self.top);
            }
        }
    }

    /// Writes the lines that the program printed. They are not wrapped, so that they can be copied and
    /// searched.
    pub fn findings(&mut self, CheckerResult(found): CheckerResult<'_>, findings: &[Finding], most: usize) {
        let has_ranks = self.analysis.has_ranks() || found.ranks.count() > 1;
        for finding in findings.iter().take(most) {
            let tone = if finding.severity == Severity::Error { Tone::Bad } else { Tone::Warning };
            let ranks = if has_ranks { format!(", ranks {}", finding.ranks) } else { String::new() };
            self.screen.line(tone, &format!("  {}{ranks}", text::title(finding)));
            for line in text::details(finding) {
                self.screen.line(Tone::Plain, &format!("    {line}"));
            }
        }
        self.screen.more(findings.len(), most);
    }

    pub fn notes_on(&mut self, check: CheckerResult<'_>) {
        for note in check.notes() {
            self.screen.line(Tone::Warning, &note);
        }
    }

    pub fn advice_title(&mut self, advice @ Advice { title, at_stake_ns, share, share_of, .. }: &Advice<'_>) {
        let [ns, share] =
            [time(*at_stake_ns), percent(*share)].map(|it| marked(self.analysis.profile.is_sampled(), it));
        let of_time =
            (*at_stake_ns > 0.0).then(|| format!("at most {ns} at stake ({share} of the {share_of})"));
        let stake = of_time.or(advice.waste_in_words()).map(|it| format!(": {it}")).unwrap_or_default();
        self.screen.paragraph(Tone::Warning, 2, &format!("{title}{stake}"));
    }

    /// Says that a count of traffic gave no advice, since silence would leave open whether it has worked.
    pub fn lack_of_advice(&mut self) {
        if self.analysis.traffic_in_words().is_some() {
            self.screen.blank();
            self.screen.paragraph(
                Tone::Good,
                0,
                "No advice: no known change would save this run much traffic.",
            );
        }
    }

    pub fn advice(&mut self) {
        let all = advise(self.analysis);
        if all.is_empty() {
            return self.lack_of_advice();
        }
        self.screen.heading("Advice");
        for advice in &all {
            self.advice_title(advice);
            for (at, line) in advice.evidence.iter().enumerate() {
                self.screen.paragraph(Tone::Plain, if at == 0 { 4 } else { 6 }, line);
            }
            self.screen.paragraph(Tone::Good, 4, &advice.remedy);
        }
    }
}
