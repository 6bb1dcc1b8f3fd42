//! `kokkoscope compare`

use super::child::{self, Ended};
use super::folder::{Folder, cannot_write, write_page};
use super::launch::{Launch, fresh_name, launcher_with_peers};
use super::program::Program;
use super::summary;
use crate::arguments::CompareOptions;
use crate::judge::{analyses, print_comparison};
use crate::streams::print_stderr;
use crate::variables::shell_path;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kokkoscope_report::{
    Analysis, Comparison, Error, Gate, LEAST_TURNS, MOST_TURNS, Repeat, Report, Result, Scope, Selection,
};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;

const COMMAND_FAILED: u8 = 3;
/// Without --runs, no turn starts after this time, once there are enough for a verdict.
const MOST_TIME: Duration = Duration::from_secs(30 * 60);
const OUTPUT: &str = "output.txt";
const PAGE: &str = "compare.html";
const ROWS_IN_PAGE: usize = 100;

/// The old or the new command.
struct Rival {
    name: &'static str,
    program: Program,
    folder: PathBuf,
    reports: Vec<Report>,
}

/// Why a comparison ends without a verdict.
enum Stop {
    Failed(&'static str, ExitStatus),
    Interrupted(ExitStatus),
    NoProfile(&'static str, Box<Launch>),
}

impl Rival {
    fn new(name: &'static str, line: &OsStr, options: &CompareOptions, within: &Path) -> Result<Self> {
        let folder = within.join(name);
        fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, &error))?;
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(line).stdin(Stdio::null());
        let line = line.to_string_lossy();
        let words: Vec<OsString> =
            line.split(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c)).map(Into::into).collect();
        let program = Program::new(command, &words, &options.tools.tools, &folder)?;
        Ok(Self { name, program, folder, reports: Vec::new() })
    }

    fn run(&mut self, repeat: &Repeat) -> Result<Option<Stop>> {
        let output =
            File::create(self.folder.join(OUTPUT)).map_err(|error| cannot_write(&self.folder, &error))?;
        let command = self.program.command.stdout(output.try_clone()?).stderr(output);
        let launch = Launch::new(command, &self.folder, repeat.to_string(), None)?;
        let Ended { status, is_interrupted } = child::run(command)?;
        if is_interrupted || !status.success() {
            return Ok(Some(if is_interrupted {
                Stop::Interrupted(status)
            } else {
                Stop::Failed(self.name, status)
            }));
        }
        let inputs = launch.inputs()?;
        let Some(number) = launch.longest_run(&inputs) else {
            return Ok(Some(Stop::NoProfile(self.name, Box::new(launch))));
        };
        let mut report = inputs.report(Selection::Number(number), &Scope::default())?;
        if let Some(why) = Analysis::new(&report).why_unfit() {
            return Err(Error::new(format_args!("the {} command cannot be compared. {why}", self.name)));
        }
        if let runs @ 2.. = launch.runs(&inputs).len() {
            report.notes.push(format!(
                "The command makes {runs} separate Kokkos runs. Only the longest is compared."
            ));
        }
        self.reports.push(report);
        Ok(None)
    }
}

fn progress_bar(turns: Option<u32>) -> ProgressBar {
    let style = ProgressStyle::with_template("Run {pos} of {prefix}{len} {bar:20} {elapsed}  {wide_msg}");
    ProgressBar::new(2 * u64::from(turns.unwrap_or(MOST_TURNS)))
        .with_style(style.expect("the template is valid"))
        .with_prefix(if turns.is_some() { "" } else { "at most " })
        .with_finish(ProgressFinish::AndClear)
}

fn take_turns(rivals: &mut [Rival; 2], turns: Option<u32>, gate: Option<Gate>) -> Result<Option<Stop>> {
    let (series, bar) = (fresh_name(), progress_bar(turns));
    for turn in 1..=turns.unwrap_or(MOST_TURNS) {
        let repeat = Repeat { series: series.clone(), turn, turns };
        // Each goes first equally often, so neither gains from a warm cache or a steady drift.
        for side in if turn % 2 == 1 { [0, 1] } else { [1, 0] } {
            bar.inc(1);
            if let Some(stop) = rivals[side].run(&repeat)? {
                return Ok(Some(stop));
            }
        }
        if turns.is_none() {
            let [old, new] = rivals.each_ref().map(|rival| analyses(&rival.reports));
            let so_far = Comparison::new(&old, &new, gate);
            bar.set_message(so_far.progress().unwrap_or_default());
            if turn >= LEAST_TURNS && (so_far.is_clear() || bar.elapsed() > MOST_TIME) {
                break;
            }
        }
    }
    Ok(None)
}

fn print_output(folder: &Path, side: &str) -> io::Result<()> {
    io::copy(&mut File::open(folder.join(side).join(OUTPUT))?, &mut io::stderr()).map(drop)
}

fn explain(stop: Stop, folder: &Path, finished_turns: usize) -> Result<ExitCode> {
    let print_hint = || {
        if finished_turns > 0 {
            let [old, new] = ["old", "new"].map(|side| shell_path(&folder.join(side)));
            print_stderr(format_args!(
                "kokkoscope: for the runs so far: kokkoscope diff --run last {old} {new}\n"
            ));
        }
    };
    match stop {
        Stop::Interrupted(status) => {
            print_hint();
            Ok(if status.success() { COMMAND_FAILED.into() } else { child::end_like(status) })
        }
        Stop::Failed(side, status) => {
            print_output(folder, side)?;
            print_stderr(format_args!(
                "kokkoscope: the {side} command failed ({status}). Its output is above.\n"
            ));
            Ok(COMMAND_FAILED.into())
        }
        Stop::NoProfile(side, launch) => {
            print_output(folder, side)?;
            summary::print(&launch, ExitStatus::from_raw(0), 1)?;
            Err(Error::new(format_args!("the {side} command left no profile")))
        }
    }
}

pub fn compare(options: &CompareOptions) -> Result<ExitCode> {
    if launcher_with_peers().is_some() {
        return Err(Error::new("compare cannot work inside a launcher")
            .line("Put the launcher in each command: kokkoscope compare 'mpirun ./old' 'mpirun ./new'"));
    }
    let folder = Folder::make(options.tools.output.as_deref(), None)?.path;
    let mut rivals = [
        Rival::new("old", &options.old, options, &folder)?,
        Rival::new("new", &options.new, options, &folder)?,
    ];
    rivals[0].program.warn_of_replaced_tools();
    let gate = options.fail_above.map(|percent| Gate { percent, includes_memory: false });
    if let Some(stop) = take_turns(&mut rivals, options.runs, gate)? {
        let finished_turns = rivals[0].reports.len().min(rivals[1].reports.len());
        drop(rivals);
        return explain(stop, &folder, finished_turns);
    }
    let [old, new] = rivals.each_ref().map(|rival| analyses(&rival.reports));
    let (comparison, page) = (Comparison::new(&old, &new, gate), folder.join(PAGE));
    let outcome = print_comparison(&comparison, &options.output);
    // Whatever happens to the page, the exit code stays the gate's.
    match write_page(&page, |out| comparison.document(ROWS_IN_PAGE).write_html(out)) {
        Ok(()) => print_stderr(format_args!("Page: {}\n", shell_path(&page))),
        Err(error) => print_stderr(format_args!("kokkoscope: {error}\n")),
    }
    outcome
}
