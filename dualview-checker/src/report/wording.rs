//! What each finding says: what happened, where, and the call that is missing.

use crate::tracker::{
    ChangeKind, Id, Names, Problem, RawFinding, RawLocation, Scope, Side, SyncTotals, Tracker,
};
use kokkoscope_common::clock::Reading;
use kokkoscope_findings::{Cost, Finding, Location, advice, short_kernel_name};

pub(super) struct Wording<'a> {
    pub tracker: &'a Tracker,
    pub names: &'a Names,
    pub time: Reading,
}

impl Wording<'_> {
    pub fn cost(&self, SyncTotals { syncs, bytes, ticks }: SyncTotals) -> Cost {
        Cost { syncs, bytes, seconds: self.time.ns(ticks) as f64 / 1e9 }
    }

    pub fn finding(&self, finding: &RawFinding) -> Finding {
        let RawFinding { problem, count, side, .. } = *finding;
        let (label, locations) = (self.tracker.rows.labels.name(finding.row), self.locations(finding));
        let cost = self.cost(finding.syncs);
        match message_and_fix(finding) {
            Some((message, fix)) => {
                let worded = Finding::new(problem.rule(), finding.severity(), label, message, fix, locations);
                Finding { count, cost: (cost.syncs > 0).then_some(cost), ..worded }
            }
            None if problem == Problem::PingPong => advice::ping_pong(label, count, cost, locations),
            None => advice::redundant_transfer(label, count, cost, locations, side.name()),
        }
    }

    fn locations(&self, finding: &RawFinding) -> Vec<Location> {
        let role = match finding.problem {
            Problem::DiscardedUpdate | Problem::UnmarkedWrite => "marked",
            Problem::StaleResize => "resized",
            Problem::OverwrittenWrite | Problem::RedundantTransfer => "synced",
            Problem::PingPong => return self.busiest_locations(finding.row),
            _ => "read",
        };
        let cause = match finding.cause.0 {
            ChangeKind::Created => "created",
            ChangeKind::Marked => "modified",
            ChangeKind::Resized => "resized",
            ChangeKind::Synced => "last synced",
            ChangeKind::Wrote => "written",
            ChangeKind::WroteSince => "written at or after",
        };
        let via = if finding.problem == Problem::OverruledUpdate { "marked" } else { "synced" };
        let locations = [
            (role, Some(&finding.at)),
            (cause, finding.cause.1.as_ref()),
            ("marked", finding.overruled.as_ref()),
            (via, finding.via.as_ref()),
        ];
        locations.into_iter().filter_map(|(role, location)| Some(self.location(role, location?))).collect()
    }

    /// Where most bytes were synced in each direction. Without the guard, only the region is known.
    fn busiest_locations(&self, row: Id) -> Vec<Location> {
        let busiest = |(side, role): (Side, _)| {
            let in_code =
                self.tracker.rows.busiest_location(row, side).and_then(|id| self.tracker.locations.get(id));
            let in_region = || {
                let regions = self.tracker.rows.regions(row);
                let &(region, _) = regions.max_by_key(|(_, syncs)| (syncs[side].bytes, syncs[side].syncs))?;
                Some(RawLocation { scope: Scope { region, ..Scope::default() }, stack: None })
            };
            Some(self.location(role, &in_code.or_else(in_region)?))
        };
        [(Side::Device, "to device"), (Side::Host, "to host")].into_iter().filter_map(busiest).collect()
    }

    fn location(&self, role: &'static str, RawLocation { scope, stack }: &RawLocation) -> Location {
        let name = |kernel: Id| (kernel != 0).then(|| short_kernel_name(&self.names.kernels.name(kernel)));
        let (kernel, after_kernel) =
            if scope.in_kernel { (name(scope.kernel), None) } else { (None, name(scope.kernel)) };
        Location::new(role, stack.as_ref(), kernel, self.names.path(scope.region))
            .between(after_kernel, name(scope.next_kernel))
    }
}

/// Returns `None` for advice, whose words the sanitizer shares.
fn message_and_fix(finding: &RawFinding) -> Option<(String, String)> {
    let (side, other) = (finding.side.name(), finding.side.other().name());
    let changes = match finding.cause.0 {
        ChangeKind::Resized => format!("a resize has left the data on the {other} side only"),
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
        _ if tracker.rows.iter().any(|(_, row)| row.was_checked) => return None,
        _ => "no DualView had two known copies of its own",
    })
}
