//! Keeps the shadow of uninitialized bytes right as they are copied, read, or written by uninstrumented code.

use crate::engine::Engine;
use crate::shadow::block::{Block, CHUNK, WORD, pieces};
use crate::shadow::cells::update;
use crate::shadow::origin::{Copied, Origin, OriginId};
use crate::shadow::state::{STALE, UNINITIALIZED, UNSET};
use std::ops::Range;

/// The uninitialized bytes of a copy's source, at their addresses in its target.
pub(crate) struct Carried(Vec<(Range<usize>, u8, OriginId)>);

impl Carried {
    pub fn apply(self, target: &Block) {
        for (bytes, state, origin) in self.0 {
            carry(target, bytes, state, origin);
        }
    }
}

pub(super) fn carry(block: &Block, bytes: Range<usize>, state: u8, origin: OriginId) {
    if !block.has_any(bytes.clone(), STALE) {
        update(block.states(bytes.clone()), !UNSET, state);
        block.set_origin(bytes, origin);
    }
}

impl Engine {
    pub(crate) fn uninitialized_runs(&mut self, source: &Block, bytes: Range<usize>, to: usize) -> Carried {
        if !(to.wrapping_sub(bytes.start)).is_multiple_of(WORD) {
            self.unpoison_for_read(source, bytes.clone());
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

    /// Prepares bytes for a read, which must find zeros where nothing has written, as it would without the sanitizer.
    pub(crate) fn unpoison_for_read(&mut self, block: &Block, bytes: Range<usize>) {
        for chunk in pieces(bytes, CHUNK).filter(|it| block.has_any(it.clone(), UNINITIALIZED)) {
            // A written value may equal the poison by chance, but then its neighbours do not.
            let around = block.clip(&(chunk.start - 2 * WORD..chunk.end + 2 * WORD));
            if around.clone().any(|address| block.has_lost_poison(address)) {
                initialize_where_poison_is_lost(
                    block,
                    block.clip(&(chunk.start.saturating_sub(CHUNK)..chunk.end + CHUNK)),
                );
            }
            block.remove_poison(chunk);
        }
    }

    pub(super) fn source_of(&self, block: &Block, address: usize) -> Copied {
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
fn initialize_where_poison_is_lost(block: &Block, bytes: Range<usize>) {
    block.note_uninstrumented_writer();
    let written =
        Vec::from_iter(pieces(bytes, WORD).filter(|word| word.clone().any(|it| block.has_lost_poison(it))));
    for word in written {
        update(block.states(block.clip(&(word.start - 2 * WORD..word.end + 2 * WORD))), !UNSET, 0);
    }
}
