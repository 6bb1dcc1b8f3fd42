//! Tells which run each file of the DualView checker is of.

use super::damaged::Damaged;
use super::files::{self, File};
use super::runs::{self, RunFiles};
use crate::{Error, Result};
use hashbrown::HashMap;
use kokkoscope_profile::Run;

fn header(file: &File) -> Result<Option<Run>> {
    Ok(files::read_as(&file.path(), kokkoscope_findings::File::read)?.run)
}

/// Gives each run its findings, and adds the runs that left nothing else.
/// Returns how many files fit no run and do not name their own.
pub(super) fn add_to_runs(files: &[File], runs: &mut Vec<RunFiles>, damaged: &mut Damaged) -> usize {
    let mut by_name = HashMap::new();
    for (at, run) in runs.iter().enumerate().filter(|_| !files.is_empty()) {
        by_name.extend(run.files.iter().map(|file| (file.process(), at)));
    }
    let (mut without_profile, mut anonymous) = (Vec::new(), Vec::new());
    // By run: whether it has a file that names no run.
    let mut is_of_earlier_release = vec![false; runs.len()];
    for file in files.iter().cloned() {
        let Some(process) = damaged.note(header(&file)) else { continue };
        let namesake = by_name.get(&file.process()).copied();
        let owner = match &process {
            // A process id comes again, so a name counts only for a run whose files say no more.
            Some(process) => owner(process, runs).or_else(|| {
                let named = runs.iter().position(|run| file.is_named() && run.is_anonymous());
                namesake.filter(|&at| runs[at].is_anonymous()).or(named)
            }),
            None => namesake.inspect(|&at| is_of_earlier_release[at] = true),
        };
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
    let header = |file: &File| header(file)?.ok_or_else(|| Error::about(&file.path(), "has been replaced"));
    for mut run in runs::group(without_profile, header, damaged) {
        run.findings = std::mem::take(&mut run.files);
        runs.push(run);
    }
    runs.sort_by_key(|run| run.run.start_unix_ns);
    unread
}

/// The run with the profile of this process, or else the one that it was a rank of.
fn owner(process: &Run, runs: &[RunFiles]) -> Option<usize> {
    let is_at_once =
        |(_, it): &(usize, &RunFiles)| it.run.overlaps_in_time(process) && it.run.job == process.job;
    let mut candidates = runs.iter().enumerate().rev().filter(is_at_once);
    let own = candidates.clone().find(|(_, run)| run.has_profile_of(process));
    own.or_else(|| candidates.find(|(_, run)| run.could_have_rank(process))).map(|(at, _)| at)
}
