//! From the paths that a user names to the report of one run.

mod classic;
mod damaged;
pub(crate) mod files;
mod findings;
mod merge;
mod repeats;
mod report;
mod runs;
mod scope;
mod unsorted;

pub use damaged::Damaged;
pub use merge::read_timer_file;
pub use repeats::Repeat;
pub(crate) use report::RankTime;
pub use report::Report;
pub use runs::RunFiles;
pub use scope::Scope;

use crate::{Error, Result, units};
use files::{File, Found};
use hashbrown::HashSet;
use kokkoscope_profile::Source;
use std::path::PathBuf;
use std::str::FromStr;
use unsorted::Sorted;

/// Which of several runs to take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Selection {
    /// Several runs are an error, unless they repeat one command.
    #[default]
    Only,
    /// From 1, the oldest first.
    Number(usize),
    Last,
    All,
}

impl FromStr for Selection {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text {
            "last" => Ok(Self::Last),
            "all" => Ok(Self::All),
            _ => text.parse().map(Self::Number).map_err(|_| "takes a run's number, `last` or `all`"),
        }
    }
}

/// The files under some paths, sorted into runs. Only their first bytes have been read.
pub struct Inputs {
    paths: Vec<PathBuf>,
    /// The oldest first.
    pub runs: Vec<RunFiles>,
    others: Found,
    /// Files of the C++ tools that richer ones stand for.
    unread: usize,
    /// Findings of earlier releases that belong to none of the profiles.
    stray_findings: usize,
    /// They are part of no run.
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
        let stray_findings = findings::add_to_runs(&others.findings, &mut runs, &mut damaged);
        if runs.is_empty() && !others.tables.is_empty() {
            // With nothing else to read, the reader says why these will not do.
            runs.push(RunFiles::of_ranks(std::mem::take(&mut others.tables), Source::TimerDat));
        }
        Ok(Self { paths: paths.to_vec(), runs, others, unread, stray_findings, damaged })
    }

    /// Whether a report needs no choice of a run, since it joins the findings of the latest command.
    pub fn joins_findings(&self) -> bool {
        findings::of_last_command(&self.runs).is_some()
    }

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
        let checks = findings::read(runs, scope.rank)?;
        if profile.is_none() && checks.shown().next().is_none() {
            let what = scope.rank.map_or("profile".into(), |rank| format!("rank {rank}"));
            return Err(damaged.error().unwrap_or_else(|| self.lacks(&what)));
        }
        let mut report = Report { checks, damaged, ..Report::of(profile.unwrap_or_default(), scope.clone()) };
        if let [run] = runs
            && !run.has_profiles()
        {
            report.profile.run = run.run.clone();
        }
        if let Some(what) = report.emptiness() {
            return Err(Error::new(format_args!("{} holds {what}", self.paths_in_words())));
        }
        report.notes.extend(classic::unknowns(&report.profile));
        report.notes.extend(report.doubt_of_one_run());
        report.notes.extend(runs.iter().filter(|_| runs.len() == 1).flat_map(RunFiles::notes));
        if self.unread > 0 {
            let files = units::counted(self.unread as f64, "file");
            report.notes.push(format!("Not read: {files} of other tools. Name one to read it."));
        }
        if self.stray_findings > 0 {
            let files = units::counted(self.stray_findings as f64, "file");
            report.notes.push(format!("Not read: {files} of findings of another run. Name one to read it."));
        }
        if runs.len() > 1 && selection == Selection::All {
            report.notes.push(format!("{} different runs are merged, as if they were ranks.", runs.len()));
        }
        if selection == Selection::Only && self.joins_findings() {
            if runs.len() < self.runs.len() {
                report
                    .notes
                    .push("The findings of earlier commands are left out. --run all includes them.".into());
            }
        } else if selection == Selection::Only && self.runs.len() > 1 {
            let runs = self.runs.len();
            report.notes.push(format!(
                "Of {runs} runs of one command, this has the median time. --run chooses another."
            ));
        }
        if !self.others.dats.is_empty() {
            let files = units::counted(self.others.dats.len() as f64, ".dat file");
            report.notes.push(format!("Not read: {files} beside the profiles."));
        }
        Ok(report)
    }

    /// The selected run, with all its repeats unless it is chosen by its number.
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

    /// The same, where the longest run of each repeat must not stand for its others.
    pub fn repeats_of_one_program(&self, selection: Selection, scope: &Scope) -> Result<Vec<Report>> {
        let reports = self.repeats_in(selection, scope)?;
        let runs_in = |repeat: Repeat| {
            self.runs.iter().filter(|it| Repeat::of(&it.run).as_ref() == Some(&repeat)).count()
        };
        let most = reports.iter().filter_map(|report| Repeat::of(&report.profile.run)).map(runs_in).max();
        match (selection, most) {
            (Selection::Only | Selection::Last, Some(runs @ 2..)) => Err(self.list_runs(format!(
                "the command made {runs} Kokkos runs in a repeat: choose with --run NUMBER"
            ))),
            _ => Ok(reports),
        }
    }

    /// Every run, those that repeat one command together.
    pub fn all_repeats(&self) -> Result<Vec<Vec<Report>>> {
        match repeats::series(&self.runs).as_slice() {
            [] => Ok(vec![self.repeats(Selection::Only)?]),
            all => all.iter().map(|series| self.reports(series, &Scope::default())).collect(),
        }
    }

    fn reports(&self, positions: &[usize], scope: &Scope) -> Result<Vec<Report>> {
        positions.iter().map(|at| self.report(Selection::Number(at + 1), scope)).collect()
    }

    /// One run of profile files, by default the last, and how many other runs there are.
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

    /// The timeline files of the selected run.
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

    fn select(&self, selection: Selection) -> Result<&[RunFiles]> {
        let count = self.runs.len();
        if let Some(runs) = findings::of_last_command(&self.runs).filter(|_| selection == Selection::Only) {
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

    fn list_runs(&self, message: String) -> Error {
        const MOST_LISTED: usize = 20;
        let newest = (1..).zip(&self.runs).skip(self.runs.len().saturating_sub(MOST_LISTED));
        newest.fold(Error::new(message), |error, (number, run)| error.line(format_args!("{number}: {run}")))
    }

    fn lacks(&self, what: &str) -> Error {
        Error::new(format_args!("{} holds no {what}", self.paths_in_words()))
    }

    fn paths_in_words(&self) -> String {
        match self.paths.as_slice() {
            [path] => path.display().to_string(),
            _ => "the list of paths".into(),
        }
    }
}

/// Those of `files` that the user named, or that the processes of `runs` wrote.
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
