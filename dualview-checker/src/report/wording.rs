//! What each finding says: what happened, where, and the call that is missing.

use crate::findings::{Finding, How, Problem};
use crate::ledger::Traffic;
use crate::names::{Id, Names, Site};
use crate::places::Place;
use crate::state::Side;
use crate::tracker::Tracker;
use kokkoscope_common::clock::Reading;
use kokkoscope_findings::{self as file, Cost, Location, advice, short_kernel_name};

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
        let Finding { problem, count, side, .. } = *finding;
        let (label, places) = (self.tracker.ledger.labels.name(finding.row), self.places(finding));
        let cost = self.cost(finding.traffic);
        match message_and_fix(finding) {
            Some((message, fix)) => {
                let entry =
                    file::Finding::new(problem.rule(), finding.severity(), label, message, fix, places);
                file::Finding { count, cost: (cost.syncs > 0).then_some(cost), ..entry }
            }
            None if problem == Problem::PingPong => advice::ping_pong(label, count, cost, places),
            None => advice::redundant_transfer(label, count, cost, places, side.name()),
        }
    }

    fn places(&self, finding: &Finding) -> Vec<Location> {
        let role = match finding.problem {
            Problem::DiscardedUpdate | Problem::UnmarkedWrite => "marked",
            Problem::StaleResize => "resized",
            Problem::OverwrittenWrite | Problem::RedundantTransfer => "synced",
            Problem::PingPong => return self.busiest_places(finding.row),
            _ => "read",
        };
        let cause = match finding.cause.0 {
            How::Created => "created",
            How::Marked => "modified",
            How::Resized => "resized",
            How::Synced => "last synced",
            How::Wrote => "written",
            How::WroteSince => "written at or after",
        };
        let via = if finding.problem == Problem::OverruledUpdate { "marked" } else { "synced" };
        let places = [
            (role, Some(&finding.at)),
            (cause, finding.cause.1.as_ref()),
            ("marked", finding.overruled.as_ref()),
            (via, finding.via.as_ref()),
        ];
        places.into_iter().filter_map(|(role, place)| Some(self.location(role, place?))).collect()
    }

    fn busiest_places(&self, row: Id) -> Vec<Location> {
        let busiest = |(side, role): (Side, _)| {
            let in_region = || {
                let regions = self.tracker.ledger.regions(row);
                let &(region, _) =
                    regions.max_by_key(|(_, traffic)| (traffic[side].bytes, traffic[side].syncs))?;
                Some(Place { site: Site { region, ..Site::default() }, stack: None })
            };
            Some(self.location(role, &self.tracker.busiest_place(row, side).or_else(in_region)?))
        };
        [(Side::Device, "to device"), (Side::Host, "to host")].into_iter().filter_map(busiest).collect()
    }

    fn location(&self, role: &'static str, Place { site, stack }: &Place) -> Location {
        let name = |kernel: Id| (kernel != 0).then(|| short_kernel_name(&self.names.kernels.name(kernel)));
        let (kernel, after_kernel) =
            if site.in_kernel { (name(site.kernel), None) } else { (None, name(site.kernel)) };
        Location::new(role, stack.as_ref(), kernel, self.names.path(site.region))
            .between(after_kernel, name(site.next_kernel))
    }
}

/// `None` for advice, whose words the sanitizer shares.
fn message_and_fix(finding: &Finding) -> Option<(String, String)> {
    let (side, other) = (finding.side.name(), finding.side.other().name());
    let changes = match finding.cause.0 {
        How::Resized => format!("a resize has left the data on the {other} side only"),
        _ => format!("the {other} side has changes that were not synced"),
    };
    let (written, unwritten) = (finding.cause_side.name(), finding.cause_side.other().name());
    let mark_it = format!(
        "call modify_{written}() with the write, and sync_{unwritten}() before the {unwritten} side is used"
    );
    let sync_first = format!("call sync_{unwritten}() before the {unwritten} side is written and marked");
    let unless =
        |meant: &str| if finding.is_certain { String::new() } else { format!("; if {meant}, this is meant") };
    Some(match finding.problem {
        Problem::StaleCopy => (
            format!("a deep copy read the {side} side while {changes}"),
            format!("call sync_{side}() before the copy"),
        ),
        Problem::StaleAccess => (
            format!("the {side} side was read while {changes}"),
            format!("call sync_{side}() before the read") + &unless("a kernel has written those values"),
        ),
        Problem::DiscardedUpdate => (
            format!("the {side} side was marked as modified while {changes}"),
            format!("call sync_{side}() before the write; if clear_sync_state() was called, this is meant"),
        ),
        Problem::StaleResize => (
            format!("a resize kept the {side} side, which lacks a write to the {written} side"),
            format!(
                "call modify_{written}() with the write, and sync before the resize; if the contents are not needed, call realloc()"
            ),
        ),
        Problem::PartlySynced => (
            format!(
                "the {side} side was read outside the part that was synced; the sync of a subview clears the mark of the whole view"
            ),
            format!("call sync_{side}() on the whole view"),
        ),
        Problem::OverruledUpdate => (
            format!(
                "the {side} side was read without a write to the {other} side, whose mark modify_{side}() had replaced"
            ),
            sync_first + &unless("the device left these elements alone"),
        ),
        Problem::LostUpdate => (
            format!(
                "a sync put older {unwritten} values over a marked write to the {written} side, and they were read"
            ),
            sync_first + &unless("the device left these elements alone"),
        ),
        Problem::NeverMarked => (
            format!(
                "the {other} side was written and never marked, so the {side} side was read with older values"
            ),
            mark_it + &unless(&format!("the {other} side is only a send buffer")),
        ),
        Problem::LostWrite => (
            format!(
                "the {written} side was written and never marked, a sync overwrote it, and the result was read"
            ),
            mark_it,
        ),
        Problem::OverwrittenWrite => (
            format!("the {side} side was written and never marked, and a sync overwrote it"),
            format!("call sync_{side}() before the write and modify_{side}() with it")
                + &unless("it was scratch"),
        ),
        Problem::UnmarkedWrite => (
            format!("the {side} side was written and never marked, and then the {other} side was marked"),
            mark_it + &unless("it was scratch"),
        ),
        Problem::RedundantTransfer | Problem::PingPong => return None,
    })
}

pub(super) fn why_nothing_was_checked(tracker: &Tracker) -> Option<&'static str> {
    let counts = tracker.counts;
    Some(match (counts.events, counts.dual_views, counts.with_two_copies) {
        (0, 0, _) => "the run sent no DualView events, because it made no DualView",
        (0, _, 0) => {
            "the run sent no DualView events, because each DualView has only one copy, as on a host-only build; \
             run on a GPU, or configure with `kokkoscope cmake`"
        }
        _ if counts.compared > 0 => return None,
        (0, _, _) => "the run sent no DualView events, because no DualView was ever marked as modified",
        _ if tracker.ledger.rows().any(|(_, row)| row.was_checked) => return None,
        _ => "no DualView had two known copies of its own",
    })
}
