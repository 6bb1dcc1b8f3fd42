//! Finds the runs that repeat one command. The job name in a profile says so, and that outlasts a copy of the
//! file.

use super::RunFiles;
use hashbrown::HashMap;
use kokkoscope_profile::Run;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    /// All repeats share this name, and so do both commands of a comparison.
    pub series: String,
    /// Turns count from 1.
    pub turn: u32,
    /// The number of turns is `None` if the series was to stop once its result was clear.
    pub turns: Option<u32>,
}

impl fmt::Display for Repeat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let turns = self.turns.map_or("some".into(), |turns| turns.to_string());
        write!(f, "{}-repeat-{}-of-{turns}", self.series, self.turn)
    }
}

impl Repeat {
    pub fn of(run: &Run) -> Option<Self> {
        let (series, rest) = run.job.as_ref()?.split('/').next()?.rsplit_once("-repeat-")?;
        let (turn, turns) = rest.split_once("-of-")?;
        Some(Self { series: series.into(), turn: turn.parse().ok()?, turns: turns.parse().ok() })
    }
}

/// Lists the positions of the runs of each series, in the order of their first start. Any other run is a series
/// of one. Where a command made several Kokkos runs, its longest stands for it.
pub(super) fn series(runs: &[RunFiles]) -> Vec<Vec<usize>> {
    let (mut all, mut by_name) = (Vec::<BTreeMap<u32, usize>>::new(), HashMap::new());
    for (position, files) in runs.iter().enumerate() {
        let (at, turn) = match Repeat::of(&files.run) {
            Some(repeat) => (*by_name.entry(repeat.series).or_insert(all.len()), repeat.turn),
            None => (all.len(), 1),
        };
        all.resize_with(all.len().max(at + 1), BTreeMap::new);
        let longest = all[at].entry(turn).or_insert(position);
        if files.duration_ns() > runs[*longest].duration_ns() {
            *longest = position;
        }
    }
    all.into_iter().map(|turns| turns.into_values().collect()).collect()
}

/// Returns the position of the run of median length.
pub(super) fn typical(runs: &[RunFiles], series: &[usize]) -> usize {
    let mut series = series.to_vec();
    series.sort_by_cached_key(|&position| runs[position].duration_ns());
    series[(series.len() - 1) / 2]
}
