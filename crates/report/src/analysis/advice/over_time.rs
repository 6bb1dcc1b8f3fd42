//! Rules on what a mean over the run hides.
//!
//! - `stall`: one call or gap takes `LEAST_STALL`, and `STALL_FACTOR` times as long as its others. That call is
//!   at stake.
//! - `slowdown`: a kernel's calls get steadily longer, to `LEAST_SLOWDOWN` times their first time. The excess
//!   over its first calls is at stake.
//! - `more-calls`: a kernel's calls per step rise steadily by that same factor, and the steps get half as long
//!   again. The excess over the first steps is at stake.
//! - `long-set-up`: the set-up takes `LEAST_SET_UP`. All of it is at stake.

use super::item::{Advice, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::units::{count, counted, percent, ratio, time};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{History, Stats};

/// A stall must reach both this time and this share of the loop, since a busy machine makes shorter pauses.
const LEAST_STALL: (f64, f64) = (50e6, 0.1);
/// A stall is this many times as long as the other calls of its frame or gap.
const STALL_FACTOR: f64 = 10.0;
const LEAST_SLOWDOWN: f64 = 2.0;
const LEAST_SHARE_OF_SLOWDOWN: f64 = 0.05;
/// The set-up matters from this time, and from this share of the run.
const LEAST_SET_UP: (f64, f64) = (250e6, 0.5);

/// Whether one call is most of the time of these calls in the loop.
pub(super) fn is_stall(analysis: &Analysis<'_>, stats: &Stats) -> bool {
    let (longest, of_its_rank) = (stats.max_ns as f64, analysis.profile.spread(stats).max_ns as f64);
    let usual = ratio(of_its_rank - longest, analysis.mean(stats.calls) - 1.0);
    analysis.steady_loop().is_some()
        && longest >= LEAST_STALL.0.max(LEAST_STALL.1 * analysis.host.wall)
        && longest >= (of_its_rank / 2.0).max(STALL_FACTOR * usual)
}

pub fn stalls<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    // A wait for a GPU or for another rank is the effect of a stall, and not its cause.
    let is_work = |kind: FrameType| kind.is_kernel() || kind == FrameType::Copy;
    let nodes =
        analysis.nodes().filter(|(index, node)| is_work(node.kind) && !analysis.is_enclosed[*index as usize]);
    let of_nodes = nodes.map(|(index, node)| {
        (Subject::Row(analysis.row_of[index as usize]), node.work(), node.work_history())
    });
    let of_gaps = analysis.profile.gaps.iter().map(|gap| (Subject::Gap(gap), &gap.host, &gap.history));
    let stalls = Vec::from_iter(of_nodes.chain(of_gaps).filter(|(_, stats, _)| is_stall(analysis, stats)));
    let at_stake_ns = stalls.iter().map(|(_, stats, _)| stats.max_ns as f64).reduce(|a, b| a + b)?;
    let summary = format!(
        "The loop is held up {}, for {}.",
        if stalls.len() == 1 { "once".into() } else { counted(stalls.len() as f64, "time") },
        time(at_stake_ns)
    );
    let cases =
        largest(stalls, |(_, stats, _)| stats.max_ns as f64).into_iter().map(|(subject, stats, history)| {
            let start = history
                .0
                .iter()
                .max_by_key(|slice| slice.max)
                .map_or(0, |slice| slice.from + (slice.to - slice.from).saturating_sub(slice.max) / 2);
            let (others, rest_ns) = (
                analysis.mean(stats.calls) - 1.0,
                analysis.profile.spread(stats).max_ns.saturating_sub(stats.max_ns),
            );
            let usual = (others >= 1.0).then(|| {
                format!("; its {} other times take {} each", count(others), time(rest_ns as f64 / others))
            });
            let stall = format!(
                "one stall of {}, about {} into the run",
                time(stats.max_ns as f64),
                time(start as f64)
            );
            analysis.case(subject, stall + &usual.unwrap_or_default())
        });
    let remedy = "Look for what happens there only once, such as a checkpoint or a first use, or for a pause of the machine. \
                  It counts in the time per step.";
    Some(analysis.advice(("stall", "One long stall"), at_stake_ns, (summary, cases), remedy))
}

/// Returns the median time of a call in each tenth of the calls.
fn tenths(history: &History) -> Option<[f64; 10]> {
    let (all, mut before, mut parts) = (history.sum().calls as f64, 0.0, [const { Vec::new() }; 10]);
    for slice in &history.0 {
        let part = |calls: f64| ((10.0 * ratio(calls, all)) as usize).min(9);
        let after = before + slice.calls as f64;
        for times in &mut parts[part(before)..=part((after - 1.0).max(before))] {
            times.push(ratio(slice.total as f64, slice.calls as f64));
        }
        before = after;
    }
    for times in &mut parts {
        times.sort_by(f64::total_cmp);
    }
    parts.iter().all(|times| !times.is_empty()).then(|| parts.map(|times| times[times.len() / 2]))
}

