//! The rule `imbalance`: ranks that have cores of their own wait for each other for `LEAST_IMBALANCE`.
//!
//! The waiting is at stake. Where the ranks' MPI calls cannot be matched, the slowest rank's excess over the
//! mean is.

use super::item::{Advice, Case, largest};
use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::analysis::waiting_causes::WaitingCause;
use crate::units::time;
use kokkoscope_common::FrameType;

/// Noise alone makes ranks differ by less than this time, or this share of the loop.
const LEAST_IMBALANCE: (f64, f64) = (10e6, 0.05);
const RULE: (&str, &str) = ("imbalance", "Uneven work between ranks");

pub fn between_ranks<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    // Ranks on one core wait for their turn on it, however even their work is.
    if analysis.shared_cores().is_some() {
        return None;
    }
    let is_large = |it: &Advice<'_>| it.at_stake_ns >= LEAST_IMBALANCE.0 && it.share >= LEAST_IMBALANCE.1;
    let of_totals = from_totals(analysis).filter(is_large);
    let least_ns = of_totals.as_ref().map_or(0.0, |it| it.at_stake_ns);
    from_waiting(analysis, least_ns).filter(is_large).or(of_totals)
}

/// A cost that differs between the ranks also makes the others wait, and a fix saves that too.
pub fn with_waiting<'a>(analysis: &Analysis<'a>, mut advice: Advice<'a>) -> Advice<'a> {
    let subjects = &advice.subjects.0;
    let excess_ns = |subject: &Subject<'_>| match *subject {
        Subject::Row(at) => analysis.excess_ns(analysis.rows[at].work()),
        Subject::Gap(gap) => analysis.excess_ns(&gap.host),
    };
    let is_named = |cause: WaitingCause<'_>| {
        subjects.iter().any(|it| analysis.subject_name(it) == analysis.subject_name(&cause.subject))
    };
    let caused = analysis.waiting().iter().filter(|&(&row, waiting)| {
        analysis.matters(waiting.ns) && analysis.cause_of_waiting(row).is_some_and(is_named)
    });
    let waiting_ns =
        caused.map(|(_, waiting)| waiting.ns).sum::<f64>().max(subjects.iter().map(excess_ns).sum());
    let waiting_ns = waiting_ns.min(advice.at_stake_ns * (analysis.profile.processes() - 1) as f64);
    if analysis.matters(waiting_ns) {
        advice.evidence[0] +=
            &format!(" It differs between the ranks, which costs up to {} more.", time(waiting_ns));
        advice.at_stake_ns = (advice.at_stake_ns + waiting_ns).min(analysis.host.wall);
        advice.share = analysis.share(advice.at_stake_ns);
    }
    advice
}

/// Advises from the waiting in matched MPI calls. Returns `None` if that is at most half of `least_ns`.
fn from_waiting<'a>(analysis: &Analysis<'a>, least_ns: f64) -> Option<Advice<'a>> {
    let all = Some(analysis.all_waiting()).filter(|all| all.ns > least_ns / 2.0)?;
    let summary = format!(
        "In MPI calls a rank waits ~{} {}, and transfers take ~{}.",
        time(all.ns),
        all.for_whom(),
        time(all.transfer_ns)
    );
    let rows = Vec::from_iter(analysis.waiting().iter().filter(|(_, waiting)| analysis.matters(waiting.ns)));
    let causes = Vec::from_iter(
        largest(rows, |(_, it)| it.ns)
            .into_iter()
            .map(|(&row, it)| (row, it, analysis.cause_of_waiting(row))),
    );
    let remedy = match (causes.first()?.2.is_some(), all.ranks().len()) {
        (true, 1) => {
            "Divide that work more evenly, or check that rank's node. Larger or fewer messages will not help."
        }
        (true, _) => {
            "Divide the work evenly in each part of each step, or let a rank go on with other work instead of waiting."
        }
        (false, _) => {
            "No one kernel explains it, so it may be noise or many small differences. Let the ranks meet less often."
        }
    };
    let cases = causes.iter().map(|(row, waiting, cause)| {
        let call = Subject::Row(*row);
        let wait = format!("~{} of waiting {}", time(waiting.ns), waiting.for_whom());
        let Some(cause) = cause else {
            return Case {
                subjects: vec![call],
                ..Case::plain(
                    format!("`{}`: {wait}", analysis.subject_name(&call)),
                    analysis.row_location(*row),
                )
            };
        };
        let work = analysis.case(cause.subject, &cause.facts);
        let text = format!("{}. It is followed by {wait} in `{}`", work.text, analysis.subject_name(&call));
        Case { subjects: vec![cause.subject, call], ..Case::plain(text, analysis.row_location(*row)) }
    });
    Some(analysis.advice(RULE, all.ns.max(least_ns), (summary, cases), remedy))
}

/// Advises from the ranks' totals, which serves ranks that make different MPI calls or whose calls were not
/// timed.
fn from_totals<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    // Uneven waiting is the effect, and not the cause.
    let nodes = analysis.nodes().filter(|(_, node)| !matches!(node.kind, FrameType::Fence | FrameType::Mpi));
    let nodes = nodes.filter(|(_, node)| !analysis.profile.lacks_times_of(node));
    let nodes = nodes.map(|(index, node)| (Subject::Row(analysis.row_of[index as usize]), node.work()));
    let mut cases: Vec<_> =
        nodes.chain(analysis.profile.gaps.iter().map(|gap| (Subject::Gap(gap), &gap.host))).collect();
    cases.retain(|case| analysis.matters(analysis.excess_ns(case.1)));
    let mut at_stake_ns = cases.iter().map(|case| analysis.excess_ns(case.1)).reduce(f64::max)?;
    let mut summary = "The slowest rank takes much longer than the mean.".into();
    let busy = analysis.report.ranks.iter().map(|it| (it.rank, it.host.wall - it.host.mpi));
    let has_rank_times = analysis.host.mpi > 0.0 && !analysis.is_other_loop();
    if let Some((rank, busy_ns)) = busy.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| has_rank_times) {
        let mean_ns = analysis.host.wall - analysis.host.mpi;
        at_stake_ns = (busy_ns - mean_ns).min(analysis.host.mpi);
        summary = format!(
            "Outside MPI calls, rank {rank} takes {}, and the mean is {}.",
            time(busy_ns),
            time(mean_ns)
        );
        cases.retain(|case| analysis.profile.spread(case.1).slowest == rank);
    }
    let cases = Some(largest(cases, |case| analysis.excess_ns(case.1))).filter(|cases| !cases.is_empty())?;
    let cases = cases
        .into_iter()
        .map(|(subject, stats)| analysis.case(subject, analysis.spread_in_words(&subject, stats)));
    let remedy = "The other ranks wait for it at their next exchange. Divide the work more evenly, or check that rank's node.";
    Some(analysis.advice(RULE, at_stake_ns, (summary, cases), remedy))
}
