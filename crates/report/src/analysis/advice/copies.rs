//! The rule `repeated-copies`: a copy between the host and a device repeats in half of the steps, or 10 times.
//!
//! At stake are the copies' own time, and the GPU's idle time as far as the host spent it in them.

use super::item::{Advice, RESTART_NS, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::analysis::times::Amount;
use crate::facts::copies::is_fill;
use crate::units::{count, size, time};
use kokkoscope_common::SpaceHandle;

pub fn repeated<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let is_host = |space: &str| SpaceHandle::new(space).is_host();
    let (mut all, mut own_ns, mut copies) = (Amount::default(), 0.0, Vec::new());
    for (at, row) in analysis.rows.iter().enumerate() {
        if let Some(copy) = row.transfer.as_ref().filter(|copy| is_host(&copy.to) != is_host(&copy.from))
            && !is_fill(row)
            && analysis.mean(row.calls()) >= analysis.least_repeats().min(10.0)
        {
            let amount = analysis.amount(row);
            // The host also prepares a copy. The rest of its time there may be a wait for earlier kernels.
            let ns = amount.host.min(amount.time + amount.calls * RESTART_NS).max(amount.time);
            all += amount;
            own_ns += ns;
            copies.push((at, copy, amount, ns));
        }
    }
    if !analysis.matters(own_ns) {
        return None;
    }
    let summary = match analysis.profile.source.is_stack() {
        true => format!("{} repeated copies take {}.", count(all.calls), time(own_ns)),
        false => format!("{} repeated copies move {}.", count(all.calls), size(all.bytes)),
    };
    let cases = largest(copies, |it| it.3).into_iter().map(|(at, copy, amount, _)| {
        let (subject, times) = (Subject::Row(at), count(amount.calls));
        analysis.case(
            subject,
            format!(
                "{times} times from {} to {}, {}",
                copy.from,
                copy.to,
                analysis.work_time(&subject, amount.time)
            ),
        )
    });
    // Without a copy the host need not wait, and its own work can then hide behind the kernels.
    let idle_ns = analysis.profile.device.map_or(0.0, |device| analysis.mean(device.idle_ns));
    let at_stake_ns = own_ns.max((all.time + idle_ns).min(all.host));
    let remedy =
        "Keep the data on the device between steps, and copy only what the host needs, when it needs it.";
    Some(analysis.advice(
        ("repeated-copies", "Repeated copies between host and device"),
        at_stake_ns,
        (summary, cases),
        remedy,
    ))
}
