//! The use of bytes that nothing has written.
//!
//! It is harmless to copy such bytes, or to compute with them, as long as no one uses the result. But the compiler
//! reports each load alike. So the program is given a zero, and the verdict waits for its next accesses. If it then
//! stores a zero in a view, the bytes there become uninitialized in turn. Anything else is a use.

use crate::engine::{Engine, Thread, UninitializedRead};
use crate::events::{Access, Agent, Kind, Pattern, Space};
use crate::reports::{Draft, Key, line_of, source_text};
use crate::shadow::block::{Block, CHUNK, WORD, pieces};
use crate::shadow::cells::{intersection, union, update};
use crate::shadow::origin::{Copied, Origin, OriginId};
use crate::shadow::state::{STALE, UNINITIALIZED, UNSET};
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_findings::{Finding, Severity};
use std::ops::Range;
use std::sync::Arc;

/// A copy's store comes within this many accesses of its load.
const PATIENCE: u32 = 32;
/// GCC reports the store of a small struct's copy just before its load, with only the argument's set-up between.
const STRUCT_COPY_CODE_BYTES: Range<usize> = 1..20;
const LARGEST_SCALAR: usize = 16;

/// The uninitialized bytes of a copy's source, at their addresses in its target.
pub(crate) struct Carried(Vec<(Range<usize>, u8, OriginId)>);

impl Carried {
    pub fn apply(self, target: &Block) {
        for (bytes, state, origin) in self.0 {
            carry(target, bytes, state, origin);
        }
    }
}

fn carry(block: &Block, bytes: Range<usize>, state: u8, origin: OriginId) {
    if !block.has_any(bytes.clone(), STALE) {
        update(block.states(bytes.clone()), !UNSET, state);
        block.set_origin(bytes, origin);
    }
}

impl Engine {
    /// `is_judged` if the read has had another finding.
    pub(crate) fn check_uninitialized(
        &mut self,
        thread: &mut Thread,
        block: &Arc<Block>,
        access: &Access,
        is_judged: bool,
    ) {
        self.show_zeros(block, access.bytes.clone());
        // A wider load may take padding along.
        let is_wholly_unset = intersection(block.states(access.bytes.clone())) & UNINITIALIZED != 0;
        if is_judged || !is_wholly_unset || access.kind == Kind::BulkRead {
            return;
        }
        let Agent::Code(instruction) = access.agent else { return };
        let site = self.site_of(thread, access.agent);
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
        let key = Key("end of scan", read.instruction as u64, Some(read.block.label.clone()), 0);
        if !has_no_total && !self.reports.count(&key) {
            let source = self.source_of(&read.block, read.bytes.start);
            self.reports.add(key, || {
                let (mut finding, ties) = draft(read, &source)?;
                finding.message += "; it is harmless if the scan is exclusive and its total is not used";
                Some((Finding { severity: Severity::Warning, ..finding }, ties))
            });
        }
    }

    /// Readies bytes for a reader: it finds zeros where nothing has written, as it would without the sanitizer.
    pub(crate) fn show_zeros(&mut self, block: &Block, bytes: Range<usize>) {
        for chunk in pieces(bytes, CHUNK).filter(|it| block.has_any(it.clone(), UNINITIALIZED)) {
            // A written value may equal the poison by chance, but then its neighbours do not.
            let around = block.clip(&(chunk.start - 2 * WORD..chunk.end + 2 * WORD));
            if around.clone().any(|address| block.is_written_unseen(address)) {
                adopt_unseen_writes(
                    block,
                    block.clip(&(chunk.start.saturating_sub(CHUNK)..chunk.end + CHUNK)),
                );
            }
            block.remove_poison(chunk);
        }
    }

