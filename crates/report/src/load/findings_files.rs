//! Tells which run each file of findings belongs to.

use super::damaged::Damaged;
use super::files::File;
use super::findings::content;
use super::runs::{self, RunFiles};
use crate::Error;
use hashbrown::{HashMap, HashSet};
use kokkoscope_findings::Format;
use kokkoscope_profile::Run;

/// Returns the runs of the latest `kokkoscope run`, such as all the tests of one ctest, if they have only
/// findings. Findings can be joined over programs, and profiles cannot.
pub(super) fn of_last_command(runs: &[RunFiles]) -> Option<&[RunFiles]> {
    let last = command_of(&runs.last()?.run).filter(|_| !runs.iter().any(RunFiles::has_profiles))?;
    Some(&runs[runs.iter().rposition(|it| command_of(&it.run) != Some(last)).map_or(0, |at| at + 1)..])
}

/// `kokkoscope run` names its job `HOST-PID-TIME`, with the time as 16 hexadecimal digits.
fn command_of(run: &Run) -> Option<&str> {
    let name = run.job.as_ref()?.split('/').next()?;
    let has_time = name.split('-').any(|part| part.len() == 16 && u64::from_str_radix(part, 16).is_ok());
    has_time.then_some(name)
}

/// Gives each run its findings, and adds the runs that left nothing else.
/// Returns how many files fit no run and do not name their own.
pub(super) fn add_to_runs(files: &[File], runs: &mut Vec<RunFiles>, damaged: &mut Damaged) -> usize {
    // The formats are added one at a time, so that a process with a file of each is not taken for two runs.
    let mut unread = 0;
    for format in Format::ALL {
        let files =
            Vec::from_iter(files.iter().filter(|file| file.findings_format() == Some(format)).cloned());
        unread += add_one_format(&files, runs, damaged);
    }
    unread
}

fn add_one_format(files: &[File], runs: &mut Vec<RunFiles>, damaged: &mut Damaged) -> usize {
    let mut by_name = HashMap::new();
    for (at, run) in runs.iter().enumerate().filter(|_| !files.is_empty()) {
        by_name.extend(run.files.iter().map(|file| (file.process(), at)));
    }
    let (mut without_profile, mut anonymous, mut partial) = (Vec::new(), Vec::new(), HashSet::new());
    // A run is of an earlier release if it has a file of findings that names no run.
    let mut is_of_earlier_release = vec![false; runs.len()];
    for file in files.iter().cloned() {
        let Some(content) = damaged.note(content(&file)) else { continue };
        if content.partial.is_some() {
            partial.insert(file.path());
        }
        let process = content.run;
        let of_same_name = by_name.get(&file.process()).copied();
        let owner = match &process {
            // Process ids are reused, so a file's name counts only for a run whose files say no more.
            Some(process) => owner(process, runs).or_else(|| {
                let named = runs.iter().position(|run| file.is_named() && run.is_anonymous());
                of_same_name.filter(|&at| runs[at].is_anonymous()).or(named)
            }),
            None => of_same_name,
        };
        if let (Some(at), None) = (owner, &process) {
            is_of_earlier_release[at] = true;
        }
        match (owner, process) {
            (Some(at), _) => runs[at].findings.push(file),
            (None, Some(_)) => without_profile.push(file),
            (None, None) => anonymous.push(file),
        }
    }
    let mut unread = 0;
    if runs.is_empty() && !anonymous.is_empty() {
        runs.push(RunFiles::of_findings(std::mem::take(&mut anonymous)));
    }
    for file in anonymous {
        let mut is_taken = false;
        for (run, &is_earlier) in runs.iter_mut().zip(&is_of_earlier_release) {
            // A profile that was merged in the run has the name of one of its processes only.
            if file.is_named() || is_earlier && run.is_merged() {
                run.findings.push(file.clone());
                is_taken = true;
            }
        }
        unread += usize::from(!is_taken);
    }
    let header =
        |file: &File| content(file)?.run.ok_or_else(|| Error::about(&file.path(), "has been replaced"));
    for mut run in runs::group(without_profile, header, damaged) {
        run.findings = std::mem::take(&mut run.files);
        runs.push(run);
    }
    for run in runs.iter_mut() {
        run.has_partial_findings |= run.findings.iter().any(|file| partial.contains(&file.path()));
    }
    runs.sort_by_cached_key(|run| run.run.start_unix_ns);
    unread
}

/// Finds the run with the profile of this process, or else the one that it was a rank of.
fn owner(process: &Run, runs: &[RunFiles]) -> Option<usize> {
    let is_at_once =
        |(_, it): &(usize, &RunFiles)| it.run.overlaps_in_time(process) && it.run.job == process.job;
    let mut candidates = runs.iter().enumerate().rev().filter(is_at_once);
    let own = candidates.clone().find(|(_, run)| run.has_profile_of(process));
    own.or_else(|| candidates.find(|(_, run)| run.could_have_rank(process))).map(|(at, _)| at)
}
