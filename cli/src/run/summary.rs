//! What `run` says and writes once the program has ended.

use super::folder::write_page;
use super::launch::Launch;
use crate::judge::analyses;
use crate::streams::print_stderr;
use crate::variables::shell_path;
use kokkoscope_report::formats::{html, text};
use kokkoscope_report::terminal::{Screen, Tone};
use kokkoscope_report::{Analysis, Inputs, Result, Scope, Selection};
use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

const PAGE: &str = "report.html";
const MOST_LISTED: usize = 6;
/// Rank 0 does not hold up a larger job to merge its files.
const MOST_RANKS_MERGED_IN_JOB: u32 = 2048;
/// How long rank 0 waits for the next rank's file.
const PATIENCE: Duration = Duration::from_secs(10);

/// `launch` is the last of so many `repeats`.
pub fn print(launch: &Launch, status: ExitStatus, repeats: u32) -> Result<()> {
    let mark = fs::read_to_string(&launch.mark).ok();
    // The program may have deleted the folder.
    let _ = fs::create_dir_all(&launch.folder);
    let mut screen = Screen::stderr();
    screen.blank();
    let unreported = mark.as_deref().map(unreported_processes);
    if let Some(processes @ 1..) = unreported {
        screen.warning(&explain_lost_results(processes, status));
    }
    let outcome = write(launch, status, unreported, &mut screen).and_then(|()| {
        let has_baseline = repeats > 1 && status.success();
        if has_baseline { describe_baseline(launch, &mut screen) } else { Ok(()) }
    });
    print_stderr(screen.text());
    outcome
}

fn unreported_processes(mark: &str) -> usize {
    let mut running = HashMap::<&str, i32>::new();
    for (sign, process) in mark.lines().filter_map(|line| line.split_at_checked(1)) {
        *running.entry(process).or_default() += if sign == "+" { 1 } else { -1 };
    }
    running.values().filter(|&&tools| tools > 0).count()
}

fn explain_lost_results(processes: usize, status: ExitStatus) -> String {
    let why = match status.signal() {
        Some(_) => format!("the program ended ({status}). KOKKOSCOPE_SNAPSHOT_SECONDS saves a profile that outlives any signal"),
        None if !status.success() => format!("it was killed, or left by _exit. A launcher kills all ranks when one fails ({status}). \
            With KOKKOSCOPE_SNAPSHOT_SECONDS, its last snapshot remains"),
        None => "nothing runs after _exit, exec or a kill, and the workers of Python's multiprocessing leave by _exit. \
            Call Kokkos::finalize in each before it ends, or set KOKKOSCOPE_SNAPSHOT_SECONDS".into(),
    };
    let processes = if processes == 1 { "1 process".into() } else { format!("{processes} processes") };
    format!("kokkoscope: {processes} started Kokkos and left no final results: {why}.")
}