    /// Notes what an access says about the reads that wait for their verdict.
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
        while thread.reads.front().is_some_and(|read| read.accesses_since > PATIENCE) {
            if let Some(read) = thread.reads.pop_front() {
                self.report_uninitialized(thread, &read);
            }
        }
    }

    /// The store that followed the waiting reads has happened by now.
    pub(crate) fn judge_store(&mut self, thread: &mut Thread) {
        let Some(Access { bytes, kind, .. }) = thread.store.take() else { return };
        let Some(block) = self.live_block_with(&bytes) else { return };
        if union(block.data(bytes.clone())) != 0 {
            // An atomic operation on another element may only have found the place for the copy.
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

    pub(crate) fn uninitialized_runs(&mut self, source: &Block, bytes: Range<usize>, to: usize) -> Carried {
        if !(to.wrapping_sub(bytes.start)).is_multiple_of(WORD) {
            self.show_zeros(source, bytes.clone());
        }
        let mut runs: Vec<(Range<usize>, u8, OriginId)> = Vec::new();
        let mut last = None;
        for chunk in pieces(bytes.clone(), CHUNK).filter(|it| source.has_any(it.clone(), UNINITIALIZED)) {
            let mut start = chunk.start;
            for run in source.states(chunk).chunk_by(|a, b| (a.get() ^ b.get()) & (UNSET | STALE) == 0) {
                let (state, from) = (run[0].get(), start);
                start += run.len();
                if state & (UNINITIALIZED | STALE) != UNINITIALIZED {
                    continue;
                }
                let known = last.filter(|&(theirs, _)| theirs == source.origin(from)).map(|(_, ours)| ours);
                let origin =
                    known.unwrap_or_else(|| self.origins.id(Origin::Copied(self.source_of(source, from))));
                last = Some((source.origin(from), origin));
                let target = from - bytes.start + to..start - bytes.start + to;
                match runs
                    .last_mut()
                    .filter(|it| (it.0.end, it.1, it.2) == (target.start, state & UNSET, origin))
                {
                    Some(before) => before.0.end = target.end,
                    None => runs.push((target, state & UNSET, origin)),
                }
            }
        }
        Carried(runs)
    }

    /// The bytes go where the sanitizer cannot follow them. That is a use of one value, and of what code has computed.
    pub(crate) fn copy_out_of_views(
        &mut self,
        thread: &mut Thread,
        block: &Arc<Block>,
        access: &Access,
        is_judged: bool,
    ) {
        if !block.has_any(access.bytes.clone(), UNINITIALIZED) {
            return;
        }
        self.show_zeros(block, access.bytes.clone());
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
        if !is_judged && let Some(address) = used {
            let site = self.site_of(thread, access.agent);
            let instruction = site.stack.digest() as usize;
            let bytes = address..address + 1;
            self.report_uninitialized(
                thread,
                &UninitializedRead { block: block.clone(), bytes, instruction, site, accesses_since: 0 },
            );
        }
    }

    /// Where the kernel also writes, the read may only have come too early. The race is then the cause, and goes first.
    pub(crate) fn report_uninitialized(&mut self, thread: &Thread, read: &UninitializedRead) {
        if !thread.running.as_ref().is_some_and(|it| it.written.contains_key(&read.block.range.start)) {
            return self.report_read(read);
        }
        match self.held_reads.iter_mut().find(|(held, _)| key_of(held) == key_of(read)) {
            Some((_, count)) => *count += 1,
            None => self.held_reads.push((read.clone(), 1)),
        }
    }

    pub(crate) fn report_held_reads(&mut self) {
        for (read, count) in std::mem::take(&mut self.held_reads) {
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

    /// Kokkos copies element by element for a `resize`, and between layouts. Programs copy structs member by
    /// member, also the members that are not in use.
    fn is_only_copy(&mut self, read: &UninitializedRead) -> bool {
        let is_copy = || on_own_stack(|| source_text::is_copy(&read.site.location("")));
        read.site.kernel.as_ref().is_some_and(|kernel| kernel.is_of_kokkos())
            || read.block.shape.element_bytes > LARGEST_SCALAR
                && *self.member_copies.entry(read.instruction).or_insert_with(is_copy)
    }

    fn source_of(&self, block: &Block, address: usize) -> Copied {
        let own = || Copied {
            label: block.label.clone(),
            space: block.space,
            allocated: block.allocated.clone(),
            read: None,
        };
        self.origins.copied(block.origin(address)).cloned().unwrap_or_else(own)
    }
}

/// Marks the words that have lost their poison as initialized, and their neighbours too.
fn adopt_unseen_writes(block: &Block, bytes: Range<usize>) {
    block.note_unseen_writer();
    let written =
        Vec::from_iter(pieces(bytes, WORD).filter(|word| word.clone().any(|it| block.is_written_unseen(it))));
    for word in written {
        update(block.states(block.clip(&(word.start - 2 * WORD..word.end + 2 * WORD))), !UNSET, 0);
    }
}

fn key_of(read: &UninitializedRead) -> Key {
    Key("uninitialized", read.instruction as u64, Some(read.block.label.clone()), 0)
}

fn draft(read: &UninitializedRead, source: &Copied) -> Option<Draft> {
    // Kokkos runs the destructors of elements that it has not constructed.
    if read.site.stack.functions().any(|name| name.contains("ViewValueFunctor")) {
        return None;
    }
    let block = &read.block;
    let is_own = Arc::ptr_eq(&source.allocated, &block.allocated);
    let mut places = match &source.read {
        Some(first) => vec![first.location("read"), read.site.location("used")],
        None => vec![read.site.location("read")],
    };
    places.push(source.allocated.location("allocated"));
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
    let ties = vec![
        format!("uninitialized {:?}", (&source.label, places.last().map(line_of))),
        format!("uninitialized {}", line_of(&places[0])),
    ];
    let mut finding =
        Finding::new("uninitialized", Severity::Error, source.label.to_string(), message, fix.into(), places);
    finding.index = block.index_at(read.bytes.start).filter(|_| source.read.is_none());
    Some((finding, ties))
}
