//! What each finding says: what happened, where, and the call that is missing.

use super::text::{bytes, seconds};
use crate::findings::{Finding, How, Problem};
use crate::ledger::Traffic;
use crate::names::{Id, Names, Site};
use crate::state::Side;
use crate::tracker::Tracker;
use kokkoscope_callsite::{Code, Stack};
use kokkoscope_common::clock::Reading;
use kokkoscope_profile::formats::findings::{self as file, Cost, Location};

pub(super) struct Wording<'a> {
    pub tracker: &'a Tracker,
    pub names: &'a Names,
    pub time: Reading,
}

impl Wording<'_> {
    pub fn cost(&self, Traffic { syncs, bytes, ticks }: Traffic) -> Cost {
        Cost { syncs, bytes, seconds: self.time.ns(ticks) as f64 / 1e9 }
    }

    pub fn entry(&self, finding: &Finding) -> file::Finding {
        let Finding { problem, count, .. } = *finding;
        let cost = self.cost(finding.traffic);
        let (message, fix) = message_and_fix(finding, cost);
        file::Finding {
            rule: problem.rule().into(),
            severity: problem.severity(),
            label: self.tracker.ledger.labels.name(finding.row),
            count,
            message,
            fix,
            places: self.places(finding),
            cost: (cost.syncs > 0).then_some(cost),
            ranks: Default::default(),
        }
    }

    fn places(&self, finding: &Finding) -> Vec<Location> {
        let role = match finding.problem {
            Problem::StaleCopy | Problem::StaleAccess => "read",
            Problem::DiscardedUpdate | Problem::UnmarkedWrite => "marked",
            Problem::OverwrittenWrite | Problem::RedundantTransfer => "synced",
            Problem::PingPong => return self.busiest_regions(finding.row),
        };
        let cause = match finding.cause.how {
            How::Created => "created",
            How::Marked => "modified",
            How::Resized => "resized",
            How::Synced => "last synced",
        };
        let code = finding.stack.as_ref().map(Stack::application_code).unwrap_or_default();
        vec![self.location(role, finding.site, code), self.location(cause, finding.cause.site, Vec::new())]
    }

    fn busiest_regions(&self, row: Id) -> Vec<Location> {
        let busiest = |(side, role): (Side, _)| {
            let &(region, _) = self
                .tracker
                .ledger
                .regions(row)
                .max_by_key(|(_, traffic)| (traffic[side].bytes, traffic[side].syncs))?;
            Some(self.location(role, Site { region, ..Site::default() }, Vec::new()))
        };
        [(Side::Device, "to device"), (Side::Host, "to host")].into_iter().filter_map(busiest).collect()
    }

    fn location(&self, role: &'static str, site: Site, mut callers: Vec<Code>) -> Location {
        let code = (!callers.is_empty()).then(|| callers.remove(0));
        let name = |kernel: Id| (kernel != 0).then(|| self.names.kernels.name(kernel));
        let region = self.names.path(site.region);
        let (kernel, after_kernel) =
            if site.in_kernel { (name(site.kernel), None) } else { (None, name(site.kernel)) };
        let before_kernel = name(site.next_kernel);

        let quoted =
            |words: &str, name: &Option<String>| name.as_ref().map(|name| format!("{words} \"{name}\""));
        let parts = [
            code.as_ref().map(Code::description),
            quoted("in kernel", &kernel),
            quoted("in region", &region).or(Some("outside any region".to_owned())),
            quoted("after kernel", &after_kernel),
            quoted("before kernel", &before_kernel),
        ];
        let description = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        Location {
            role: role.into(),
            description,
            region,
            kernel,
            after_kernel,
            before_kernel,
            code: code.unwrap_or_default(),
            callers,
        }
    }
}

fn message_and_fix(finding: &Finding, cost: Cost) -> (String, String) {
    let (side, other) = (finding.side.name(), finding.side.other().name());
    let changes = match finding.cause.how {
        How::Resized => format!("a resize has left the data on the {other} side only"),
        _ => format!("the {other} side has changes that were not synced"),
    };
    let cost = format!("{} in {}", bytes(cost.bytes), seconds(cost.seconds));
    match finding.problem {
        Problem::StaleCopy => (
            format!("a deep copy read the {side} side while {changes}"),
            format!("call sync_{side}() before the copy"),
        ),
        Problem::StaleAccess => (
            format!("the {side} side was read while {changes}"),
            format!("call sync_{side}() before the read"),
        ),
        Problem::DiscardedUpdate => (
            format!("the {side} side was marked as modified while {changes}"),
            format!("call sync_{side}() before the write; if clear_sync_state() was called, this is meant"),
        ),
        Problem::UnmarkedWrite => (
            format!("the {side} side was written and never marked, and then the {other} side was marked"),
            format!(
                "call modify_{side}() with the write, and sync_{other}() before the {other} side is used"
            ),
        ),
        Problem::OverwrittenWrite => (
            format!("the {side} side was written while stale and never marked, and a sync overwrote it"),
            format!("call sync_{side}() before the write and modify_{side}() with it"),
        ),
        Problem::RedundantTransfer => (
            format!("a sync to the {side} copied data that was already there: {cost}"),
            format!("call modify_{other}() only where the data changes"),
        ),
        Problem::PingPong => (
            format!("the view keeps crossing in both directions: {cost}"),
            "do the work on one side, or sync less often".to_owned(),
        ),
    }
}

pub(super) fn why_nothing_was_checked(tracker: &Tracker) -> Option<&'static str> {
    let counts = tracker.counts;
    Some(match (counts.events, counts.dual_views, counts.with_two_copies) {
        (0, 0, _) => "the run sent no DualView events, because it made no DualView",
        (0, _, 0) => {
            "the run sent no DualView events, because each DualView has only one copy, as on a host-only build; \
             run on a GPU, or on the fake device of kokkoscope/fake_device.hpp"
        }
        (0, _, _) => "the run sent no DualView events, because no DualView was ever marked as modified",
        _ if tracker.ledger.rows().any(|(_, row)| row.was_checked) => return None,
        _ => "no DualView had two known copies of its own",
    })
}
