//! What was found, before symbols are resolved and before it is worded. Repeats are only counted.

use super::{ChangeKind, Id, RawLocation, Side, SyncTotals};
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::table_limit;
use kokkoscope_findings::Severity;

/// Past this many findings, new locations are no longer told apart.
const MAX_FINDINGS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Problem {
    /// A deep copy read the stale side.
    StaleCopy,
    /// Any other code read the stale side.
    StaleAccess,
    /// A resize kept the side that lacks a write.
    StaleResize,
    /// The program read what the sync of a subview had left out.
    PartlySynced,
    /// Both sides are marked.
    DiscardedUpdate,
    /// A read missed a write whose mark was replaced by a mark of the other side.
    OverruledUpdate,
    /// A sync put older values over a write whose mark was replaced, and they were read.
    LostUpdate,
    /// A read missed an unmarked write.
    NeverMarked,
    /// A sync put older values over an unmarked write, and they were read.
    LostWrite,
    /// A sync overwrote an unmarked write, which may have been scratch.
    OverwrittenWrite,
    /// A real device was marked while the host had an unmarked write.
    UnmarkedWrite,
    RedundantTransfer,
    PingPong,
}

impl Problem {
    pub fn rule(self) -> &'static str {
        match self {
            Self::StaleCopy | Self::StaleAccess | Self::StaleResize | Self::PartlySynced => "stale-read",
            Self::DiscardedUpdate | Self::OverruledUpdate | Self::LostUpdate => "discarded-update",
            Self::NeverMarked | Self::LostWrite | Self::OverwrittenWrite | Self::UnmarkedWrite => {
                "unmarked-write"
            }
            Self::RedundantTransfer => "redundant-transfer",
            Self::PingPong => "ping-pong",
        }
    }
}

/// A finding with the locations of its first occurrence. A report turns it into a [`kokkoscope_findings::Finding`].
#[derive(Clone)]
pub struct RawFinding {
    pub problem: Problem,
    /// No correct program would do the same.
    pub is_certain: bool,
    pub row: Id,
    /// The side that was read, marked or written.
    pub side: Side,
    pub at: RawLocation,
    /// What made the data differ, where if that is known, and on which side.
    pub cause: (ChangeKind, Option<RawLocation>),
    pub cause_side: Side,
    /// The sync or mark between the cause and the read.
    pub via: Option<RawLocation>,
    /// The mark that led to the sync in `via`.
    pub overruled: Option<RawLocation>,
    /// How many DualView events came before. This is set only where the guard has seen the write.
    pub events_before: Option<u64>,
    pub count: u64,
    pub syncs: SyncTotals,
}

impl RawFinding {
    pub fn new(problem: Problem, row: Id, side: Side, at: RawLocation) -> Self {
        let is_certain =
            !matches!(problem, Problem::DiscardedUpdate | Problem::OverwrittenWrite | Problem::UnmarkedWrite);
        let (cause, via, overruled, syncs) = Default::default();
        Self {
            problem,
            is_certain,
            row,
            side,
            at,
            cause,
            cause_side: side.other(),
            via,
            overruled,
            events_before: None,
            count: 1,
            syncs,
        }
    }

    pub fn severity(&self) -> Severity {
        match self.problem {
            Problem::RedundantTransfer | Problem::PingPong => Severity::Advice,
            _ if self.is_certain => Severity::Error,
            _ => Severity::Warning,
        }
    }
}

/// Findings with the same key are repeats.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    problem: Problem,
    is_certain: bool,
    row: Id,
    side: Side,
    /// The region and the kernel, and the digests of the stacks of the finding and its cause.
    locations: Option<([Id; 2], [u64; 2])>,
}

#[derive(Default)]
pub struct RawFindings {
    indices: HashMap<Key, usize>,
    pub all: Vec<RawFinding>,
}

impl RawFindings {
    /// Returns the finding's index. A new finding without a stack gets the caller's, so repeats need no unwinding.
    pub fn add(&mut self, mut finding: RawFinding) -> usize {
        let RawFinding { problem, is_certain, row, side, at: RawLocation { scope, .. }, .. } = finding;
        let frames = [scope.region, if scope.in_kernel { scope.kernel } else { 0 }];
        let stacks = [finding.at.digest(), finding.cause.1.as_ref().map_or(0, RawLocation::digest)];
        let mut key = Key { problem, is_certain, row, side, locations: Some((frames, stacks)) };
        if self.all.len() >= table_limit(MAX_FINDINGS) && !self.indices.contains_key(&key) {
            key.locations = None;
        }
        let index = *self.indices.entry(key).or_insert(self.all.len());
        match self.all.get_mut(index) {
            Some(first) => {
                first.count += finding.count;
                first.syncs = first.syncs.plus(finding.syncs);
            }
            None => {
                finding.at.stack.get_or_insert_with(Stack::here);
                self.all.push(finding);
            }
        }
        index
    }
}
