//! What `run` says and writes once the program has ended.

use super::files::{write_page, write_unique};
use super::launch::Launch;
use super::loaded_mark::LoadedMark;
use super::no_profile;
use super::peers::{Peers, merged_size};
use crate::stored_runs::analyses;
use crate::streams::print_stderr;
use crate::variables::shell_path;
use kokkoscope_findings::exit_code;
use kokkoscope_report::formats::{html, text};
use kokkoscope_report::terminal::{Screen, Tone};
use kokkoscope_report::{Analysis, Inputs, Report, Result, Scope, Selection};
use std::fs;
use std::path::Path;
use std::process::ExitStatus;

const MOST_RUNS_LISTED: usize = 6;

/// What a gate needs to know of a launch.
#[derive(Default)]
pub struct Outcome {
    /// The longest run, with the findings of all runs of the launch.
    pub report: Report,
    /// A process has left no final results, or a damaged file.
    pub is_incomplete: bool,
    /// Other ranks may still be running.
    pub is_left_to_report: bool,
}

/// Prints the summary of `launch`, which is the last of `repeats` launches.
pub fn print(launch: &Launch, status: ExitStatus, repeats: u32, outcome: &mut Outcome) -> Result<()> {
    // The program may have deleted the folder.
    let _ = fs::create_dir_all(&launch.folder);
    let mut screen = Screen::stderr();
    screen.blank();
    let written = write(launch, status, &mut screen, outcome).and_then(|()| {
        let has_baseline = repeats > 1 && status.success();
        if has_baseline { describe_baseline(launch, &mut screen) } else { Ok(()) }
    });
    print_stderr(screen.text());
    written
}

fn write(launch: &Launch, status: ExitStatus, screen: &mut Screen, outcome: &mut Outcome) -> Result<()> {
    // Only a tool makes this mark.
    let mark = LoadedMark::read(&launch.marks.of_rank(0));
    let has_sanitizers_code = !status.success() && status.code() == Some(exit_code::of_sanitizer().into());
    let own_unreported = mark.as_ref().map_or(0, |mark| mark.unreported);
    if launch.launcher.as_ref().is_some_and(|launcher| merged_size(launcher).is_none()) {
        warn_of_lost_results(own_unreported, status, has_sanitizers_code, screen);
        leave_to_report(launch, mark.is_some(), status, screen);
        outcome.is_left_to_report = true;
        return Ok(());
    }
    // After a failure we must exit at once, so that the launcher ends the other ranks.
    // The sanitizer's code stands for a run that reached its end, so after it the other ranks end by themselves.
    let (peers, inputs) = Peers::gather(launch, status.success() || has_sanitizers_code);
    let (was_loaded, unreported) =
        (mark.is_some() || peers.have_loaded(), own_unreported + peers.unreported());
    let has_errors = |inputs: &Inputs| {
        launch.runs(inputs).into_iter().any(|it| read(inputs, it).is_ok_and(|it| it.has_errors()))
    };
    let is_failed_by_sanitizer =
        unreported > 0 && has_sanitizers_code && inputs.as_ref().is_ok_and(has_errors);
    warn_of_lost_results(unreported, status, is_failed_by_sanitizer, screen);
    let inputs = inputs.or_else(|error| no_profile::check_for_room(&launch.folder).and(Err(error)))?;
    outcome.is_incomplete = unreported > 0 || inputs.damaged.error().is_some();
    if let Some(number) = launch.longest_run(&inputs) {
        return summarize(launch, &inputs, number, &peers, screen, &mut outcome.report);
    }
    for warning in inputs.damaged.warnings() {
        screen.warning(&warning);
    }
    no_profile::check_for_room(&launch.folder)?;
    if mark.is_none() && !peers.have_ended() {
        leave_to_report(launch, was_loaded, status, screen);
    } else if was_loaded {
        if unreported == 0 {
            let text = "kokkoscope: the tools have run, and left no profile. \
                        Unless a warning above says why, add --tool stack for a summary.";
            screen.paragraph(Tone::Plain, 0, text);
        }
        no_profile::list_files(&launch.folder, screen);
    } else {
        screen.warning("kokkoscope: no Kokkos runtime loaded the tool. Likely causes:");
        no_profile::list_causes(status, screen);
    }
    Ok(())
}

fn warn_of_lost_results(
    processes: usize,
    status: ExitStatus,
    is_failed_by_sanitizer: bool,
    screen: &mut Screen,
) {
    if processes > 0 {
        screen.warning(&no_profile::explain_lost_results(processes, status, is_failed_by_sanitizer));
    }
}

