//! Merges files one at a time, so that memory follows the distinct frames and not the ranks.

use super::RunFiles;
use super::files::{self, File, progress_bar, read_profile};
use super::part::{self, Part, Scope};
use crate::{Error, Result};
use kokkoscope_profile::formats::{dat, file, sheet::Sheet};
use kokkoscope_profile::{Partial, Profile, RankSet};
use std::path::Path;

const FILES_PER_THREAD: usize = 64;
const MOST_THREADS: usize = 8;

/// A `.dat` file names no rank, so it gets its position among the files.
fn read_dat(path: &Path, position: usize) -> Result<Profile> {
    let mut profile = dat::read(&files::read(path)?).map_err(|error| Error::about(path, error))?;
    profile.run.ranks = RankSet::one(position as u32);
    profile.run.program = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(profile)
}

/// A `.dat` file, whatever its name. A profile file may stand in for one, and may be partial.
pub fn read_timer_file(path: &Path) -> Result<(Sheet, Option<Partial>)> {
    if path.to_string_lossy().ends_with(file::ENDING) {
        return read_profile(path).map(|profile| (Sheet::of(&profile), profile.partial));
    }
    Ok((dat::read_sheet(&files::read(path)?).map_err(|error| Error::about(path, error))?, None))
}

/// `None` if no file is in the scope.
pub(super) fn merge_runs(runs: &[RunFiles], scope: &Scope) -> Result<Option<Part>> {
    part::merge(runs.iter().map(|run| {
        merge(&run.files, |path, position| {
            let profile = if run.is_dat { read_dat(path, position) } else { read_profile(path) }?;
            scope.take(profile).map_err(|why| Error::about(path, why))
        })
    }))
}

fn merge(files: &[File], read: impl Fn(&Path, usize) -> Result<Option<Part>> + Sync) -> Result<Option<Part>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let share = files.len().div_ceil(threads).max(FILES_PER_THREAD);
    let bar = progress_bar("Merging", files.len());
    let merge_share = |first: usize| {
        let ours = files.iter().enumerate().skip(first).take(share);
        part::merge(ours.map(|(position, file)| read(&file.path(), position).inspect(|_| bar.inc(1))))
    };
    if files.len() <= share {
        return merge_share(0);
    }
    std::thread::scope(|scope| {
        let firsts = (0..files.len()).step_by(share);
        let threads: Vec<_> = firsts.map(|first| scope.spawn(move || merge_share(first))).collect();
        part::merge(threads.into_iter().map(|thread| thread.join().expect("merging does not panic")))
    })
}
