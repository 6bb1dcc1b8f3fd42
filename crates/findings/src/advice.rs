//! The advice on a DualView's transfers, which the sanitizer and the checker word alike.
//!
//! Each `cost` is that of all the syncs that the advice is about.

use crate::text::{bytes, seconds};
use crate::{Cost, Finding, Location, Severity};

/// A view gets [`ping_pong`] when its syncs have changed direction this often: four each way, in turn.
pub const PING_PONG_TURNS: u32 = 7;

/// `count` is the number of round trips.
pub fn ping_pong(label: String, count: u64, cost: Cost, locations: Vec<Location>) -> Finding {
    let message = format!("the view keeps crossing in both directions: {}", amount(cost));
    let fix = "do the work on one side, or sync less often".into();
    let finding = Finding::new("ping-pong", Severity::Advice, label, message, fix, locations);
    Finding { count, cost: Some(cost), ..finding }
}

/// `side` is the one that the syncs went to: `host` or `device`.
pub fn redundant_transfer(
    label: String,
    count: u64,
    cost: Cost,
    locations: Vec<Location>,
    side: &str,
) -> Finding {
    let message = format!("a sync to the {side} copied data that was already there: {}", amount(cost));
    let marked = if side == "host" { "device" } else { "host" };
    let fix = format!("call modify_{marked}() only where the data changes");
    let finding = Finding::new("redundant-transfer", Severity::Advice, label, message, fix, locations);
    Finding { count, cost: Some(cost), ..finding }
}

fn amount(cost: Cost) -> String {
    format!("{} in {}", bytes(cost.bytes), seconds(cost.seconds))
}
