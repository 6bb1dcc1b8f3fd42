//! Finds the row of a frame or gap, or makes it.
//!
//! Programs repeat their events, so each lookup first tries the row that it found last time, and only then
//! searches a table. Costly work, such as unwinding the stack, is done when a row is made.

use super::Thread;
use super::gaps::Edge;
use super::tree::{Key, Kind};
use crate::row::MAX_ROWS;
use kokkoscope_callsite::Unwinder;
use kokkoscope_common::FrameType;
use kokkoscope_common::frames::{LabelTable, Stack, fold_label};
use kokkoscope_common::runtime::table_limit;

/// Rows of a thread beyond this number get no call stack.
const MAX_UNWOUND_ROWS: usize = 50_000;

impl Thread {
    /// Past `MAX_ROWS` there is room for a quarter more, which new regions do not get. So where
    /// each step has a region of its own name, the work inside keeps its names.
    pub(super) fn has_room(&self, is_new_region: bool) -> bool {
        let limit = table_limit(MAX_ROWS);
        self.tree.nodes.len() <= if is_new_region { limit } else { limit + limit / 4 }
    }

    /// Finds or makes a node. A label mostly comes under the same parent as last time.
    #[inline(always)]
    pub(super) fn find_node(&mut self, key: Key, stack: &mut Stack<Self>) -> u32 {
        let mut node = *stack.labels.value(key.label);
        if self.tree.node(node).key != key {
            node = self.look_up(key, &stack.labels);
            *stack.labels.value_mut(key.label) = node;
        }
        self.tree.node(self.latest).successor = node;
        (self.latest, self.guess) = (node, self.tree.node(node).successor);
        node
    }

    /// Kokkos's own fences come under many parents, but mostly after the same node.
    #[inline(never)]
    fn look_up(&mut self, key: Key, labels: &LabelTable<u32>) -> u32 {
        if self.tree.node(self.guess).key == key { self.guess } else { self.find_or_add(key, labels) }
    }

    #[cold]
    fn find_or_add(&mut self, mut key: Key, labels: &LabelTable<u32>) -> u32 {
        self.tree.find(key).unwrap_or_else(|| {
            if !self.has_room(false) {
                key.label = fold_label();
                key.kind = if let Kind::Copy(_) = key.kind { Kind::Frame(FrameType::Copy) } else { key.kind };
            }
            self.tree.find(key).unwrap_or_else(|| {
                kokkoscope_mpi::time_calls_of_new_libraries();
                let unwind = if let Kind::Mpi(_) = key.kind { Unwinder::caller } else { Unwinder::here };
                let unwinder = self.unwinder.as_mut().filter(|_| self.tree.nodes.len() < MAX_UNWOUND_ROWS);
                self.tree.add(key, labels.text(key.label).clone(), unwinder.and_then(unwind))
            })
        })
    }

    /// Finds the row of the gap that ends at this edge of a node. A node mostly follows the same frame as last
    /// time.
    #[inline(always)]
    pub(super) fn gap_before(&mut self, edge: Edge, is_on_own_thread: bool) -> u32 {
        let last_time = self.tree.node(edge.node()).gaps[usize::from(!edge.is_start())];
        if self.gaps.fits(last_time) { last_time } else { self.look_up_gap(edge, is_on_own_thread) }
    }

    #[inline(never)]
    fn look_up_gap(&mut self, edge: Edge, is_on_own_thread: bool) -> u32 {
        let node = self.tree.node(edge.node());
        let stack = || {
            kokkoscope_mpi::time_calls_of_new_libraries();
            // A new node's stack serves its first gap too, but that of an MPI call has only one address.
            let is_first_call =
                edge.is_start() && !node.stats.is_used() && !matches!(node.key.kind, Kind::Mpi(_));
            let unwinder = self.unwinder.as_mut().filter(|_| is_on_own_thread);
            node.stack.filter(|_| is_first_call).or_else(|| unwinder?.here())
        };
        let row = self.gaps.find_or_add(edge, stack);
        node.gaps[usize::from(!edge.is_start())] = row;
        row
    }
}
