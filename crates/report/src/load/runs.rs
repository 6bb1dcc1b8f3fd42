//! Tells which files are the ranks of one run.

use super::classic::Imported;
use super::damaged::Damaged;
use super::files::{self, File, progress_bar, read_profile};
use crate::{Result, units};
use hashbrown::{HashMap, HashSet};
use kokkoscope_profile::{Profile, RankSet, Run, Source};
use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

/// Without a job name, a rank that starts this long after all others have ended is another run's. The slack
/// allows for clocks that differ between nodes.
const SLACK_NS: u64 = 10_000_000_000;

/// The files of one run.
#[derive(Debug, Default)]
pub struct RunFiles {
    /// The ranks and the time span of all files, and the names of the first.
    pub run: Run,
    /// The profile files. A run of a checker alone has none.
    pub(super) files: Vec<File>,
    pub(super) findings: Vec<File>,
    /// A process may yet add to its findings.
    pub has_partial_findings: bool,
    /// The process ids that `files` name.
    processes: HashSet<u32>,
    pub(super) source: Source,
    /// The run of a file that cannot be read again by itself.
    pub(super) imported: Option<Box<Imported>>,
    /// The ranks that a merged profile holds, and when it ended.
    merged: Option<(RankSet, u64)>,
}

/// What the ranks of one run have in common. One job may run several programs.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Family {
    Job(String),
    Program(String),
}

/// What is kept of each file until all are sorted.
struct Entry {
    file: File,
    family: usize,
    ranks: RankSet,
    size: Option<u32>,
    pid: u32,
    start_ns: u64,
    end_ns: u64,
}

/// Sorts profile files into runs, the oldest first.
pub(super) fn sort_into_runs(files: Vec<File>, damaged: &mut Damaged) -> Vec<RunFiles> {
    match files.as_slice() {
        // A pipe can be read only once.
        [file] if !file.path().is_file() => vec![RunFiles { files, ..RunFiles::default() }],
        _ => group(files, header, damaged),
    }
}

/// Sorts files of one kind into runs, by the processes that `header` says they are of.
pub(super) fn group(
    files: Vec<File>,
    header: impl Fn(&File) -> Result<Run>,
    damaged: &mut Damaged,
) -> Vec<RunFiles> {
    let mut families = HashMap::new();
    let mut entries = Vec::with_capacity(files.len());
    let bar = progress_bar("Scanning", files.len());
    for file in files {
        bar.inc(1);
        let Some(run) = damaged.note(header(&file)) else { continue };
        let (family, new) = (run.job.map_or(Family::Program(run.program), Family::Job), families.len());
        let family = *families.entry(family).or_insert(new);
        let Run { ranks, size, pid, start_unix_ns: start_ns, end_unix_ns: end_ns, .. } = run;
        entries.push(Entry { file, family, ranks, size, pid, start_ns, end_ns });
    }
    // A merged profile comes before the ranks that it holds.
    entries.sort_unstable_by_key(|it| (it.start_ns, Reverse(it.ranks.count()), it.ranks.first(), it.pid));
    entries
        .dedup_by(|a, b| (a.family, &a.ranks, a.pid, a.start_ns) == (b.family, &b.ranks, b.pid, b.start_ns));

    let mut runs: Vec<RunFiles> = Vec::new();
    // By family, the runs that can still take ranks.
    let mut open = vec![Vec::<usize>::new(); families.len()];
    for entry in entries {
        let open = &mut open[entry.family];
        if open.iter().any(|&index| runs[index].holds(&entry)) {
            continue;
        }
        match open.iter().rev().find(|&&index| runs[index].takes(&entry)) {
            Some(&index) => runs[index].add(entry),
            None => {
                const MOST_AT_ONCE: usize = 16;
                let Some(run) = damaged.note(header(&entry.file)) else { continue };
                open.drain(..open.len().saturating_sub(MOST_AT_ONCE));
                open.push(runs.len());
                let mut run = RunFiles { run, ..RunFiles::default() };
                run.add(entry);
                runs.push(run);
            }
        }
    }
    runs
}

/// Reads only the `run` record, which our writers put at the start of the file.
fn peek(file: &File) -> Option<Run> {
    let head = files::head(&file.path())?;
    serde_json::Deserializer::from_str(head.split_once("\"run\":")?.1).into_iter().next()?.ok()
}

/// A file that does not end as ours do is read whole, so that one that was cut off makes no run.
fn header(file: &File) -> Result<Run> {
    match peek(file).filter(|_| files::ends_with(&file.path(), *b"}\n")) {
        Some(run) => Ok(run),
        None => Ok(read_profile(&file.path())?.run),
    }
}

impl RunFiles {
    /// Makes one run of files that name no run.
    pub(super) fn of_ranks(files: Vec<File>, source: Source) -> Self {
        Self { files, source, ..Self::default() }
    }

