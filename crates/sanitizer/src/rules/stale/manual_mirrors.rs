//! Finds a missing copy between a host view and a device view that the program has made as a pair by hand.
//!
//! Kokkos knows nothing of such a pair, so it is presumed from one shape, similar labels and one function that makes
//! both. The two are then linked as a view and its mirror are, until a copy or another link shows what they are for.

use super::wording::sides;
use crate::call_site::CallSite;
use crate::engine::{DeferredRead, Engine, ManualMirror, MirrorCandidates, Thread};
use crate::events::{Access, Agent, Space};
use crate::reports::{Draft, Key, line_of};
use crate::shadow::block::{Block, WORD, pieces};
use crate::shadow::cells::{equal, union, update, word};
use crate::shadow::origin::{Write, WriteKind};
use crate::shadow::state::{STALE, UNINITIALIZED, WATCHED};
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_findings::{Finding, Severity};
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

/// The second view of a pair is made within this many allocations of the first.
const MOST_APART: usize = 32;
const WORDS_FOR_SIDES: [&str; 8] = ["mirror", "host", "h", "cpu", "device", "dev", "d", "gpu"];

#[derive(PartialEq, PartialOrd)]
enum Content {
    Blank,
    Filled,
    Varied,
}

fn words(label: &str) -> impl DoubleEndedIterator<Item = &str> {
    label.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// `x_mirror` is like `x`, and `entries` is like `graph.entries`.
fn are_alike(one: &str, other: &str) -> bool {
    let own = |label| {
        words(label).rev().filter(|word| !WORDS_FOR_SIDES.iter().any(|it| word.eq_ignore_ascii_case(it)))
    };
    let mut both = own(one).zip(own(other)).peekable();
    both.peek().is_some() && both.all(|(one, other)| one == other)
}

fn could_be_pair(one: &Block, other: &Block) -> bool {
    one.space != other.space
        && one.range.len() == other.range.len()
        && one.shape.dimensions == other.shape.dimensions
        && are_alike(&one.label, &other.label)
}

/// A label that says "mirror" declares that the program means the two as a pair.
fn is_declared_pair(one: &Block, other: &Block) -> bool {
    [one, other].iter().any(|it| words(&it.label).any(|word| word == "mirror"))
}

fn first_element(block: &Block) -> Vec<u8> {
    let bytes = block.clip(&(block.range.start..block.range.start + block.shape.element_bytes.max(1)));
    block.data(bytes).iter().map(Cell::get).collect()
}

fn content(block: &Block) -> Content {
    let (all, step) = (block.range.clone(), first_element(block).len());
    let is_blank =
        |part: Range<usize>| block.has_any(part.clone(), UNINITIALIZED) || union(block.data(part)) == 0;
    if pieces(all.clone(), WORD).all(is_blank) {
        Content::Blank
    } else if equal(block.data(all.start..all.end - step), block.data(all.start + step..all.end)) {
        Content::Filled
    } else {
        Content::Varied
    }
}

impl Engine {
    pub(crate) fn look_for_manual_mirror(&mut self, block: &Arc<Block>) {
        if !matches!(block.space, Space::Host | Space::Device) || block.range.is_empty() {
            return;
        }
        let MirrorCandidates { unpaired, unlinked } = &mut self.mirror_candidates;
        match unpaired.iter().rposition(|it| could_be_pair(it, block)).and_then(|at| unpaired.remove(at)) {
            Some(first) => unlinked.push([first, block.clone()]),
            None => unpaired.push_back(block.clone()),
        }
        unpaired.drain(..unpaired.len().saturating_sub(MOST_APART));
    }

    /// Links the pairs that are due. Where one view has data and the other has none, the other is stale from the start.
    pub(crate) fn link_manual_mirrors(&mut self, is_due: impl Fn(&Block) -> bool) {
        let due = Vec::from_iter(
            self.mirror_candidates.unlinked.extract_if(.., |pair| pair.iter().any(|it| is_due(it))),
        );
        for [one, other] in due {
            self.link(&one, one.range.clone(), &other, other.range.start);
            self.assume_current(&one, one.range.clone());
            let is_declared = is_declared_pair(&one, &other);
            let contents = [content(&one), content(&other)];
            for (at, (own, peer)) in [(&one, &other), (&other, &one)].into_iter().enumerate() {
                let (other_label, other_allocated) = (peer.label.clone(), peer.allocated.clone());
                self.entry_mut(own).manual_mirror = Some(ManualMirror {
                    other_label,
                    other_allocated,
                    is_declared,
                    has_received: false,
                    deferred: None,
                });
                if contents[at] < contents[1 - at] {
                    let made = self.origins.of_write(Write::new(WriteKind::MadeMirror, None, peer.space));
                    own.set_stale(own.range.clone(), made);
                }
            }
        }
    }

    /// The block has turned out not to be one of a pair, so it and its partner become unrelated views.
    pub(crate) fn dissolve_manual_mirror(&mut self, block: &Arc<Block>) {
        self.mirror_candidates.unpaired.retain(|it| !Arc::ptr_eq(it, block));
        self.mirror_candidates.unlinked.retain(|pair| !pair.iter().any(|it| Arc::ptr_eq(it, block)));
        if self.entry_mut(block).manual_mirror.take().is_some() {
            update(block.states(block.range.clone()), !STALE, WATCHED);
            for link in self.links(block).all() {
                self.entry_mut(&link.peer).manual_mirror = None;
                self.unlink(block, &link.peer);
            }
        }
    }

    /// Follows a copy between two views, before it happens. A declared pair that is copied one way may still lack the
    /// copy back.
    pub(crate) fn follow_manual_copy(&mut self, source: &Arc<Block>, target: &Arc<Block>) {
        if source.space == target.space {
            return;
        }
        if self.mirror_candidates.unlinked.iter().flatten().any(|it| Arc::ptr_eq(it, source)) {
            let is_declared = is_declared_pair(source, target);
            self.link_manual_mirrors(|it| is_declared && std::ptr::eq(it, &**source));
        }
        let is_pair = self.links(source).all().iter().any(|link| Arc::ptr_eq(&link.peer, target));
        let goes_on =
            self.entry(source).manual_mirror.as_ref().is_some_and(|it| it.is_declared && !it.has_received);
        match &mut self.entry_mut(target).manual_mirror {
            Some(manual_mirror) if is_pair && goes_on => manual_mirror.has_received = true,
            _ => {
                self.dissolve_manual_mirror(source);
                self.dissolve_manual_mirror(target);
            }
        }
    }

    /// Checks the read of a stale byte of a manual mirror. Returns whether it has a finding.
    pub(crate) fn check_manual_mirror(
        &mut self,
        thread: &mut Thread,
        block: &Arc<Block>,
        address: usize,
        access: &Access,
    ) -> bool {
        let key = Self::key("manual mirror", access.agent, Some(block), 0);
        let is_known = self.reports.count(&key);
        if is_known && self.reports.is_finding(&key) {
            return true;
        }
        let write = self.origins.write(block.origin(address)).cloned();
        let is_use = access.agent != Agent::CopyEngine && !self.is_resizing(thread);
        let is_lost = write.as_ref().is_some_and(|it| it.overwrite.is_some());
        let site = self.call_site_of(thread, access.agent);
        let Some(manual_mirror) = &self.entry(block).manual_mirror else { return false };
        if is_known || !manual_mirror.is_declared && content(block) == Content::Varied {
            self.dissolve_manual_mirror(block);
        } else if !is_use || manual_mirror.deferred.is_some() || manual_mirror.has_received && !is_lost {
            self.assume_current(block, block.range.clone());
        } else {
            let is_declared = manual_mirror.is_declared;
            match on_own_stack(|| manual_mirror.draft(block, address, &site, write.as_ref())) {
                Some(draft) if !is_declared => self.defer_read(block, key.clone(), draft),
                draft => self.reports.add(key.clone(), || draft),
            }
            return is_declared && self.reports.is_finding(&key);
        }
        false
    }

    fn defer_read(&mut self, block: &Block, key: Key, draft: Draft) {
        self.assume_current(block, block.range.clone());
        if let Some(manual_mirror) = &mut self.entry_mut(block).manual_mirror {
            manual_mirror.deferred =
                Some(Box::new(DeferredRead { key, draft, element: first_element(block) }));
        }
    }

    /// Whether a copy over a newer write may be meant. An upload may be a reset, and so may the download of a flag. Any
    /// other download loses the host's write.
    pub(crate) fn may_reset_manual_mirror(&self, target: &Block, address: usize, write: &Write) -> bool {
        let is_flag = || word(target.data(target.clip(&(address..address + WORD)))) == 1;
        self.entry(target).manual_mirror.is_some()
            && (target.space != Space::Host || write.kind != WriteKind::Wrote || is_flag())
    }

    /// Decides a deferred read, before the block is freed or the run ends.
    pub(crate) fn end_manual_mirror(&mut self, block: &Arc<Block>) {
        self.mirror_candidates.unpaired.retain(|it| !Arc::ptr_eq(it, block));
        self.link_manual_mirrors(|it| std::ptr::eq(it, &**block));
        let deferred = self.entry_mut(block).manual_mirror.as_mut().and_then(|it| it.deferred.take());
        let Some(DeferredRead { key, draft, element }) = deferred.map(|it| *it) else { return };
        if element == first_element(block) && content(block) != Content::Varied && !self.reports.count(&key) {
            self.reports.add(key, || Some(draft));
        }
    }
}

impl ManualMirror {
    /// Returns `None` unless one function has made both views. A mirror from `create_mirror` is meant to be separate.
    fn draft(&self, block: &Block, address: usize, read: &CallSite, write: Option<&Write>) -> Option<Draft> {
        let [own, other] = [&block.allocated, &self.other_allocated].map(|it| it.location("allocated"));
        let is_one_function = own.code.line.is_some()
            && (&own.code.file, &own.code.function) == (&other.code.file, &other.code.function);
        let is_apart =
            [&block.allocated, &self.other_allocated].iter().any(|it| it.is_within("create_mirror"));
        if !is_one_function || is_apart || read.is_in_element_lifecycle() {
            return None;
        }
        let (side, other_side) = sides(block.space);
        let (label, other_label) = (&block.label, &self.other_label);
        let overwrite = write.and_then(|it| it.overwrite.as_ref());
        let (message, fix) = match overwrite {
            Some(_) => (
                format!(
                    "a copy from \"{other_label}\" replaced a value that never went there, and the result was read"
                ),
                format!("deep_copy() from \"{label}\" to \"{other_label}\" after the write"),
            ),
            None => (
                format!(
                    "this {side} view was read, but the data is in the {other_side} view \"{other_label}\", which was never copied to it"
                ),
                format!("deep_copy() from \"{other_label}\" to \"{label}\" before the read"),
            ),
        };
        let cause_keys = vec![format!("manual mirror {}", line_of(&own))];
        let written = write.and_then(|it| it.site.as_ref()).map(|it| it.location("written"));
        let copied = overwrite.and_then(|it| it.site.as_ref()).map(|it| it.location("copied"));
        let locations = [Some(read.location("read")), written, copied, Some(own), Some(other)];
        let locations = locations.into_iter().flatten().collect();
        let finding =
            Finding::new("stale-mirror", Severity::Error, label.to_string(), message, fix, locations);
        Some((Finding { index: block.index_at(address), ..finding }, cause_keys))
    }
}

#[test]
fn labels_are_alike_apart_from_their_side_and_prefix() {
    for (one, other) in [("a:n", "a:n_mirror"), ("h_x", "d_x"), ("entries", "graph.entries"), ("u Host", "u")]
    {
        assert!(are_alike(one, other), "{one} {other}");
    }
    for (one, other) in [("", ""), ("h", "d"), ("a:n", "b:n"), ("x", "x_old"), ("x", "max")] {
        assert!(!are_alike(one, other), "{one} {other}");
    }
}
