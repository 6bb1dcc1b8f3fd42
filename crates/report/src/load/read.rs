//! Reads the selected runs into reports, and notes what was left out or put together.

use super::inputs::Inputs;
use super::repeats::{self, Repeat};
use super::report::Report;
use super::runs::RunFiles;
use super::scope::Scope;
use super::selection::Selection;
use super::{classic, findings, merge};
use crate::{Error, Result, units};
use kokkoscope_profile::Source;

impl Inputs {
    pub fn report(&self, selection: Selection, scope: &Scope) -> Result<Report> {
        if self.runs.is_empty() {
            if let Some(error) = self.damaged.error() {
                return Err(error);
            }
            let hint =
                "`kokkoscope run` writes them, and so do the timer and the stack with KOKKOSCOPE_PROFILE=1";
            return Err(self.lacks("profile (*.profile.json) or timer file (*.dat)").line(hint).line(
                "Files of the C++ tools are read too. To read a report in a job's log, name that file.",
            ));
        }
        let runs = self.select(selection)?;
        if runs.iter().any(|run| run.source.is_flat()) && scope.region.is_some() {
            let what = if runs[0].source == Source::TimerDat { "a .dat file" } else { "the timer's output" };
            return Err(Error::new(format_args!(
                "{what} does not say what ran inside a region, which --region needs"
            )));
        }
        let mut damaged = self.damaged.clone();
        let profile = merge::merge_runs(runs, scope, &mut damaged)?;
        let findings = findings::read(runs, scope.rank)?;
        if profile.is_none() && findings.shown().next().is_none() {
            let what = scope.rank.map_or("profile".into(), |rank| format!("rank {rank}"));
            return Err(damaged.error().unwrap_or_else(|| self.lacks(&what)));
        }
        let mut report =
            Report { findings, damaged, ..Report::of(profile.unwrap_or_default(), scope.clone()) };
        if let [run] = runs
            && !run.has_profiles()
        {
            report.profile.run = run.run.clone();
        }
        if let Some(what) = report.why_empty() {
            return Err(Error::new(format_args!("{} holds {what}", self.paths_in_words())));
        }
        report.notes.extend(classic::format_notice(&report.profile));
        report.notes.extend(report.mixed_runs_notice());
        report.notes.extend(self.notes_on_choice(runs, selection));
        Ok(report)
    }

    /// Says which files and runs a report of `runs` leaves out or puts together.
    fn notes_on_choice(&self, runs: &[RunFiles], selection: Selection) -> Vec<String> {
        let mut notes = Vec::from_iter(runs.iter().filter(|_| runs.len() == 1).flat_map(RunFiles::notes));
        if self.unread > 0 {
            let files = units::counted(self.unread as f64, "file");
            notes.push(format!("Not read: {files} of other tools. Name one to read it."));
        }
        if self.stray_findings > 0 {
            let files = units::counted(self.stray_findings as f64, "file");
            notes.push(format!("Not read: {files} of findings of another run. Name one to read it."));
        }
        if runs.len() > 1 && selection == Selection::All {
            notes.push(format!("{} different runs are merged, as if they were ranks.", runs.len()));
        }
        if selection == Selection::Only && self.joins_findings() {
            if runs.len() < self.runs.len() {
                notes.push("The findings of earlier commands are left out. --run all includes them.".into());
            }
        } else if selection == Selection::Only && self.runs.len() > 1 {
            let runs = self.runs.len();
            notes.push(format!(
                "Of {runs} runs of one command, this has the median time. --run chooses another."
            ));
        }
        if !self.others.dats.is_empty() {
            let files = units::counted(self.others.dats.len() as f64, ".dat file");
            notes.push(format!("Not read: {files} beside the profiles."));
        }
        notes
    }

    /// Reads the selected run, with all its repeats unless it is chosen by its number.
    pub fn repeats(&self, selection: Selection) -> Result<Vec<Report>> {
        self.repeats_in(selection, &Scope::default())
    }

    fn repeats_in(&self, selection: Selection, scope: &Scope) -> Result<Vec<Report>> {
        let all = repeats::series(&self.runs);
        match (selection, all.as_slice()) {
            (Selection::Only, [series]) | (Selection::Last, [.., series]) => self.reports(series, scope),
            _ => Ok(vec![self.report(selection, scope)?]),
        }
    }

    /// Reads as `repeats` does, but refuses a command that made several Kokkos runs in a repeat.
    pub fn repeats_of_one_program(&self, selection: Selection, scope: &Scope) -> Result<Vec<Report>> {
        let reports = self.repeats_in(selection, scope)?;
        let runs_in = |repeat: Repeat| self.numbers_of(&repeat).count();
        let most = reports.iter().filter_map(|report| Repeat::of(&report.profile.run)).map(runs_in).max();
        match (selection, most) {
            (Selection::Only | Selection::Last, Some(runs @ 2..)) => Err(self.list_runs(format!(
                "the command made {runs} Kokkos runs in a repeat: choose with --run NUMBER"
            ))),
            _ => Ok(reports),
        }
    }

    /// Reads every run, and keeps those that repeat one command together.
    pub fn all_repeats(&self) -> Result<Vec<Vec<Report>>> {
        match repeats::series(&self.runs).as_slice() {
            [] => Ok(vec![self.repeats(Selection::Only)?]),
            all => all.iter().map(|series| self.reports(series, &Scope::default())).collect(),
        }
    }

    fn reports(&self, positions: &[usize], scope: &Scope) -> Result<Vec<Report>> {
        positions.iter().map(|at| self.report(Selection::Number(at + 1), scope)).collect()
    }

    pub(crate) fn numbers_of(&self, repeat: &Repeat) -> impl Iterator<Item = usize> {
        let all = (1..).zip(&self.runs);
        all.filter(|(_, files)| Repeat::of(&files.run).as_ref() == Some(repeat)).map(|(number, _)| number)
    }

    /// Reads all Kokkos runs that the command made in one turn.
    pub fn runs_of(&self, repeat: &Repeat) -> Result<Vec<Report>> {
        self.numbers_of(repeat)
            .map(|number| self.report(Selection::Number(number), &Scope::default()))
            .collect()
    }
}
