//! Why a launch has left no profile, and what to do about it.

use super::folder::cannot_write;
use crate::variables::{OLDER_TOOLS, TOOLS};
use kokkoscope_report::Result;
use kokkoscope_report::terminal::{Screen, Tone};
use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

const MOST_FILES_LISTED: usize = 6;

pub fn explain_lost_results(processes: usize, status: ExitStatus, is_failed_by_sanitizer: bool) -> String {
    let why = match status.signal() {
        Some(_) => format!(
            "the program ended ({status}). KOKKOSCOPE_SNAPSHOT_SECONDS saves a profile that outlives any signal"
        ),
        None if is_failed_by_sanitizer => format!(
            "the run ended at an error that the sanitizer found ({status}). The findings up to then are saved"
        ),
        None if !status.success() => format!(
            "it was killed. A launcher kills all ranks when one fails ({status}). \
            With KOKKOSCOPE_SNAPSHOT_SECONDS, its last snapshot remains"
        ),
        None => "nothing runs after exec or a kill, or after _exit in a signal handler. \
            Call Kokkos::finalize in each before it ends, or set KOKKOSCOPE_SNAPSHOT_SECONDS"
            .into(),
    };
    let processes = if processes == 1 { "1 process".into() } else { format!("{processes} processes") };
    format!("kokkoscope: {processes} started Kokkos and left no final results: {why}.")
}

/// Fails if the folder takes no file. The lack of a mark or a profile then says nothing about the program.
pub fn check_for_room(folder: &Path) -> Result<()> {
    let write = || {
        fs::create_dir_all(folder)?;
        let mut probe = tempfile::Builder::new().suffix(".tmp").tempfile_in(folder)?;
        probe.as_file_mut().write_all(b"\n")?;
        probe.as_file().sync_data()
    };
    write().map_err(|error| cannot_write(folder, &error))
}

/// Lists the usual reasons why no Kokkos has loaded the tool.
pub fn list_causes(status: ExitStatus, screen: &mut Screen) {
    if !status.success() {
        screen.item(&format!("The program ended before Kokkos::initialize ({status})."));
    }
    screen.item("The program does not use Kokkos, or was not told to (LAMMPS needs -k on -sf kk).");
    screen
        .item(&format!("A script sets {TOOLS} itself. Leave that out, and give its tool with --tool PATH."));
    screen.item("A script or Python starts a Kokkos older than 3.7, which reads another variable. Use:");
    screen.line(Tone::Plain, &format!("      kokkoscope run -- sh -c '{OLDER_TOOLS}=${TOOLS} COMMAND'"));
    screen.item(
        "Kokkos was built with Kokkos_ENABLE_LIBDL=OFF, or the program is linked statically: \
                 link a tool in, as docs/install.md shows.",
    );
    screen.item(
        "A launcher, container or script dropped the environment. Put `kokkoscope run` inside it, \
         just before the program.",
    );
    screen.item("The tool could not be opened, and Kokkos printed why above.");
}

/// Lists the files that tools other than the stack and the timer have written.
pub fn list_files(folder: &Path, screen: &mut Screen) {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = names.filter(|path| !path.to_string_lossy().ends_with(".tmp")).collect();
    files.sort();
    for path in files.iter().take(MOST_FILES_LISTED) {
        screen.line(Tone::Plain, &format!("  {}", path.display()));
    }
    screen.more(files.len(), MOST_FILES_LISTED);
}
