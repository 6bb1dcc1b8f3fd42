//! The old or the new executions, and which Kokkos run of one corresponds to which of another.

use super::execution::Execution;
use crate::analysis::Analysis;
use hashbrown::HashSet;

/// One execution of a command.
#[derive(Clone)]
pub struct Turn<'a> {
    /// The main run is first. If all turns have equally many, each position is one program.
    pub runs: Vec<&'a Analysis<'a>>,
    pub command_ns: Option<f64>,
}

pub struct Side<'a> {
    /// The name is `old` or `new`.
    pub name: &'static str,
    pub turns: Vec<Turn<'a>>,
    /// The median turn, which gives the locations and the counts.
    pub typical: Turn<'a>,
}

pub fn steps(run: &Analysis<'_>) -> Option<u64> {
    run.steady_loop().map(|steady| steady.steps)
}

impl<'a> Turn<'a> {
    pub fn of(execution: &'a Execution<Analysis<'a>>) -> Self {
        Self {
            runs: execution.runs.iter().collect(),
            command_ns: execution.elapsed.map(|it| it.wall_ns as f64),
        }
    }

    /// Returns the run whose loop is compared.
    pub fn main(&self) -> &'a Analysis<'a> {
        self.runs[0]
    }

    /// Sums the time from each `Kokkos::initialize` to its `finalize`.
    pub fn kokkos_ns(&self) -> f64 {
        self.runs.iter().map(|run| run.host.wall).sum()
    }

    fn longest(&self) -> usize {
        (0..self.runs.len()).max_by_key(|&at| self.runs[at].host.wall as u64).unwrap_or(0)
    }
}

/// Returns the number of Kokkos runs in a turn, if it is the same in all.
pub fn runs_in_each<'t, 'a: 't>(mut turns: impl Iterator<Item = &'t Turn<'a>>) -> Option<usize> {
    let count = turns.next()?.runs.len();
    turns.all(|turn| turn.runs.len() == count).then_some(count)
}

/// Programs are matched by name, since those that run at once start in any order. Those whose names
/// differ, as `./old` and `./new` do, are matched by their order. The main run is the old side's longest.
fn match_runs(sides: &mut [Vec<Turn<'_>>; 2]) {
    let mut shared: HashSet<&str> = sides[0][0].runs.iter().map(|run| run.program()).collect();
    for turn in sides.iter().flatten() {
        shared.retain(|name| turn.runs.iter().any(|run| run.program() == *name));
    }
    for turn in sides.iter_mut().flatten() {
        turn.runs.sort_by_cached_key(|run| shared.get(run.program()).copied());
    }
    let main = runs_in_each(sides.iter().flatten()).map(|_| sides[0][0].longest());
    for turn in sides.iter_mut().flatten() {
        let main = main.unwrap_or_else(|| turn.longest());
        turn.runs[..=main].rotate_right(1);
    }
}

impl<'a> Side<'a> {
    /// Each side must have a turn.
    pub fn both(mut turns: [Vec<Turn<'a>>; 2]) -> [Self; 2] {
        match_runs(&mut turns);
        let [old, new] = turns;
        [Self::new("old", old), Self::new("new", new)]
    }

    fn new(name: &'static str, turns: Vec<Turn<'a>>) -> Self {
        let mut sorted: Vec<_> = turns.iter().collect();
        sorted.sort_by_cached_key(|turn| (steps(turn.main()), turn.kokkos_ns() as u64));
        Self { name, typical: sorted[turns.len() / 2].clone(), turns }
    }

    /// Returns the main run of the typical turn.
    pub fn main(&self) -> &'a Analysis<'a> {
        self.typical.main()
    }

    /// Gives the runs of all turns.
    pub fn runs(&self) -> impl Iterator<Item = &'a Analysis<'a>> {
        self.turns.iter().flat_map(|turn| turn.runs.iter().copied())
    }
}

/// Gives the old turns, and then the new.
pub fn all_turns<'s, 'a>(sides: &'s [Side<'a>; 2]) -> impl Iterator<Item = &'s Turn<'a>> {
    sides.iter().flat_map(|side| &side.turns)
}