    /// Makes one run of files of findings that name no run.
    pub(super) fn of_findings(findings: Vec<File>) -> Self {
        Self { findings, ..Self::default() }
    }

    pub(super) fn of_imported(file: File, mut imported: Imported) -> Self {
        let Profile { run, source, .. } = &mut imported.profile;
        if !source.is_recorder() {
            run.program = file.file_name();
        }
        Self {
            run: run.clone(),
            processes: [run.pid].into(),
            source: *source,
            files: vec![file],
            imported: Some(imported.into()),
            ..Self::default()
        }
    }

    pub(super) fn is_merged(&self) -> bool {
        self.merged.is_some()
    }

    /// Whether the run's files do not say which processes wrote them.
    pub(super) fn is_anonymous(&self) -> bool {
        self.run.start_unix_ns == 0
    }

    /// A run of a checker alone has no profiles.
    pub fn has_profiles(&self) -> bool {
        !self.files.is_empty()
    }

    pub(super) fn has_profile_of(&self, process: &Run) -> bool {
        self.processes.contains(&process.pid)
    }

    /// Whether the process could be a rank whose profile is missing, or has gone into a merged one.
    pub(super) fn could_have_rank(&self, process: &Run) -> bool {
        match &self.merged {
            Some((ranks, _)) if ranks.overlaps(&process.ranks) => true,
            _ => {
                process.size.is_none_or(|size| self.run.size == Some(size))
                    && !self.run.ranks.overlaps(&process.ranks)
            }
        }
    }

    /// Whether a merged profile has counted this process already.
    fn holds(&self, entry: &Entry) -> bool {
        self.merged.as_ref().is_some_and(|(ranks, end_ns)| {
            let mut both = ranks.clone();
            both.add(&entry.ranks);
            both == *ranks && entry.start_ns <= *end_ns
        })
    }

    fn takes(&self, entry: &Entry) -> bool {
        let run = &self.run;
        let is_in_time = run.job.is_some() || entry.start_ns <= run.end_unix_ns.saturating_add(SLACK_NS);
        // A rank that ends before it has asked MPI may not know the size.
        let one_knows_none = run.size.is_none() != entry.size.is_none() && entry.start_ns <= run.end_unix_ns;
        is_in_time && (run.size == entry.size || one_knows_none) && !run.ranks.overlaps(&entry.ranks)
    }

    fn add(&mut self, entry: Entry) {
        self.run.ranks.add(&entry.ranks);
        self.run.size = self.run.size.or(entry.size);
        self.run.end_unix_ns = self.run.end_unix_ns.max(entry.end_ns);
        if entry.ranks.count() > 1 {
            let (ranks, end_ns) = self.merged.get_or_insert_default();
            ranks.add(&entry.ranks);
            *end_ns = entry.end_ns.max(*end_ns);
        }
        self.processes.insert(entry.pid);
        self.files.push(entry.file);
    }

    /// Gives what a reader must know of how the files were read.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let of_ranks = match (self.source, self.files.len()) {
            (Source::Timer, 1) => Some("If it was made of several ranks, its figures are their sums.".into()),
            (Source::Timer | Source::MemoryEvents, files @ 2..) => {
                Some(format!("The {files} files count as the ranks of one run, in the order of their names."))
            }
            _ => None,
        };
        self.imported.iter().flat_map(|it| it.notes.clone()).chain(of_ranks)
    }

    pub(crate) fn paths(&self) -> impl ExactSizeIterator<Item = PathBuf> {
        self.files.iter().map(File::path)
    }

    pub fn duration_ns(&self) -> u64 {
        self.run.end_unix_ns.saturating_sub(self.run.start_unix_ns)
    }
}

impl fmt::Display for RunFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = if self.has_profiles() { &self.files } else { &self.findings };
        let first = files.first().map(File::path).unwrap_or_default();
        if let Some(Imported { profile, line: Some(line), .. }) = self.imported.as_deref() {
            let what = if self.source.is_stack() { "the stack's report" } else { "the timer's table" };
            write!(f, "{what} in line {line}, {}", units::time(profile.wall.total_ns as f64))?;
        } else if !self.source.is_recorder() {
            let what = match self.source {
                Source::TimerDat => ".dat file",
                Source::MemoryEvents => ".mem_events file",
                Source::Timer => "timer JSON file",
                _ => "stack JSON file",
            };
            write!(f, "{}", units::counted(self.files.len() as f64, what))?;
        } else if !self.has_profiles() && self.is_anonymous() {
            write!(f, "{} of findings", units::counted(files.len() as f64, "file"))?;
        } else {
            let ranks = units::counted(self.run.ranks.count() as f64, "rank");
            write!(f, "{}, {ranks}, {}", self.run.program, units::time(self.duration_ns() as f64))?;
        }
        write!(f, " ({}{})", first.display(), if files.len() > 1 { ", ..." } else { "" })
    }
}