/// Points the user to `kokkoscope report`, since other ranks may yet write profiles.
fn leave_to_report(launch: &Launch, was_loaded: bool, status: ExitStatus, screen: &mut Screen) {
    if !was_loaded {
        screen.warning("kokkoscope: rank 0 has not loaded the tool, but other ranks may. If rank 0 uses Kokkos, likely causes:");
        no_profile::list_causes(status, screen);
    }
    screen.line(
        Tone::Plain,
        &format!("When the job has ended: kokkoscope report {}", shell_path(&launch.folder)),
    );
}

/// Shows the run numbered `longest`, with the findings of all runs of the launch.
fn summarize(
    launch: &Launch,
    inputs: &Inputs,
    longest: usize,
    peers: &Peers,
    screen: &mut Screen,
    report: &mut Report,
) -> Result<()> {
    let (ours, mut other_runs) = (launch.runs(inputs), Vec::new());
    let has_profile = inputs.runs[longest - 1].has_profiles();
    // Findings alone are listed in the order in which their programs ran, as `report` lists them.
    let first = if has_profile { longest } else { ours[0] };
    let mut joined = read(inputs, first)?;
    for &number in ours.iter().filter(|&&number| number != first) {
        let other = read(inputs, number)?;
        if has_profile {
            let line = format!("--run {number}: {}", text::one_line(&Analysis::new(&other)));
            other_runs.push((other.alarms().next().is_some(), line));
        }
        joined.add_findings_of(other);
    }
    if let (runs @ 2.., true) = (ours.len(), has_profile) {
        let findings = if joined.alarms().next().is_some() { ", with the findings of them all" } else { "" };
        joined
            .notes
            .push(format!("The command made {runs} separate Kokkos runs. This is the longest{findings}."));
    }
    *report = joined;
    let analysis = Analysis::new(report);
    text::write_summary(&analysis, screen);
    screen.blank();
    if !other_runs.is_empty() {
        screen.line(Tone::Plain, "The other runs:");
    }
    other_runs.sort_by_key(|&(has_alarms, _)| !has_alarms);
    for (has_alarms, line) in other_runs.iter().take(MOST_RUNS_LISTED) {
        screen.fitted(if *has_alarms { Tone::Bad } else { Tone::Plain }, 2, line);
    }
    screen.more(other_runs.len(), MOST_RUNS_LISTED);
    let size = launch.launcher.as_ref().and_then(|launcher| launcher.size);
    if size.is_some_and(|size| report.profile.run.ranks.count() < u64::from(size)) && !peers.have_ended() {
        screen.warning("Other ranks may still be running. This command will include them:");
    }
    point_to_reports(launch, inputs, longest, screen);
    save_page(&analysis, &launch.folder, screen)
}

fn read(inputs: &Inputs, number: usize) -> Result<Report> {
    inputs.report(Selection::Number(number), &Scope::default())
}

fn point_to_reports(launch: &Launch, inputs: &Inputs, number: usize, screen: &mut Screen) {
    let choice = (inputs.runs.len() > 1 && !inputs.joins_findings()).then(|| format!("--run {number} "));
    let run = choice.unwrap_or_default() + &shell_path(&launch.folder);
    match inputs.timelines(Selection::Number(number)).as_deref() {
        Ok([timeline]) => {
            screen.line(Tone::Plain, &format!("Timeline, for Perfetto: {}", timeline.display()))
        }
        Ok(_) => screen
            .line(Tone::Plain, &format!("Timeline: kokkoscope report --format trace {run} > trace.json")),
        Err(_) => {}
    }
    screen.line(Tone::Plain, &format!("More: kokkoscope report {run}"));
}

fn save_page(analysis: &Analysis<'_>, folder: &Path, screen: &mut Screen) -> Result<()> {
    let page = html::Page::new(analysis);
    let path = write_page(folder, "report", |out| page.write(out))?;
    screen.line(Tone::Strong, &format!("Page: {}", path.display()));
    if let Some(source) = page.source_file() {
        write_unique(folder, &source.name, &source.content)?;
    }
    Ok(())
}

/// What `run --repeat` has stored, and how to use it.
fn describe_baseline(launch: &Launch, screen: &mut Screen) -> Result<()> {
    let (inputs, folder) = (launch.inputs()?, shell_path(&launch.folder));
    if launch.runs(&inputs).is_empty() {
        return Ok(());
    }
    let reports = inputs.repeats(Selection::Last)?;
    let runs = analyses(&reports);
    let choice = if inputs.runs.len() > runs.len() { "--run last " } else { "" };
    screen.paragraph(Tone::Strong, 0, &text::spread_of_repeats(&runs));
    screen.line(Tone::Plain, &format!("Compare with them: kokkoscope diff {choice}{folder} NEW"));
    Ok(())
}