/// `unreported` is `None` if no Kokkos has loaded a tool.
fn write(launch: &Launch, status: ExitStatus, unreported: Option<usize>, screen: &mut Screen) -> Result<()> {
    let was_loaded = unreported.is_some();
    let folder = shell_path(&launch.folder);
    let size = launch.launcher.as_ref().and_then(|launcher| launcher.size);
    if was_loaded && launch.launcher.is_some() && size.is_none_or(|size| size > MOST_RANKS_MERGED_IN_JOB) {
        screen.line(Tone::Plain, &format!("When the job has ended: kokkoscope report {folder}"));
        return Ok(());
    }
    // After a failure the launcher must hear of it at once, to end the other ranks.
    let inputs = find_inputs(launch, size.filter(|_| status.success()))?;
    let (ours, longest) = (launch.runs(&inputs), launch.longest_run(&inputs));
    let report = match longest {
        Some(number) => Some(inputs.report(Selection::Number(number), &Scope::default())?),
        // The DualView checker alone has findings, but no profile.
        None if was_loaded => inputs.findings_since(launch.start_in_folder)?,
        None => None,
    };
    let Some(report) = report else {
        match unreported {
            Some(unreported) => list_files(launch, unreported, screen),
            None => explain_missing_kokkos(status, screen),
        }
        return Ok(());
    };
    let analysis = Analysis::new(&report);
    text::write_summary(&analysis, screen);
    screen.blank();
    if size.is_some_and(|size| report.profile.run.ranks.count() < u64::from(size)) {
        screen.warning("Other ranks may still be running. This command will include them:");
    }
    if ours.len() > 1 {
        let note = format!("The command made {} separate Kokkos runs. This is the longest.", ours.len());
        screen.warning(&note);
        for &number in ours.iter().filter(|&&number| Some(number) != longest).take(MOST_LISTED) {
            let other =
                text::one_line(&Analysis::new(&inputs.report(Selection::Number(number), &Scope::default())?));
            screen.fitted(Tone::Plain, 2, &format!("--run {number}: {other}"));
        }
    }
    let choice = longest.filter(|_| inputs.runs.len() > 1).map(|number| format!("--run {number} "));
    let run = choice.unwrap_or_default() + &folder;
    let timeline = match inputs.timelines(longest.map_or(Selection::Only, Selection::Number)).as_deref() {
        Ok([timeline]) => Some(format!("Timeline, for Perfetto: {}", timeline.display())),
        Ok(_) => Some(format!("Timeline: kokkoscope report --format trace {run} > trace.json")),
        Err(_) => None,
    };
    timeline.inspect(|line| screen.line(Tone::Plain, line));
    screen.line(Tone::Plain, &format!("More: kokkoscope report {run}"));
    let page = launch.folder.join(PAGE);
    write_page(&page, |out| html::write(&analysis, out))?;
    screen.line(Tone::Strong, &format!("Page: {}", page.display()));
    Ok(())
}

/// Waits for the files of `size` ranks, as long as more keep coming.
fn find_inputs(launch: &Launch, size: Option<u32>) -> Result<Inputs> {
    let (mut seen, mut seen_at) = (0, Instant::now());
    loop {
        let started = Instant::now();
        let inputs = launch.inputs()?;
        let ranks = launch.runs(&inputs).last().map(|number| inputs.runs[number - 1].run.ranks.count());
        let (Some(ranks), Some(size)) = (ranks, size) else { return Ok(inputs) };
        if ranks > seen {
            (seen, seen_at) = (ranks, Instant::now());
        }
        if ranks >= u64::from(size) || seen_at.elapsed() > PATIENCE {
            return Ok(inputs);
        }
        std::thread::sleep(started.elapsed().max(Duration::from_millis(50)));
    }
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

fn explain_missing_kokkos(status: ExitStatus, screen: &mut Screen) {
    screen.warning("kokkoscope: no Kokkos runtime loaded the tool. Likely causes:");
    if !status.success() {
        screen.item(&format!("The program ended before Kokkos::initialize ({status})."));
    }
    screen.item("The program does not use Kokkos, or was not told to (LAMMPS needs -k on -sf kk).");
    screen.item(
        "Kokkos was built with Kokkos_ENABLE_LIBDL=OFF, or the program is linked statically: \
                 link a tool in, as docs/linking.md shows.",
    );
    screen.item(
        "A launcher, container or script dropped the environment. Put `kokkoscope run` inside it, \
         just before the program.",
    );
    screen.item("The tool could not be opened, and Kokkos printed why above.");
}

fn list_files(launch: &Launch, unreported: usize, screen: &mut Screen) {
    if unreported == 0 {
        screen.paragraph(Tone::Plain, 0, "kokkoscope: the tools have run. For a summary, add --tool stack.");
    }
    let names = fs::read_dir(&launch.folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = names.filter(|path| !path.to_string_lossy().ends_with(".tmp")).collect();
    files.sort();
    for path in files.iter().take(MOST_LISTED) {
        screen.line(Tone::Plain, &format!("  {}", path.display()));
    }
    screen.more(files.len(), MOST_LISTED);
}
