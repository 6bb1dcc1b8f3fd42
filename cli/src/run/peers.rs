//! What rank 0 knows of the other ranks, in `mpirun kokkoscope run`.
//!
//! Any rank may do without Kokkos, so waiting for the profile of each would hold up the job.
//! Rank 0 waits only for a rank whose mark shows that a profile can still come.

use super::launch::Launch;
use super::loaded_mark::LoadedMark;
use super::signals;
use kokkoscope_common::Launcher;
use kokkoscope_profile::RankSet;
use kokkoscope_report::{Inputs, Result};
use std::fs;
use std::time::{Duration, Instant};

/// Rank 0 does not hold up a larger job to merge its files.
const MOST_RANKS: u32 = 2048;
/// How long rank 0 waits while no rank ends and no profile comes.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A launcher starts all ranks within about this time.
const START_UP: Duration = Duration::from_secs(1);

/// The number of ranks, if rank 0 is to merge their files while the job runs.
pub fn merged_size(launcher: &Launcher) -> Option<u32> {
    launcher.size.filter(|&size| size <= MOST_RANKS)
}

/// The marks of the ranks from 1 on. Without a launcher there are none.
pub struct Peers(Vec<Option<LoadedMark>>);

/// `lacks_profile` is true if other ranks have written a profile, and this one has not.
fn is_awaited(mark: Option<&LoadedMark>, is_starting: bool, lacks_profile: bool) -> bool {
    match mark {
        Some(LoadedMark { is_running: Some(is_running), .. }) => *is_running,
        // A network file system can show a profile later than the mark that follows it.
        Some(mark) if mark.has_loaded => mark.unreported > 0 || lacks_profile,
        _ => is_starting,
    }
}

impl Peers {
    fn read(launch: &Launch) -> Self {
        let size = launch.launcher.as_ref().and_then(merged_size).unwrap_or(1);
        Self((1..size).map(|rank| LoadedMark::read(&launch.marks.of_rank(rank))).collect())
    }

    fn ranks(&self) -> impl Iterator<Item = (u32, Option<&LoadedMark>)> {
        (1..).zip(self.0.iter().map(Option::as_ref))
    }

    /// Finds the files of the launch, and removes the marks. If `may_wait`, it first waits until no more can come.
    pub fn gather(launch: &Launch, may_wait: bool) -> (Self, Result<Inputs>) {
        let (mut progress, mut progress_at) = (None, Instant::now());
        loop {
            let started = Instant::now();
            // The marks are read first, so that the files of a rank that has ended are all found.
            let (peers, inputs) = (Self::read(launch), launch.inputs());
            let last_run =
                inputs.iter().find_map(|inputs| Some(&inputs.runs[launch.runs(inputs).last()? - 1]));
            let found = last_run.map(|files| files.run.ranks.clone()).unwrap_or_default();
            let awaited = peers.ranks().filter(|&(rank, mark)| {
                let lacks_profile = !found.is_empty() && !found.overlaps(&RankSet::one(rank));
                is_awaited(mark, launch.age() < START_UP, lacks_profile)
            });
            let awaited = awaited.count();
            if progress != Some((awaited, found.count())) {
                (progress, progress_at) = (Some((awaited, found.count())), Instant::now());
            }
            // The sanitizer's file is there from the start, and is partial until its process ends.
            let may_grow = last_run.is_some_and(|files| files.has_partial_findings);
            let is_complete = awaited == 0 || found.count() > peers.0.len() as u64 && !may_grow;
            if is_complete
                || !may_wait
                || progress_at.elapsed() > TIMEOUT
                || signals::is_interrupted_within(started.elapsed().max(Duration::from_millis(50)))
            {
                peers.remove_marks(launch, is_complete);
                return (peers, inputs);
            }
        }
    }

    /// A rank that has gone on to the next `run` of a script keeps the mark that it has written for that.
    fn remove_marks(&self, launch: &Launch, is_complete: bool) {
        for (rank, mark) in self.ranks() {
            let is_of_next_run = mark.is_some_and(|mark| mark.is_running == Some(true) && !mark.has_loaded);
            if !(is_complete && is_of_next_run) {
                let _ = fs::remove_file(launch.marks.of_rank(rank));
            }
        }
    }

    pub fn have_loaded(&self) -> bool {
        self.0.iter().flatten().any(|mark| mark.has_loaded)
    }

    /// Whether all other ranks are known to have ended.
    pub fn have_ended(&self) -> bool {
        self.ranks().all(|(_, mark)| mark.is_some_and(|mark| mark.is_running == Some(false)))
    }

    /// Counts the processes that started Kokkos and have ended without a report.
    pub fn unreported(&self) -> usize {
        self.0
            .iter()
            .flatten()
            .filter(|mark| mark.is_running == Some(false))
            .map(|mark| mark.unreported)
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_on_another_machine_is_awaited_from_the_start_of_its_tool_to_its_profile() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let awaited = |lines: &str, is_starting, lacks_profile| {
            fs::write(&file, format!("@1 elsewhere pid:[1]\n{lines}")).unwrap();
            is_awaited(LoadedMark::read(file.path()).as_ref(), is_starting, lacks_profile)
        };
        assert!(awaited("", true, true) && !awaited("", false, true));
        assert!(awaited("=1\n+1\n+1\n-1\n", false, false));
        assert!(awaited("+1\n-1\n", false, true) && !awaited("+1\n-1\n", true, false));
    }
}
