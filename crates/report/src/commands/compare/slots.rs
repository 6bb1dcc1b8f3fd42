//! Gathers the value of each turn for a row.

use super::change::Change;
use super::side::{Side, Turn};
use crate::analysis::Analysis;
use kokkoscope_common::FrameType;

/// The side and the turn that a value belongs to.
#[derive(Clone, Copy)]
pub struct Slot {
    pub side: usize,
    turn: usize,
    turns: usize,
}

impl Slot {
    fn sample(self, change: &mut Change) -> &mut f64 {
        change.samples[self.side].resize(self.turns, 0.0);
        &mut change.samples[self.side][self.turn]
    }

    pub fn add(self, change: &mut Change, value: f64, calls: f64) {
        *self.sample(change) += value;
        change.calls[self.side] += calls / self.turns as f64;
    }

    /// Records a peak, which is the highest of the runs of a turn and not their sum.
    pub fn raise(self, change: &mut Change, value: f64) {
        let sample = self.sample(change);
        *sample = sample.max(value);
    }
}

pub fn turn_slots<'s, 'a>(sides: &'s [Side<'a>; 2]) -> impl Iterator<Item = (Slot, &'s Turn<'a>)> {
    sides.iter().enumerate().flat_map(|(side, Side { turns, .. })| {
        turns.iter().enumerate().map(move |(at, turn)| (Slot { side, turn: at, turns: turns.len() }, turn))
    })
}

/// The runs of one turn share its slot.
pub fn run_slots<'a>(sides: &[Side<'a>; 2]) -> impl Iterator<Item = (Slot, &'a Analysis<'a>)> {
    turn_slots(sides).flat_map(|(slot, turn)| turn.runs.iter().map(move |&run| (slot, run)))
}

/// Whether both sides record this kind. A row that one side's file cannot have is neither new nor gone.
pub fn all_record(sides: &[Side<'_>; 2], kind: FrameType) -> bool {
    sides.iter().all(|side| side.main().profile.records(kind))
}

/// Whether no selector has held back a kernel from any run.
pub fn have_all_kernels(sides: &[Side<'_>; 2]) -> bool {
    run_slots(sides).all(|(_, run)| run.profile.held_back_by.is_empty())
}
