//! `uninitialized`: the program uses bytes that nothing has written.
//!
//! It is harmless to copy such bytes, or to compute with them, as long as nothing uses the result. But the compiler
//! reports each load alike. So the program is given a zero, and the check is deferred until its next accesses. If it
//! then stores a zero in a view, the bytes there become uninitialized in turn. Anything else is a use.

mod propagation;

use crate::engine::{Engine, Thread, UninitializedRead};
use crate::events::{Access, Agent, Kind, Pattern, Space};
use crate::reports::{Draft, Key, line_of, source_text};
use crate::shadow::block::{Block, WORD};
use crate::shadow::cells::{intersection, union};
use crate::shadow::origin::{Copied, Origin};
use crate::shadow::state::{STALE, UNINITIALIZED, UNSET};
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_findings::{Finding, Severity};
use propagation::carry;
use std::ops::Range;
use std::sync::Arc;

/// A copy's store comes within this many accesses of its load.
const COPY_WINDOW: u32 = 32;
/// GCC reports the store of a small struct's copy just before its load, with only the argument's set-up between.
const STRUCT_COPY_CODE_BYTES: Range<usize> = 1..20;
const LARGEST_SCALAR: usize = 16;

impl Engine {
    /// Defers the check of a read, unless `is_reported` says that it has had another finding.
    pub(crate) fn check_uninitialized(
        &mut self,
        thread: &mut Thread,
        block: &Arc<Block>,
        access: &Access,
        is_reported: bool,
    ) {
        self.unpoison_for_read(block, access.bytes.clone());
        // A wider load may take padding along.
        let is_wholly_unset = intersection(block.states(access.bytes.clone())) & UNINITIALIZED != 0;
        if is_reported || !is_wholly_unset || access.kind == Kind::BulkRead {
            return;
        }
        let Agent::Code(instruction) = access.agent else { return };
        let site = self.call_site_of(thread, access.agent);
        let read = UninitializedRead {
            block: block.clone(),
            bytes: access.bytes.clone(),
            instruction,
            site,
            accesses_since: 0,
        };
        let is_scan = thread.launch.as_ref().is_some_and(|it| it.iterations.pattern == Pattern::Scan);
        if is_scan && read.bytes.end == block.range.end {
            return self.report_end_of_scan(&read);
        }
        thread.reads.push_back(read);
    }

    /// Counts are often turned into offsets in place, with one more element, which an exclusive scan reads and drops.
    fn report_end_of_scan(&mut self, read: &UninitializedRead) {
        let has_no_total =
            read.site.kernel.as_ref().is_some_and(|it| it.label.starts_with(b"Kokkos::exclusive_scan"));
        let key = Key::new("end of scan", read.instruction as u64, Some(read.block.label.clone()), 0);
        if !has_no_total && !self.reports.count(&key) {
            let source = self.source_of(&read.block, read.bytes.start);
            self.reports.add(key, || {
                let (mut finding, cause_keys) = draft(read, &source)?;
                finding.message += "; it is harmless if the scan is exclusive and its total is not used";
                Some((Finding { severity: Severity::Warning, ..finding }, cause_keys))
            });
        }
    }

    /// Notes what an access says about the deferred reads, and reports those that no store has followed in time.
    pub(crate) fn follow_reads(&mut self, thread: &mut Thread, access: &Access) {
        if let (Kind::Write | Kind::Update, Agent::Code(store)) = (access.kind, access.agent) {
            let is_of_struct = |read: &UninitializedRead| {
                STRUCT_COPY_CODE_BYTES.contains(&read.instruction.wrapping_sub(store))
            };
            if let Some(read) = thread.reads.iter().find(|read| is_of_struct(read)) {
                self.reports.add(key_of(read), || None);
            }
            thread.reads.retain(|read| !is_of_struct(read));
            thread.store = (!thread.reads.is_empty()).then(|| access.clone());
        }
        for read in &mut thread.reads {
            read.accesses_since += 1;
        }
        while thread.reads.front().is_some_and(|read| read.accesses_since > COPY_WINDOW) {
            if let Some(read) = thread.reads.pop_front() {
                self.report_uninitialized(thread, &read);
            }
        }
    }

    /// Checks the store that followed the deferred reads, whose value is in memory by now.
    pub(crate) fn check_last_store(&mut self, thread: &mut Thread) {
        let Some(Access { bytes, kind, .. }) = thread.store.take() else { return };
        let Some(block) = self.live_block_with(&bytes) else { return };
        if union(block.data(bytes.clone())) != 0 {
            // An atomic update of another element is no use, since it may only have claimed the slot for the copy.
            let is_used = |read: &UninitializedRead| {
                read.bytes == bytes || kind == Kind::Write && read.bytes.len() == bytes.len()
            };
            for read in thread.reads.iter().filter(|read| is_used(read)) {
                self.report_uninitialized(thread, read);
            }
            thread.reads.retain(|read| !is_used(read));
            return;
        }
        let Some(read) = std::mem::take(&mut thread.reads).pop_front() else { return };
        let mut copied = self.source_of(&read.block, read.bytes.start);
        if !self.is_only_copy(&read) {
            copied.read.get_or_insert(read.site);
        }
        carry(&block, bytes, UNSET, self.origins.id(Origin::Copied(copied)));
    }