pub fn slowdown<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    analysis.steady_loop()?;
    let kernels =
        analysis.nodes().filter(|(_, node)| node.kind.is_kernel() && analysis.mean(node.calls()) >= 20.0);
    let slowed = kernels.filter_map(|(index, node)| {
        let (history, times) = (node.work_history(), tenths(node.work_history())?);
        // Each tenth is compared with one well before it, so that noise between neighbours does no harm.
        let rises = (3..10).all(|at| times[at] > 0.9 * times[at - 3]) && times[7] >= 1.5 * times[0];
        let mean = |at: &kokkoscope_profile::Slice| ratio(at.total as f64, at.calls as f64);
        let first = history.0.iter().take(3).map(mean).fold(times[0], f64::min);
        let last = history.0.last().map(mean)?.clamp(times[9], times[9].max(2.0 * times[9] - times[8]));
        let lost_ns = analysis.mean(node.work_ns()) - first * analysis.mean(node.work().calls);
        (rises && times[9] >= LEAST_SLOWDOWN * times[0] && analysis.share(lost_ns) >= LEAST_SHARE_OF_SLOWDOWN)
            .then_some((Subject::Row(analysis.row_of[index as usize]), first, last, lost_ns))
    });
    let slowed = Vec::from_iter(slowed);
    let at_stake_ns = slowed.iter().map(|it| it.3).reduce(|a, b| a + b).filter(|&ns| analysis.matters(ns))?;
    let summary =
        format!("The calls of {} take longer as the loop goes on.", counted(slowed.len() as f64, "kernel"));
    let cases = largest(slowed, |it| it.3).into_iter().map(|(subject, first, last, _)| {
        let [from, to] = [first, last].map(|ns| analysis.work_time(&subject, ns));
        analysis.case(
            subject,
            format!(
                "{from} a call at the start and {to} at the end, {:.0} times as long",
                ratio(last, first)
            ),
        )
    });
    let remedy = "Unless the problem grows, its data may be losing its order or its balance: sort or rebalance it now and then. \
                  A longer run will be slower than this mean.";
    Some(analysis.advice(("slowdown", "A kernel slows down"), at_stake_ns, (summary, cases), remedy))
}

/// A kernel can keep its speed and be called more often, as when a solver needs more and more iterations.
pub fn more_calls<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let steady = analysis.steady_loop().filter(|it| it.steps >= 20)?;
    let fifths = [0.0, 0.2, 0.4, 0.6, 0.8].map(|from| steady.time_after(from)..steady.time_after(from + 0.2));
    let kernels = analysis.nodes().filter(|(_, node)| node.kind.is_kernel());
    let risen = kernels.filter_map(|(index, node)| {
        let calls = fifths.each_ref().map(|fifth| analysis.mean(node.history.within(fifth).sum().calls));
        let lost_ns = analysis.mean(node.work_ns()) * (1.0 - ratio(5.0 * calls[0], calls.iter().sum()));
        let [first, last] = [calls[0], calls[4]].map(|calls| 5.0 * calls / steady.steps as f64);
        let rises = calls.is_sorted() && calls[2] > calls[0] && first > 0.5 && last >= LEAST_SLOWDOWN * first;
        (rises && analysis.share(lost_ns) >= LEAST_SHARE_OF_SLOWDOWN).then_some((
            Subject::Row(analysis.row_of[index as usize]),
            first,
            last,
            lost_ns,
        ))
    });
    let risen = Vec::from_iter(risen);
    if !analysis.matters(risen.iter().map(|it| it.3).sum()) {
        return None;
    }
    let [first, last] = [&fifths[0], &fifths[4]].map(|it| it.end.saturating_sub(it.start) as f64);
    let summary = format!(
        "A step takes {} in the first fifth of the loop, and {} in the last.",
        time(5.0 * first / steady.steps as f64),
        time(5.0 * last / steady.steps as f64)
    );
    let cases = largest(risen, |it| it.3).into_iter().map(|(subject, first, last, _)| {
        analysis.case(
            subject,
            format!("about {first:.0} calls a step in the first fifth, and {last:.0} in the last"),
        )
    });
    let remedy = "If a solver needs more and more iterations, renew its preconditioner or its first guess more often. \
                  A longer run will be slower than this mean.";
    // The steps get longer within the first fifth too.
    let at_first_pace_ns = 20.0 * steady.time_after(0.05).saturating_sub(steady.time_after(0.0)) as f64;
    let at_stake_ns = analysis.host.wall - at_first_pace_ns.min(5.0 * first);
    (last >= 1.5 * first).then(|| {
        analysis.advice(
            ("more-calls", "Steps take more and more calls"),
            at_stake_ns,
            (summary, cases),
            remedy,
        )
    })
}

pub fn long_set_up<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let set_up = analysis.phases.get(1).filter(|_| analysis.profile.partial.is_none())?;
    let (ns, share) = (set_up.host.wall, analysis.share(set_up.host.wall));
    if ns < LEAST_SET_UP.0 || share < LEAST_SET_UP.1 {
        return None;
    }
    let costs = largest(set_up.costs(), |cost| cost.ns() as f64);
    let cases = costs.iter().filter(|cost| set_up.share(set_up.mean(cost.ns())) >= 0.05).map(|cost| {
        let time = set_up.work_time(&cost.subject, set_up.mean(cost.ns()));
        set_up.case(cost.subject, format!("{time} in {}", counted(set_up.mean(cost.calls), "call")))
    });
    let summary = format!("The set-up takes {} of the {}.", percent(share), analysis.phase_name);
    let remedy =
        "If your real runs have more steps, profile one of those. If not, the set-up is the place to start.";
    let advice = set_up.advice(("long-set-up", "Most of the time is set-up"), ns, (summary, cases), remedy);
    Some(Advice { share, share_of: analysis.phase_name.clone(), ..advice })
}
