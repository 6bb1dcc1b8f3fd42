//! The one screen that `kokkoscope run` ends with.

use super::Text;
use crate::Analysis;
use crate::analysis::is_kernel_or_device_work;
use crate::terminal::{Screen, Tone};
use crate::units::size;

pub fn write_summary(analysis: &Analysis<'_>, screen: &mut Screen) {
    const MOST_ADVICE: usize = 3;
    let mut text = Text { analysis, screen, top: if analysis.advice.len() < 2 { 8 } else { 5 } };
    text.header();
    let peaks = analysis.profile.spaces.iter().filter(|space| space.peak.bytes > 0);
    let peaks: Vec<_> =
        peaks.map(|space| format!("{} {}", space.name, size(space.peak.bytes as f64))).collect();
    if !peaks.is_empty() {
        text.screen.fitted(Tone::Plain, 0, &format!("Peak memory: {}", peaks.join(", ")));
    }
    if let Some(check) = &analysis.report.dualview {
        let tone = if check.findings.is_empty() { Tone::Plain } else { Tone::Bad };
        text.screen.paragraph(tone, 0, &format!("DualView check: {}", check.verdict()));
    }
    if analysis.rows.iter().any(|row| is_kernel_or_device_work(row.kind)) {
        text.screen.blank();
    }
    text.kernel_table();
    if !analysis.advice.is_empty() {
        text.screen.blank();
    }
    for advice in analysis.advice.iter().take(MOST_ADVICE) {
        text.advice_title(advice);
        // The largest case says more than the finding does.
        let case = advice.evidence.iter().take(2).next_back();
        case.inspect(|case| text.screen.fitted(Tone::Plain, 4, case));
        text.screen.paragraph(Tone::Faint, 4, advice.remedy);
    }
    if analysis.advice.len() > MOST_ADVICE {
        let rest: Vec<_> = analysis.advice[MOST_ADVICE..].iter().map(|advice| advice.title).collect();
        text.screen.paragraph(Tone::Warning, 2, &format!("Also: {}", rest.join("; ")));
    }
}
