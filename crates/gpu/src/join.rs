//! Pairs what the GPU did with the launch that asked for it.

use crate::{Operation, OperationKind};
use hashbrown::HashMap;

/// A launch is kept until at least this many unmatched ones have followed it.
const GENERATION: usize = 1 << 16;

/// The launches whose work has not been reported yet, each with a note `L`, in bounded memory.
///
/// A kernel has one record, which ends its entry. A graph or copy can have any number, and a launch
/// that was only captured has none, so those entries age out.
pub struct Join<L> {
    young: HashMap<u32, L>,
    old: HashMap<u32, L>,
}

impl<L: Copy> Join<L> {
    #[inline]
    pub fn launched(&mut self, correlation: u32, note: L) {
        if self.young.len() >= GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(correlation, note);
    }

    /// Returns the note of the operation's launch, unless that came before timing began or has aged out.
    pub fn completed<N>(&mut self, operation: &Operation<N>) -> Option<L> {
        let id = &operation.correlation;
        if operation.kind == OperationKind::Kernel && !operation.in_graph {
            self.young.remove(id).or_else(|| self.old.remove(id))
        } else {
            self.young.get(id).or_else(|| self.old.get(id)).copied()
        }
    }

    /// How many launches are kept.
    pub fn kept(&self) -> usize {
        self.young.len() + self.old.len()
    }
}

impl<L> Default for Join<L> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new() }
    }
}
