//! Counts a thread's allocations, in a node for each label and space under the open frame.

use super::gaps::{LOOK_FACTOR, LOOKS_IN_A_ROW};
use super::tree::{Key, Kind, Node};
use super::{Thread, context};
use crate::memory::Account;
use crate::row::Site;
use kokkoscope_callsite::Unwinder;
use kokkoscope_common::frames::Stack;
use kokkoscope_common::{Allocation, FrameType};

impl Thread {
    /// Counts an allocation under the open frame, and returns its account.
    #[inline(always)]
    pub fn allocate(
        &mut self,
        (space, view, now): (usize, Allocation<'_>, u64),
        accounts: &mut Vec<Account>,
        stack: &mut Stack<Self>,
    ) -> u32 {
        let (parent, label) = (context(stack.open()), stack.intern(self, FrameType::Copy, view.label));
        let node = self.node(Key { parent, label, kind: Kind::Allocation(space as u32) }, stack);
        let Node { tally, empty, calls_to_look, .. } = self.tree.add_call(node, now, now);
        tally.add_bytes(view.bytes);
        *empty += u64::from(view.bytes == 0);
        *calls_to_look -= 1;
        if *calls_to_look == 0 {
            self.look_at_allocation(node);
        }
        *self.tree.node(node).account.get_or_insert_with(|| {
            accounts.push(Account::new(Site { thread: self.index, node }));
            accounts.len() as u32 - 1
        })
    }

    /// The first allocation of a label is often in the set-up, so its stack is taken again as their number grows.
    #[cold]
    #[inline(never)]
    fn look_at_allocation(&mut self, node: u32) {
        let node = self.tree.node(node);
        let Some(stack) = self.unwinder.as_mut().and_then(Unwinder::here) else {
            return node.calls_to_look = u64::MAX;
        };
        // A stack that the latest looks in a row lack belongs to a new part of the run, which gets looks of its own.
        if node.looks.len() == LOOKS_IN_A_ROW as usize && !node.looks.contains(&stack) {
            node.looks.clear();
        }
        if node.looks.len() < LOOKS_IN_A_ROW as usize {
            node.looks.push(stack);
        }
        node.stack = Some(stack);
        let is_last = node.looks.len() == LOOKS_IN_A_ROW as usize;
        node.calls_to_look = if is_last { node.tally.sum().calls.saturating_mul(LOOK_FACTOR - 1) } else { 1 };
    }
}
