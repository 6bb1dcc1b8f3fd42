//! Reads the findings of the sanitizer and the DualView checker, and joins those of a run's ranks.

use super::files::{self, File};
use super::runs::RunFiles;
use crate::Result;
use hashbrown::HashSet;
use kokkoscope_findings::{Format, Joined};

/// The findings of a run, by the format of their files.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub sanitizer: Option<Joined>,
    pub dualview: Option<Joined>,
}

impl Findings {
    /// Adds the findings of another program.
    pub fn and(self, other: Self) -> Self {
        let both = |own: Option<Joined>, other| own.into_iter().chain(other).reduce(Joined::and);
        Self {
            sanitizer: both(self.sanitizer, other.sanitizer),
            dualview: both(self.dualview, other.dualview),
        }
    }

    /// Gives the lists to show. If the sanitizer has written both formats, only the DualView checker's is
    /// shown, since it has all findings and the advice.
    pub fn shown(&self) -> impl Iterator<Item = &Joined> {
        let is_repeated = |it: &Joined| {
            it.kernels > 0 && self.dualview.as_ref().is_some_and(|other| other.kernels == it.kernels)
        };
        self.sanitizer.iter().filter(move |it| !is_repeated(it)).chain(&self.dualview)
    }
}

pub(super) fn content(file: &File) -> Result<kokkoscope_findings::File> {
    files::read_as(&file.path(), kokkoscope_findings::File::read)
}

pub(super) fn read(runs: &[RunFiles], only_rank: Option<u32>) -> Result<Findings> {
    let (mut all, mut seen) = (Findings::default(), HashSet::new());
    let is_of_other_rank = |file: &kokkoscope_findings::File| only_rank.is_some_and(|rank| rank != file.rank);
    for run in runs {
        let mut files = Vec::from_iter(run.findings.iter().filter(|file| seen.insert(file.path())));
        files.sort_by_cached_key(|file| file.path());
        let joined = |format| {
            let contents =
                files.iter().copied().filter(|file| file.findings_format() == Some(format)).map(content);
            Joined::of_ranks(contents.filter(|file| !file.as_ref().is_ok_and(is_of_other_rank)))
        };
        all =
            all.and(Findings { sanitizer: joined(Format::Sanitizer)?, dualview: joined(Format::DualView)? });
    }
    Ok(all)
}
