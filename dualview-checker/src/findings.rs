//! What was found, grouped and counted.

use crate::ledger::Traffic;
use crate::names::{Id, Site};
use crate::places::Place;
use crate::state::Side;
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::table_limit;
use kokkoscope_findings::Severity;

/// Past this many groups, a new place joins its view's group.
const MAX_GROUPS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Problem {
    StaleCopy,
    StaleAccess,
    /// A resize kept the side that lacks a write.
    StaleResize,
    /// A read of what a sync of a subview has left out.
    PartlySynced,
    /// Both sides are marked.
    DiscardedUpdate,
    /// A read that misses a write whose mark the other side's has replaced.
    OverruledUpdate,
    /// A read of the older values that a sync has put over such a write.
    LostUpdate,
    /// A read that misses a write without a mark.
    NeverMarked,
    /// A read of the older values that a sync has put over such a write.
    LostWrite,
    /// That sync itself. The write may have been scratch.
    OverwrittenWrite,
    /// A real device was marked while the host had such a write.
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

/// The last thing that changed a view's state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    pub how: How,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum How {
    #[default]
    Created,
    Marked,
    Resized,
    Synced,
    Wrote,
    /// That kernel, or later work on a real GPU.
    WroteSince,
}

/// A group of findings, with the places of its first.
#[derive(Clone)]
pub struct Finding {
    pub problem: Problem,
    /// If not, a correct program could do the same.
    pub is_certain: bool,
    pub row: Id,
    /// The side that was read, marked or written.
    pub side: Side,
    pub at: Place,
    /// What made the data differ, where if that is known, and on which side.
    pub cause: (How, Option<Place>),
    pub cause_side: Side,
    /// The sync or mark between the cause and the read.
    pub via: Option<Place>,
    /// The mark that led to that sync.
    pub overruled: Option<Place>,
    /// Where the guard judged by the data: how many DualView events came before.
    pub moment: Option<u64>,
    pub count: u64,
    pub traffic: Traffic,
}

impl Finding {
    pub fn new(problem: Problem, row: Id, side: Side, at: Place) -> Self {
        let is_certain =
            !matches!(problem, Problem::DiscardedUpdate | Problem::OverwrittenWrite | Problem::UnmarkedWrite);
        let (cause, via, overruled, traffic) = Default::default();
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
            moment: None,
            count: 1,
            traffic,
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(Problem, bool, Id, Side, Option<([Id; 2], [u64; 2])>);

#[derive(Default)]
pub struct Findings {
    positions: HashMap<Key, usize>,
    pub groups: Vec<Finding>,
}

impl Findings {
    /// Returns the group's position. Without a stack, the first of a group gets the caller's.
    pub fn add(&mut self, mut finding: Finding) -> usize {
        let Finding { problem, is_certain, row, side, at: Place { site, .. }, .. } = finding;
        let frames = [site.region, if site.in_kernel { site.kernel } else { 0 }];
        let stacks = [finding.at.digest(), finding.cause.1.as_ref().map_or(0, Place::digest)];
        let mut key = Key(problem, is_certain, row, side, Some((frames, stacks)));
        if self.groups.len() >= table_limit(MAX_GROUPS) && !self.positions.contains_key(&key) {
            key.4 = None;
        }
        let position = *self.positions.entry(key).or_insert(self.groups.len());
        match self.groups.get_mut(position) {
            Some(group) => {
                group.count += finding.count;
                group.traffic = group.traffic.plus(finding.traffic);
            }
            None => {
                finding.at.stack.get_or_insert_with(Stack::here);
                self.groups.push(finding);
            }
        }
        position
    }
}
