//! A *target* is one instruction of a launch with one view. It has all that is needed to record such an access without
//! the lock.

use super::Step;
use super::history::History;
use super::instructions::Instruction;
use super::pending::Span;
use crate::shadow::block::Block;
use hashbrown::HashMap;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

const SETS: usize = 256;
/// The cache of targets is set-associative, since one instruction may go through several views in turn.
const WAYS: usize = 8;

pub struct Target {
    pub code: usize,
    pub range: Range<usize>,
    pub block: Arc<Block>,
    pub instruction: Arc<Instruction>,
    pub history: Arc<History>,
    /// Whether even a launch that is not checked for races records these accesses.
    pub is_always_recorded: bool,
    /// Each team has scratch of its own, so two teams never conflict on it.
    pub is_scratch: bool,
    /// The histories of other instances' queued kernels on this view, each with its first pending step.
    pub queued_histories: Vec<(Arc<History>, Step)>,
    pub queued_spans: Vec<Span>,
    pub has_queued_work: bool,
    /// How often the instruction has read the first element, and 1 if it has read any other.
    pub reads: Cell<[u32; 2]>,
}

pub struct Targets {
    pub all: Vec<Target>,
    /// The positions in `all`, by the instruction's number and the block's address.
    pub numbers: HashMap<(u32, usize), u32>,
    /// The cache of positions, with the latest of each set first. Reads and writes have different sets, since `memcpy`
    /// does both.
    recent: [[u32; WAYS]; SETS],
}

impl Default for Targets {
    fn default() -> Self {
        Self { all: Vec::new(), numbers: HashMap::new(), recent: [[u32::MAX; WAYS]; SETS] }
    }
}

impl Targets {
    #[inline(always)]
    pub fn find(&self, code: usize, is_write: bool, bytes: &Range<usize>) -> Option<(u32, &Target)> {
        self.recent[set_of(code, is_write)].iter().find_map(|&number| {
            let target = self.all.get(number as usize)?;
            let is_it =
                target.code == code && target.range.start <= bytes.start && bytes.end <= target.range.end;
            is_it.then_some((number, target))
        })
    }

    pub fn make_recent(&mut self, number: u32) {
        let target = &self.all[number as usize];
        let set = &mut self.recent[set_of(target.code, target.instruction.kind.is_write())];
        if !set.contains(&number) {
            set.rotate_right(1);
            set[0] = number;
        }
    }
}

#[inline(always)]
fn set_of(code: usize, is_write: bool) -> usize {
    code.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SETS.ilog2()) ^ usize::from(is_write)
}