    /// Checks bytes that leave the views, where the sanitizer cannot follow them. That is a use if they are one scalar,
    /// or if code has computed them.
    pub(crate) fn copy_out_of_views(
        &mut self,
        thread: &mut Thread,
        block: &Arc<Block>,
        access: &Access,
        is_reported: bool,
    ) {
        if !block.has_any(access.bytes.clone(), UNINITIALIZED) {
            return;
        }
        self.unpoison_for_read(block, access.bytes.clone());
        let is_scalar = access.agent == Agent::CopyEngine
            && access.bytes.len() <= LARGEST_SCALAR
            && intersection(block.states(access.bytes.clone())) & UNINITIALIZED != 0;
        let is_computed = |address: &usize| {
            block.state(*address).get() & (UNINITIALIZED | STALE) == UNINITIALIZED
                && self.origins.copied(block.origin(*address)).is_some_and(|it| it.read.is_some())
        };
        let used = if is_scalar {
            Some(access.bytes.start)
        } else {
            access.bytes.clone().step_by(WORD).find(is_computed)
        };
        if !is_reported && let Some(address) = used {
            let site = self.call_site_of(thread, access.agent);
            let instruction = site.stack.digest() as usize;
            let bytes = address..address + 1;
            self.report_uninitialized(
                thread,
                &UninitializedRead { block: block.clone(), bytes, instruction, site, accesses_since: 0 },
            );
        }
    }

    /// If the kernel also writes the view, the read may only have come too early. It is then deferred, so that the race
    /// is reported first, as the cause.
    pub(crate) fn report_uninitialized(&mut self, thread: &Thread, read: &UninitializedRead) {
        if !thread.running.as_ref().is_some_and(|it| it.written.contains_key(&read.block.range.start)) {
            return self.report_read(read);
        }
        match self.deferred_reads.iter_mut().find(|(deferred, _)| key_of(deferred) == key_of(read)) {
            Some((_, count)) => *count += 1,
            None => self.deferred_reads.push((read.clone(), 1)),
        }
    }

    pub(crate) fn report_deferred_reads(&mut self) {
        for (read, count) in std::mem::take(&mut self.deferred_reads) {
            for _ in 0..count {
                self.report_read(&read);
            }
        }
    }

    fn report_read(&mut self, read: &UninitializedRead) {
        let key = key_of(read);
        if !self.is_only_copy(read) && !self.reports.count(&key) {
            let source = self.source_of(&read.block, read.bytes.start);
            self.reports.add(key, || draft(read, &source));
        }
    }

    /// Whether the read only copies. Kokkos copies element by element for a `resize` and between layouts, and programs
    /// copy structs member by member, even the members that are not in use.
    fn is_only_copy(&mut self, read: &UninitializedRead) -> bool {
        let is_copy = || on_own_stack(|| source_text::is_copy(&read.site.location("")));
        read.site.kernel.as_ref().is_some_and(|kernel| kernel.is_of_kokkos())
            || read.block.shape.element_bytes > LARGEST_SCALAR
                && *self.member_copies.entry(read.instruction).or_insert_with(is_copy)
    }
}

fn key_of(read: &UninitializedRead) -> Key {
    Key::new("uninitialized", read.instruction as u64, Some(read.block.label.clone()), 0)
}

fn draft(read: &UninitializedRead, source: &Copied) -> Option<Draft> {
    // Kokkos runs the destructors of elements that it has not constructed.
    if read.site.is_in_element_lifecycle() {
        return None;
    }
    let block = &read.block;
    let is_own = Arc::ptr_eq(&source.allocated, &block.allocated);
    let mut locations = match &source.read {
        Some(first) => vec![first.location("read"), read.site.location("used")],
        None => vec![read.site.location("read")],
    };
    locations.push(source.allocated.location("allocated"));
    let message = match &source.read {
        Some(_) => format!(
            "a value was read that nothing has written, and what was then stored in \"{}\" was used",
            block.label
        ),
        None if is_own => "a value was read that nothing has written; a GPU leaves old data there".into(),
        None => {
            format!("a value that nothing has written was copied into \"{}\", and read there", block.label)
        }
    };
    let fix = match source.space {
        Space::Scratch => {
            "write the scratch before the read, with a team_barrier() between if other threads do"
        }
        _ => "write the element first, or use a view that is allocated without WithoutInitializing",
    };
    let cause_keys = vec![
        format!("uninitialized {:?}", (&source.label, locations.last().map(line_of))),
        format!("uninitialized {}", line_of(&locations[0])),
    ];
    let mut finding = Finding::new(
        "uninitialized",
        Severity::Error,
        source.label.to_string(),
        message,
        fix.into(),
        locations,
    );
    finding.index = block.index_at(read.bytes.start).filter(|_| source.read.is_none());
    Some((finding, cause_keys))
}
