//! Merges files one at a time, so that memory follows the distinct frames and not the ranks.

use super::RunFiles;
use super::files::{self, File, progress_bar, read_profile};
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

pub(super) fn merge_runs(runs: &[RunFiles]) -> Result<Profile> {
    let merge_run = |run: &RunFiles| match run.is_dat {
        true => merge(&run.files, read_dat),
        false => merge(&run.files, |path, _| read_profile(path)),
    };
    match runs {
        [run] => merge_run(run),
        _ => runs.iter().map(merge_run).collect(),
    }
}

fn merge(files: &[File], read: impl Fn(&Path, usize) -> Result<Profile> + Sync) -> Result<Profile> {
    if let [file] = files {
        return read(&file.path(), 0);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let share = files.len().div_ceil(threads).max(FILES_PER_THREAD);
    let bar = progress_bar("Merging", files.len());
    let merge_share = |first: usize| -> Result<Profile> {
        let ours = files.iter().enumerate().skip(first).take(share);
        ours.map(|(position, file)| read(&file.path(), position).inspect(|_| bar.inc(1))).collect()
    };
    if files.len() <= share {
        return merge_share(0);
    }
    std::thread::scope(|scope| {
        let firsts = (0..files.len()).step_by(share);
        let threads: Vec<_> = firsts.map(|first| scope.spawn(move || merge_share(first))).collect();
        threads.into_iter().map(|thread| thread.join().expect("merging does not panic")).collect()
    })
}
