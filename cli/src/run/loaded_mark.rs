//! The loaded mark: the file in which the tools of one rank note their start and their report.
//!
//! A tool adds the line `+PID` when it starts and `-PID` when it has reported, and a loader of other
//! tools adds `=PID`. A rank that replaces `run` with the program first writes `@PID MACHINE`, so
//! that rank 0 can see whether the program still runs.

use kokkoscope_common::process;
use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

#[derive(Default)]
pub struct LoadedMark {
    pub has_loaded: bool,
    /// How many processes have started a tool that has not reported.
    pub unreported: usize,
    /// Whether the rank's program still runs, if it is on this machine.
    pub is_running: Option<bool>,
}

/// Names the host and its namespace of process ids, since a container has ids of its own.
fn this_machine() -> String {
    format!("{} {}", process::host_name(), fs::read_link("/proc/self/ns/pid").unwrap_or_default().display())
}

fn is_running(process: &str) -> bool {
    // A launcher may leave a rank that has ended as a zombie.
    let status = fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    String::from_utf8_lossy(&status)
        .rsplit_once(") ")
        .is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}

impl LoadedMark {
    /// Starts the mark of the rank that this process is.
    pub fn announce(path: &Path) -> io::Result<()> {
        fs::write(path, format!("@{} {}\n", std::process::id(), this_machine()))
    }

    pub fn read(path: &Path) -> Option<Self> {
        let text = fs::read_to_string(path).ok()?;
        let (mut mark, mut tools) = (Self::default(), HashMap::<&str, i32>::new());
        for (sign, rest) in text.lines().filter_map(|line| line.split_at_checked(1)) {
            mark.has_loaded |= sign != "@";
            match (sign, rest.split_once(' ')) {
                ("@", Some((id, machine))) if machine == this_machine() => {
                    mark.is_running = Some(is_running(id))
                }
                ("+", _) => *tools.entry(rest).or_default() += 1,
                ("-", _) => *tools.entry(rest).or_default() -= 1,
                _ => {}
            }
        }
        mark.unreported = tools.values().filter(|&&running| running > 0).count();
        Some(mark)
    }
}
