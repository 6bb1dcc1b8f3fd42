//! With a checker among the tools, `run` decides from the findings whether the command has passed.

use super::files::write_new;
use super::launch::Launch;
use super::summary::Outcome;
use crate::libraries::Libraries;
use crate::streams::print_stderr;
use crate::variables::shell_path;
use kokkoscope_findings::{Suppressions, annotations, exit_code, suppressions};
use kokkoscope_report::terminal::{Screen, Tone};
use kokkoscope_report::{Error, Report, Result};
use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

const CHECKERS: [&str; 2] = ["libkp_sanitizer.so", "libkp_dualview_checker.so"];
/// The other gates also exit with this code when they cannot judge.
const NOT_CHECKED: u8 = 2;

pub fn is_asked_for(tools: &[PathBuf]) -> Result<bool> {
    let libraries = Libraries::locate()?;
    let paths = tools.iter().map(|tool| libraries.resolve(tool)).collect::<Result<Vec<_>>>()?;
    Ok(paths.iter().any(|path| CHECKERS.iter().any(|checker| path.ends_with(checker))))
}

/// Refuses a bad file before any test runs, and lets each process find a good one from its own folder.
pub fn pass_on_suppressions(command: &mut Command) -> Result<()> {
    if let Some(error) = Suppressions::from_settings().error {
        return Err(Error::new(error));
    }
    if let Some(path) = suppressions::path_from_settings() {
        command.env(suppressions::FILE.name(), std::path::absolute(path)?);
    }
    Ok(())
}

/// Prints the verdict as the last line, and returns the status to end with. A command that has failed keeps its own.
pub fn decide(launch: &Launch, outcome: &Outcome, status: ExitStatus) -> ExitStatus {
    let (mut screen, report) = (Screen::stderr(), &outcome.report);
    offer_suppressions(launch, report, &mut screen);
    let mut omissions = report.why_unchecked();
    if outcome.is_incomplete && omissions.is_empty() {
        omissions.push("a process left no whole report".into());
    }
    let code = match exit_code::of_sanitizer() {
        code if code == 0 || report.has_errors() => code,
        _ if omissions.is_empty() => 0,
        _ => NOT_CHECKED,
    };
    if !status.success() && !report.has_errors() {
        omissions.push(format!("the command ended with {status}"));
    }
    let (tone, verdict) = match (status.success(), code) {
        (true, 0) if omissions.is_empty() && !report.has_errors() => (Tone::Good, "passed".into()),
        (true, 0) => (Tone::Warning, format!("not judged, since {} is 0", exit_code::EXIT_CODE.name())),
        _ => (Tone::Bad, "failed".into()),
    };
    let reasons = String::from_iter(omissions.iter().map(|it| format!("; {it}")));
    screen.line(tone, &format!("kokkoscope: {verdict}: {}{reasons}", report.count_of_alarms()));
    print_stderr(annotations::of(report.alarms()) + screen.text());
    if status.success() { ExitStatus::from_raw(i32::from(code) << 8) } else { status }
}

/// Writes the suppressions of all findings to a file, so that a project with known findings can adopt the gate.
fn offer_suppressions(launch: &Launch, report: &Report, screen: &mut Screen) {
    let lines = BTreeSet::from_iter(report.alarms().flat_map(|finding| finding.all_suppressions()));
    if lines.is_empty() {
        return;
    }
    let text = String::from_iter(lines.iter().map(|line| format!("{line}\n")));
    match write_new(&launch.folder, "suppressions", "txt", &text) {
        Ok(path) => screen.line(
            Tone::Plain,
            &format!(
                "To accept these findings, add {} to the file in {}",
                shell_path(&path),
                suppressions::FILE.name()
            ),
        ),
        Err(error) => screen.warning(&format!("kokkoscope: {error}")),
    }
}
