//! Counts a thread's allocations, in a node for each label and space under the open frame.

use super::gaps::{CONSECUTIVE_UNWINDS, UNWIND_FACTOR};
use super::tree::{Key, Kind, Node};
use super::{Thread, context};
use crate::memory::Account;
use crate::row::ThreadNode;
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
        let node = self.find_node(Key { parent, label, kind: Kind::Allocation(space as u32) }, stack);
        let Node { stats, empty, calls_until_unwind, .. } = self.tree.add_call(node, now, now);
        stats.add_bytes(view.bytes);
        *empty += u64::from(view.bytes == 0);
        *calls_until_unwind -= 1;
        if *calls_until_unwind == 0 {
            self.unwind_allocation(node);
        }
        *self.tree.node(node).account.get_or_insert_with(|| {
            accounts.push(Account::new(ThreadNode { thread: self.index, node }));
            accounts.len() as u32 - 1
        })
    }

    /// Unwinds the stack of an allocation again. A label's first allocation is often in the set-up, so this is
    /// repeated as their number grows.
    #[cold]
    #[inline(never)]
    fn unwind_allocation(&mut self, node: u32) {
        let node = self.tree.node(node);
        let Some(stack) = self.unwinder.as_mut().and_then(Unwinder::here) else {
            node.calls_until_unwind = u64::MAX;
            return;
        };
        // A stack that the last series lacks belongs to a new part of the run, so a new series starts.
        if node.recent_stacks.len() == CONSECUTIVE_UNWINDS as usize && !node.recent_stacks.contains(&stack) {
            node.recent_stacks.clear();
        }
        if node.recent_stacks.len() < CONSECUTIVE_UNWINDS as usize {
            node.recent_stacks.push(stack);
        }
        node.stack = Some(stack);
        let is_last = node.recent_stacks.len() == CONSECUTIVE_UNWINDS as usize;
        node.calls_until_unwind =
            if is_last { node.stats.sum().calls.saturating_mul(UNWIND_FACTOR - 1) } else { 1 };
    }
}
