//! The one screen that `kokkoscope run` ends with.

use super::writer::TextReport;
use crate::analysis::Analysis;
use crate::analysis::advice::advise;
use crate::draw::terminal::{Screen, Tone};
use crate::units::{counted, size, time};
use kokkoscope_profile::Layout;

/// Returns text such as `app: 2.00 s, 1 finding, longest kernel: solve`.
pub fn one_line(analysis: &Analysis<'_>) -> String {
    let findings = Some(analysis.report.alarms().count()).filter(|&count| count > 0);
    let findings =
        findings.map(|count| format!(", {}", counted(count as f64, "finding"))).unwrap_or_default();
    let longest =
        analysis.kernels().next().filter(|_| analysis.has_times()).map(|row| analysis.short_name(row));
    let longest = longest.map(|name| format!(", longest kernel: {name}")).unwrap_or_default();
    let took = if analysis.has_times() { format!(": {}", time(analysis.host.wall)) } else { String::new() };
    format!("{}{took}{findings}{longest}", analysis.title())
}

/// Returns text such as `In 5 runs the loop takes 1.00 s, from 950 ms to 1.20 s.` There must be a run.
pub fn spread_of_repeats(runs: &[Analysis<'_>]) -> String {
    let all_have_loops = runs.iter().all(|run| run.steady_loop().is_some());
    let mut times: Vec<_> =
        runs.iter().map(|run| if all_have_loops { run.loop_or_whole() } else { run }.host.wall).collect();
    times.sort_by(f64::total_cmp);
    let [least, median, most] = [0, (times.len() - 1) / 2, times.len() - 1].map(|at| time(times[at]));
    let what = if all_have_loops { "loop" } else { "program" };
    format!("In {} runs the {what} takes {median}, from {least} to {most}.", runs.len())
}

pub fn write_summary(analysis: &Analysis<'_>, screen: &mut Screen) {
    const MOST_FINDINGS: usize = 20;
    let mut text = TextReport { analysis, screen, top: 0 };
    text.header();
    for check in analysis.checker_results() {
        let tone = if check.has_errors_or_warnings() { Tone::Bad } else { Tone::Plain };
        text.screen.paragraph(tone, 0, &check.headline());
        // The summary repeats the findings, because a test driver hides what its programs print.
        text.findings(check, check.0.list.alarms_and_advice().0, MOST_FINDINGS);
        text.notes_on(check);
    }
    write_profile_summary(analysis, screen);
}

pub fn write_profile_summary(analysis: &Analysis<'_>, screen: &mut Screen) {
    const LINES_OF_A_SCREEN: usize = 24;
    const MOST_ADVICE: usize = 2;
    let all = advise(analysis);
    let mut text = TextReport { analysis, screen, top: 0 };
    let peaks = analysis.profile.spaces.iter().filter(|space| space.peak.bytes > 0);
    let peaks: Vec<_> =
        peaks.map(|space| format!("{} {}", space.name, size(space.peak.bytes as f64))).collect();
    if !peaks.is_empty() {
        text.screen.fitted(Tone::Plain, 0, &format!("Peak memory: {}", peaks.join(", ")));
    }
    if analysis.profile.traffic.is_some() {
        if let Some(of_kernels) = analysis.metric_tables(Layout::Columns).next() {
            text.metric_table(analysis, &of_kernels, 4);
        }
    } else if !analysis.profile.nodes.is_empty() {
        text.screen.blank();
        // A row takes two lines, and the rest of the summary five.
        let room = LINES_OF_A_SCREEN.saturating_sub(text.screen.text().lines().count() + 5) / 2;
        text.cost_table(analysis.loop_or_whole(), room.clamp(4, if all.len() < 2 { 6 } else { 4 }));
    }
    text.parts(2);
    if all.is_empty() {
        return text.lack_of_advice();
    }
    text.screen.blank();
    for advice in all.iter().take(MOST_ADVICE) {
        text.advice_title(advice);
        // The largest case says more than the advice's own summary does.
        if let Some(case) = advice.evidence.iter().take(2).next_back() {
            text.screen.paragraph(Tone::Plain, 4, case);
        }
        text.screen.paragraph(Tone::Faint, 4, &advice.remedy);
    }
    if all.len() > MOST_ADVICE {
        let rest: Vec<_> = all[MOST_ADVICE..].iter().map(|advice| advice.title).collect();
        text.screen.paragraph(Tone::Warning, 2, &format!("Also: {}", rest.join("; ")));
    }
}
