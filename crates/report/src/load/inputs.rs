//! Sorts the files under some paths into runs, and selects among those.

use super::damaged::Damaged;
use super::files::{File, Found};
use super::runs::{self, RunFiles};
use super::selection::Selection;
use super::unsorted::{self, Sorted};
use super::{findings_files, repeats};
use crate::{Error, Result};
use hashbrown::HashSet;
use kokkoscope_profile::Source;
use std::path::PathBuf;

/// The files under some paths, sorted into runs. Only their first bytes have been read.
pub struct Inputs {
    paths: Vec<PathBuf>,
    /// The oldest run is first.
    pub runs: Vec<RunFiles>,
    pub(super) others: Found,
    /// The number of files of the C++ tools that are left out for richer ones.
    pub(super) unread: usize,
    /// The number of files of findings, from earlier releases, that belong to none of the profiles.
    pub(super) stray_findings: usize,
    /// The files that cannot be read, and so are part of no run.
    pub damaged: Damaged,
}

impl Inputs {
    pub fn find(paths: &[PathBuf]) -> Result<Self> {
        let mut others = Found::under(paths)?;
        // A folder may hold what several tools wrote of one run, so the richest kind wins. In one without
        // profiles, what is named like a timeline may be the timer's JSON from a host such as `node-7`.
        let has_richer = [&others.profiles, &others.dats, &others.findings].iter().any(|it| !it.is_empty());
        let timelines = others.timelines.iter().filter(|file| !has_richer && !file.is_named()).cloned();
        let unsorted = others.unsorted.drain(..).filter(|file| file.is_named() || !has_richer);
        let mut damaged = Damaged::default();
        let Sorted { profiles, runs: imported, unread } =
            unsorted::sort(unsorted.chain(timelines), &mut damaged);
        let mut runs =
            runs::sort_into_runs(others.profiles.drain(..).chain(profiles).collect(), &mut damaged);
        let has_profiles = !runs.is_empty();
        let dats: Vec<File> = others.dats.extract_if(.., |file| file.is_named() || !has_profiles).collect();
        if !dats.is_empty() {
            runs.insert(0, RunFiles::of_ranks(dats, Source::TimerDat));
        }
        runs.splice(0..0, imported);
        let stray_findings = findings_files::add_to_runs(&others.findings, &mut runs, &mut damaged);
        if runs.is_empty() && !others.tables.is_empty() {
            // With nothing else to read, these files go to the reader, whose error says why they will not do.
            runs.push(RunFiles::of_ranks(std::mem::take(&mut others.tables), Source::TimerDat));
        }
        Ok(Self { paths: paths.to_vec(), runs, others, unread, stray_findings, damaged })
    }

    /// Whether a report needs no choice of a run, since it joins the findings of the latest command.
    pub fn joins_findings(&self) -> bool {
        findings_files::of_last_command(&self.runs).is_some()
    }

    /// Selects one run of profile files, by default the last. Also returns how many other runs there are.
    pub(crate) fn run_with_profiles(&self, selection: Option<Selection>) -> Result<(&RunFiles, usize)> {
        let last = self.runs.iter().rposition(RunFiles::has_profiles).map(|at| Selection::Number(at + 1));
        match self.select(selection.or(last).unwrap_or(Selection::Last))? {
            [run] if run.has_profiles() && run.source.is_recorder() && run.imported.is_none() => {
                Ok((run, self.runs.len() - 1))
            }
            [] | [_] => Err(self.damaged.error().unwrap_or_else(|| {
                self.lacks("snapshot (*.profile.json)").line(
                    "The stack and the timer write one every minute with KOKKOSCOPE_SNAPSHOT_SECONDS=60.",
                )
            })),
            _ => Err(self.list_runs("a status is of one run: choose with --run NUMBER".into())),
        }
    }

    /// Lists the timeline files of the selected run.
    pub fn timelines(&self, selection: Selection) -> Result<Vec<PathBuf>> {
        let has_no_choice =
            selection == Selection::Only && (self.runs.len() < 2 || self.select(selection).is_err());
        let runs = if has_no_choice { &[] } else { self.select(selection)? };
        let timelines = of_runs(&self.others.timelines, runs);
        if timelines.is_empty() {
            let hint = "`kokkoscope run --tool chrome-tracing` writes them";
            return Err(self.lacks("timeline (HOST-PID-RANK.json)").line(hint));
        }
        Ok(timelines)
    }

    pub(super) fn select(&self, selection: Selection) -> Result<&[RunFiles]> {
        let count = self.runs.len();
        if let Some(runs) =
            findings_files::of_last_command(&self.runs).filter(|_| selection == Selection::Only)
        {
            return Ok(runs);
        }
        match selection {
            Selection::Only if count > 1 => match repeats::series(&self.runs).as_slice() {
                [series] => Ok(std::slice::from_ref(&self.runs[repeats::typical(&self.runs, series)])),
                _ => Err(self.list_runs(format!(
                    "{} holds {count} different runs: choose with --run NUMBER, --run last or --run all",
                    self.paths_in_words()
                ))),
            },
            Selection::Only | Selection::All => Ok(&self.runs),
            Selection::Last => Ok(&self.runs[count.saturating_sub(1)..]),
            Selection::Number(number) if (1..=count).contains(&number) => Ok(&self.runs[number - 1..number]),
            Selection::Number(number) => {
                Err(self.list_runs(format!("{} holds no run {number}", self.paths_in_words())))
            }
        }
    }

    pub(super) fn list_runs(&self, message: String) -> Error {
        const MOST_LISTED: usize = 20;
        let newest = (1..).zip(&self.runs).skip(self.runs.len().saturating_sub(MOST_LISTED));
        newest.fold(Error::new(message), |error, (number, run)| error.line(format_args!("{number}: {run}")))
    }

    pub(super) fn lacks(&self, what: &str) -> Error {
        Error::new(format_args!("{} holds no {what}", self.paths_in_words()))
    }

    pub(super) fn paths_in_words(&self) -> String {
        match self.paths.as_slice() {
            [path] => path.display().to_string(),
            _ => "the list of paths".into(),
        }
    }
}

/// Keeps the files that the user named, or that the processes of `runs` wrote.
fn of_runs(files: &[File], runs: &[RunFiles]) -> Vec<PathBuf> {
    if files.is_empty() {
        return Vec::new();
    }
    let processes: HashSet<_> =
        runs.iter().flat_map(|run| run.files.iter().chain(&run.findings)).map(File::process).collect();
    // A profile that was merged in the run does not name the processes behind it.
    let takes_all = runs.is_empty() || runs.iter().any(RunFiles::is_merged);
    let belongs = |file: &&File| takes_all || file.is_named() || processes.contains(&file.process());
    files.iter().filter(belongs).map(File::path).collect()
}
