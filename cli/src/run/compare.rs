//! `kokkoscope compare`: runs two commands in turn until the verdict is clear.

use super::child::{self, Ended};
use super::files::{create_new, write_page, write_unique};
use super::folder::{Folder, cannot_write};
use super::launch::{Launch, fresh_name, launcher_with_peers};
use super::signals::{self, Inherited};
use super::{program, summary};
use crate::arguments::CompareOptions;
use crate::stored_runs::print_comparison;
use crate::streams::print_stderr;
use crate::variables::shell_path;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kokkoscope_report::{
    Analysis, Comparison, Elapsed, Error, Execution, LEAST_TURNS, MOST_TURNS, Repeat, Report, Result,
    Threshold,
};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;

const COMMAND_FAILED: u8 = 3;
/// Without --runs, no turn starts after this time, once there are enough for a verdict.
const MOST_TIME: Duration = Duration::from_secs(30 * 60);
const ROWS_IN_PAGE: usize = 100;

/// The old or the new command.
struct Side {
    name: &'static str,
    command: Command,
    folder: PathBuf,
    /// What the command printed in its latest run.
    output: PathBuf,
    executions: Vec<Execution<Report>>,
}

/// Why a comparison ends without a verdict.
enum Stop {
    Failed(ExitStatus),
    Interrupted(ExitStatus),
    NoProfile(Box<Launch>),
}

impl Side {
    fn new(
        name: &'static str,
        line: &OsStr,
        options: &CompareOptions,
        within: &Path,
        inherited: Inherited,
    ) -> Result<Self> {
        let (folder, words) = (within.join(name), ["/bin/sh".into(), "-c".into(), line.into()]);
        let mut command = program::with_tools(&words, &options.tools.tools, &folder, inherited)?;
        child::end_with_us(command.stdin(Stdio::null()));
        let output = fs::create_dir_all(&folder)
            .and_then(|()| create_new(&folder, "output", "txt"))
            .map_err(|error| cannot_write(&folder, &error))?;
        Ok(Self { name, command, folder, output, executions: Vec::new() })
    }

    fn run(&mut self, repeat: &Repeat, is_gated: bool) -> Result<Option<Stop>> {
        let output = File::create(&self.output).map_err(|error| cannot_write(&self.folder, &error))?;
        let command = self.command.stdout(output.try_clone()?).stderr(output);
        let launch = Launch::new(command, &self.folder, repeat.to_string(), None)?;
        let Ended { status, is_interrupted, elapsed } = child::run(command)?;
        if is_interrupted {
            return Ok(Some(Stop::Interrupted(status)));
        }
        if !status.success() {
            return Ok(Some(Stop::Failed(status)));
        }
        let runs = launch.inputs()?.runs_of(repeat)?;
        if runs.is_empty() {
            return Ok(Some(Stop::NoProfile(Box::new(launch))));
        }
        if let Some(why) = runs.iter().find_map(|report| Analysis::new(report).why_not_comparable(is_gated)) {
            return Err(Error::new(format_args!("the {} command cannot be compared. {why}", self.name)));
        }
        let elapsed = Elapsed::from(elapsed);
        // Only a later `diff` reads the file, and says so if it is missing.
        let _ = write_unique(&self.folder, &Elapsed::file_name(repeat), &elapsed.to_json());
        self.executions.push(Execution { runs, elapsed: Some(elapsed) });
        Ok(None)
    }

    fn print_output(&self) -> io::Result<()> {
        io::copy(&mut File::open(&self.output)?, &mut io::stderr()).map(drop)
    }
}

fn progress_bar(turns: Option<u32>) -> ProgressBar {
    let style = ProgressStyle::with_template("Run {pos} of {prefix}{len} {bar:20} {elapsed}  {wide_msg}");
    ProgressBar::new(2 * u64::from(turns.unwrap_or(MOST_TURNS)))
        .with_style(style.expect("the template is valid"))
        .with_prefix(if turns.is_some() { "" } else { "at most " })
        .with_finish(ProgressFinish::AndClear)
}

