//! The old or the new runs.

use crate::Analysis;

#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// `old` or `new`.
    pub name: &'static str,
    pub runs: &'a [Analysis<'a>],
    /// The run that gives the lines and the counts per step.
    pub typical: &'a Analysis<'a>,
}

pub fn steps(run: &Analysis<'_>) -> Option<u64> {
    run.steady_loop().map(|steady| steady.steps)
}

impl<'a> Side<'a> {
    /// There must be a run.
    pub fn new(name: &'static str, runs: &'a [Analysis<'a>]) -> Self {
        let mut sorted: Vec<_> = runs.iter().collect();
        sorted.sort_by_key(|run| (steps(run), run.host.wall as u64));
        Self { name, runs, typical: sorted[runs.len() / 2] }
    }
}
