//! Merges files one at a time, so that memory follows the distinct frames and not the ranks.

use super::damaged::Damaged;
use super::files::{self, File, progress_bar, read_profile};
use super::scope::Scope;
use super::{RunFiles, classic};
use crate::{Error, Result};
use kokkoscope_common::lock;
use kokkoscope_common::text::partial_line;
use kokkoscope_profile::formats::{dat, file, sheet::Sheet};
use kokkoscope_profile::{Profile, Source};
use std::path::Path;
use std::sync::Mutex;

const FILES_PER_THREAD: usize = 64;
const MOST_THREADS: usize = 8;

/// A file of the C++ tools names no rank, so it gets its position among the files.
fn read(path: &Path, source: Source, position: usize) -> Result<Profile> {
    let read = match source {
        Source::TimerDat => dat::read,
        Source::Timer => classic::read_timer_json,
        Source::MemoryEvents => classic::read_memory_events,
        _ => return read_profile(path),
    };
    let mut profile = files::read_as(path, read)?;
    profile.run.program = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(as_rank(profile, position))
}

/// Gives a profile its position as its rank, unless it has named its rank itself.
fn as_rank(mut profile: Profile, position: usize) -> Profile {
    if profile.run.size.is_none() {
        profile.set_rank(position as u32);
    }
    profile
}

/// Reads a profile file, or a `.dat` file of any other name. The text has a line for each thing that the sheet
/// lacks.
pub fn read_timer_file(path: &Path) -> Result<(Sheet, String)> {
    if !path.to_string_lossy().ends_with(file::ENDING) {
        return Ok((files::read_as(path, dat::read_sheet)?, String::new()));
    }
    let profile = read_profile(path)?;
    let partial = profile.partial.as_ref().map(|it| partial_line(&it.cause, &it.open));
    let held_back = profile.held_back_by.sentence().map(|sentence| format!("KokkosP: {sentence}\n"));
    Ok((Sheet::of(&profile), partial.into_iter().chain(held_back).collect()))
}

/// Returns `None` if no file is in the scope.
pub(super) fn merge_runs(runs: &[RunFiles], scope: &Scope, damaged: &mut Damaged) -> Result<Option<Profile>> {
    let damaged = Mutex::new(damaged);
    join(runs.iter().enumerate().map(|(number, run)| {
        merge(&run.files, |path, position| {
            let profile = match run.imported.as_deref().map(|it| it.profile.clone()) {
                Some(profile) if run.source.is_recorder() => profile,
                Some(profile) => as_rank(profile, number),
                None => {
                    let outcome = read(path, run.source, position);
                    let Some(profile) = lock(&damaged).note(outcome) else { return Ok(None) };
                    profile
                }
            };
            scope.take(profile).map_err(|why| Error::about(path, why))
        })
    }))
}

fn merge(
    files: &[File],
    read: impl Fn(&Path, usize) -> Result<Option<Profile>> + Sync,
) -> Result<Option<Profile>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let share = files.len().div_ceil(threads).max(FILES_PER_THREAD);
    let bar = progress_bar("Merging", files.len());
    let merge_share = |first: usize| {
        let ours = files.iter().enumerate().skip(first).take(share);
        join(ours.map(|(position, file)| read(&file.path(), position).inspect(|_| bar.inc(1))))
    };
    if files.len() <= share {
        return merge_share(0);
    }
    std::thread::scope(|scope| {
        let firsts = (0..files.len()).step_by(share);
        let threads: Vec<_> = firsts.map(|first| scope.spawn(move || merge_share(first))).collect();
        join(threads.into_iter().map(|thread| thread.join().expect("merging does not panic")))
    })
}

/// Merges the profiles. A single profile stays as it is.
fn join(profiles: impl Iterator<Item = Result<Option<Profile>>>) -> Result<Option<Profile>> {
    let mut profiles = profiles.filter_map(Result::transpose).peekable();
    let first = profiles.next().transpose()?;
    if profiles.peek().is_none() {
        return Ok(first);
    }
    first.map(Ok).into_iter().chain(profiles).collect::<Result<_>>().map(Some)
}