/// Runs the turns. Returns the position of the side that ended the series early, if one did.
fn take_turns(
    sides: &mut [Side; 2],
    turns: Option<u32>,
    threshold: Option<Threshold>,
) -> Result<Option<(usize, Stop)>> {
    let (series, bar) = (fresh_name(), progress_bar(turns));
    for turn in 1..=turns.unwrap_or(MOST_TURNS) {
        let repeat = Repeat { series: series.clone(), turn, turns };
        // Each goes first equally often, so neither gains from a warm cache or a steady drift.
        for side in if turn % 2 == 1 { [0, 1] } else { [1, 0] } {
            bar.inc(1);
            if let Some(stop) = sides[side].run(&repeat, threshold.is_some())? {
                return Ok(Some((side, stop)));
            }
        }
        if turns.is_none() {
            let [old, new] = sides.each_ref().map(|side| Execution::analyze(&side.executions));
            let so_far = Comparison::new(&old, &new, threshold);
            bar.set_message(so_far.progress().unwrap_or_default());
            if turn >= LEAST_TURNS && (so_far.is_clear() || bar.elapsed() > MOST_TIME) {
                break;
            }
        }
    }
    Ok(None)
}

fn explain(stop: Stop, sides: &[Side; 2], side: usize) -> Result<ExitCode> {
    let name = sides[side].name;
    match stop {
        Stop::Interrupted(status) => {
            if sides.iter().all(|side| !side.executions.is_empty()) {
                let [old, new] = sides.each_ref().map(|side| shell_path(&side.folder));
                print_stderr(format_args!(
                    "kokkoscope: for the runs so far: kokkoscope diff --run last {old} {new}\n"
                ));
            }
            Ok(if status.success() { COMMAND_FAILED.into() } else { signals::end_like(status) })
        }
        Stop::Failed(status) => {
            sides[side].print_output()?;
            print_stderr(format_args!(
                "kokkoscope: the {name} command failed ({status}). Its output is above.\n"
            ));
            Ok(COMMAND_FAILED.into())
        }
        Stop::NoProfile(launch) => {
            sides[side].print_output()?;
            summary::print(&launch, ExitStatus::from_raw(0), 1, &mut summary::Outcome::default())?;
            Err(Error::new(format_args!("the {name} command left no profile")))
        }
    }
}

pub fn compare(options: &CompareOptions) -> Result<ExitCode> {
    if launcher_with_peers().is_some() {
        return Err(Error::new("compare cannot work inside a launcher")
            .line("Put the launcher in each command: kokkoscope compare 'mpirun ./old' 'mpirun ./new'"));
    }
    let inherited = signals::block_all()?;
    let folder = Folder::make(options.tools.output.as_deref(), None)?.path;
    let mut sides = [
        Side::new("old", &options.old, options, &folder, inherited)?,
        Side::new("new", &options.new, options, &folder, inherited)?,
    ];
    program::warn_of_replaced_tools(&sides[0].command);
    let threshold = options.fail_above.map(|percent| Threshold { percent, includes_memory: false });
    if let Some((side, stop)) = take_turns(&mut sides, options.runs, threshold)? {
        return explain(stop, &sides, side);
    }
    signals::allow_ctrl_c();
    let [old, new] = sides.each_ref().map(|side| Execution::analyze(&side.executions));
    let comparison = Comparison::new(&old, &new, threshold).of_commands([&options.old, &options.new]);
    let outcome = print_comparison(&comparison, &options.output);
    // Whatever happens to the page, the exit code stays the gate's.
    match write_page(&folder, "compare", |out| comparison.document(ROWS_IN_PAGE).write_html(out)) {
        Ok(page) => print_stderr(format_args!("Page: {}\n", shell_path(&page))),
        Err(error) => print_stderr(format_args!("kokkoscope: {error}\n")),
    }
    outcome
}
