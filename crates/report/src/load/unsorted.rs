//! Sorts files by what is in them, where their names do not tell.

use super::RunFiles;
use super::classic::{self, Imported};
use super::damaged::Damaged;
use super::files::{self, File};
use kokkoscope_profile::Source;
use kokkoscope_profile::formats::{ReadError, file};
use std::collections::BTreeMap;

/// The order in which the files of a folder are preferred: the richest kind first.
const BY_RICHNESS: [Source; 3] = [Source::StackJson, Source::Timer, Source::MemoryEvents];

#[derive(Default)]
pub(super) struct Sorted {
    pub profiles: Vec<File>,
    pub runs: Vec<RunFiles>,
    /// The number of files of the C++ tools that are left out because their folder has a richer kind.
    pub unread: usize,
}

/// Takes all named files. Of the files in a folder, it takes only the richest kind.
pub(super) fn sort(files: impl Iterator<Item = File>, damaged: &mut Damaged) -> Sorted {
    let (mut sorted, mut by_source) = (Sorted::default(), BTreeMap::<_, Vec<File>>::new());
    for file in files {
        let head = files::head(&file.path());
        let is_events = file.path().extension().is_some_and(|it| it == "mem_events") && head.is_some();
        match head.as_deref().and_then(classic::recognize).or(is_events.then_some(Source::MemoryEvents)) {
            Some(Source::Recorder) | None if !file.is_named() => {}
            Some(Source::Recorder) => sorted.profiles.push(file),
            Some(source) => by_source.entry(source).or_default().push(file),
            None => sorted.runs.extend(read_whole(&file, damaged)),
        }
    }
    let is_in_folder =
        |source: &Source| by_source.get(source).is_some_and(|all| !all.iter().all(File::is_named));
    let richest = BY_RICHNESS.into_iter().find(is_in_folder);
    for (source, mut files) in by_source {
        sorted.unread += files.extract_if(.., |file| !file.is_named() && Some(source) != richest).count();
        if source == Source::StackJson {
            sorted.runs.extend(files.iter().flat_map(|file| read_whole(file, damaged)));
        } else if !files.is_empty() {
            sorted.runs.push(RunFiles::of_ranks(files, source));
        }
    }
    sorted
}

/// Reads a file at once. A log needs that because it may hold several runs, and a pipe because it can be read
/// only once.
fn read_whole(file: &File, damaged: &mut Damaged) -> Vec<RunFiles> {
    let runs = damaged.note(files::read_as(&file.path(), runs_in)).unwrap_or_default();
    runs.into_iter().map(|run| RunFiles::of_imported(file.clone(), run)).collect()
}

fn runs_in(bytes: &[u8]) -> Result<Vec<Imported>, ReadError> {
    let one = |profile| vec![Imported { profile, line: None, notes: Vec::new() }];
    match classic::recognize(&classic::text(&bytes[..bytes.len().min(files::HEAD_BYTES)])) {
        Some(Source::StackJson) => classic::read_stack_json(bytes).map(|run| vec![run]),
        Some(Source::Timer) => classic::read_timer_json(bytes).map(one),
        Some(Source::MemoryEvents) => classic::read_memory_events(bytes).map(one),
        Some(_) => file::read(bytes).map(one),
        None => match (classic::text(bytes).trim().is_empty(), classic::reports_in(&classic::text(bytes))?) {
            (true, _) => Err("is empty".into()),
            (_, runs) if runs.is_empty() => {
                Err("is not a Kokkoscope profile, and holds no report of the stack or table of the timer"
                    .into())
            }
            (_, runs) => Ok(runs),
        },
    }
}
