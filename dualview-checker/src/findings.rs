//! What was found, grouped and counted.

use crate::ledger::Traffic;
use crate::names::{Id, Site};
use crate::state::Side;
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_common::boundary::table_limit;
use kokkoscope_profile::formats::findings::Severity;

pub const RULES: [&str; 5] =
    ["stale-read", "discarded-update", "unmarked-write", "redundant-transfer", "ping-pong"];

/// Past this many groups, a new place joins its view's group.
const MAX_GROUPS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Problem {
    StaleCopy,
    StaleAccess,
    DiscardedUpdate,
    UnmarkedWrite,
    /// A sync overwrote an unmarked write to the stale side, which may have been scratch space.
    OverwrittenWrite,
    RedundantTransfer,
    PingPong,
}

impl Problem {
    pub fn rule(self) -> &'static str {
        match self {
            Self::StaleCopy | Self::StaleAccess => RULES[0],
            Self::DiscardedUpdate => RULES[1],
            Self::UnmarkedWrite | Self::OverwrittenWrite => RULES[2],
            Self::RedundantTransfer => RULES[3],
            Self::PingPong => RULES[4],
        }
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::StaleCopy | Self::StaleAccess | Self::UnmarkedWrite => Severity::Error,
            Self::DiscardedUpdate | Self::OverwrittenWrite => Severity::Warning,
            Self::RedundantTransfer | Self::PingPong => Severity::Advice,
        }
    }
}

/// The last thing that changed a view's state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    pub how: How,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum How {
    #[default]
    Created,
    Marked,
    Resized,
    Synced,
}

/// A group of findings, with the places of its first.
#[derive(Clone)]
pub struct Finding {
    pub problem: Problem,
    pub row: Id,
    /// The side that was read, marked or written.
    pub side: Side,
    pub site: Site,
    pub stack: Option<Stack>,
    pub cause: Change,
    pub count: u64,
    pub traffic: Traffic,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(Problem, Id, Side, Option<([Id; 2], u64)>);

#[derive(Default)]
pub struct Findings {
    positions: HashMap<Key, usize>,
    pub groups: Vec<Finding>,
}

impl Findings {
    /// Returns the group's position. Without a stack, the first of a group gets the caller's.
    pub fn add(&mut self, mut finding: Finding) -> usize {
        let Finding { problem, row, side, site, .. } = finding;
        let frames = [site.region, if site.in_kernel { site.kernel } else { 0 }];
        let mut key =
            Key(problem, row, side, Some((frames, finding.stack.as_ref().map_or(0, Stack::digest))));
        if self.groups.len() >= table_limit(MAX_GROUPS) && !self.positions.contains_key(&key) {
            key.3 = None;
        }
        let position = *self.positions.entry(key).or_insert(self.groups.len());
        match self.groups.get_mut(position) {
            Some(group) => {
                group.count += finding.count;
                group.traffic = group.traffic.plus(finding.traffic);
            }
            None => {
                finding.stack.get_or_insert_with(Stack::here);
                self.groups.push(finding);
            }
        }
        position
    }
}
