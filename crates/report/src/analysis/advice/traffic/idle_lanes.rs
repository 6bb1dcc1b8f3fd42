//! The rule `idle-lanes`: on average, at most a quarter of a warp's lanes work in a busy kernel's requests.
//!
//! The advice blames the range, the tile, the team size or a nested loop if one of them explains that, and else a
//! branch.

use crate::analysis::Analysis;
use crate::analysis::advice::item::{Advice, Case, largest};
use crate::analysis::traffic::{good_tile, in_braces, is_of_kokkos};
use crate::units::{count, counted, ratio};
use hashbrown::HashMap;
use kokkoscope_profile::traffic::{AccessSite, Counts, NestedLoop, Policy, Sharers, WARP};

const MOST_WORKING: f64 = 8.5;
/// A kernel is busy if it has this share of the requests of all kernels.
const LEAST_SHARE: f64 = 0.1;
const LEAST_REQUESTS: f64 = 4096.0;

fn working(counts: Counts) -> f64 {
    ratio(counts.lanes as f64, counts.requests as f64)
}

/// Why the lanes are idle, and the remedy.
type IdleCause = (String, String);

/// Whether giving work to only this many lanes of a warp explains more of the idleness than the branches do.
fn explains(site: &AccessSite, lanes: f64) -> bool {
    lanes <= WARP as f64 / 2.0 && lanes * lanes <= WARP as f64 * working(site.counts)
}

fn cause_in_range(site: &AccessSite) -> Option<IdleCause> {
    let product = |sides: &[u64]| sides.iter().map(|&side| side as f64).product::<f64>();
    if explains(site, product(&site.extents)) {
        let remedy = "Run its inner loops in parallel too, with an MDRangePolicy or a TeamPolicy.";
        return Some((
            format!("a launch has only {}", counted(product(&site.extents), "iteration")),
            remedy.into(),
        ));
    }
    let Policy::MDRange { tile, iterates_left, .. } = &site.policy else { return None };
    let used = Vec::from_iter(tile.iter().zip(&site.extents).map(|(&side, &extent)| side.min(extent)));
    let lanes = ratio(product(&used), product(tile)) * product(tile).min(WARP as f64);
    explains(site, lanes).then(|| {
        let why = format!("the range {} has tiles of {}", in_braces(&site.extents), in_braces(tile));
        (
            why,
            format!(
                "Choose a tile that fits the range, such as {}.",
                good_tile(&site.extents, *iterates_left)
            ),
        )
    })
}

fn cause_in_team(site: &AccessSite, threads: f64, lanes: f64) -> Option<IdleCause> {
    let (why, remedy) = match site.nest {
        nest if explains(site, threads * lanes) => (
            format!("a team has only {} of {}", counted(threads, "thread"), counted(lanes, "lane")),
            match nest {
                Some(_) => {
                    "Make the team size times the vector length a multiple of 32, such as 128, or use Kokkos::AUTO."
                }
                None => {
                    "Use a RangePolicy, or fewer and larger teams in which each thread has an item of its own."
                }
            },
        ),
        Some(NestedLoop { over: Sharers::Nobody, .. }) => (
            "it is inside a single".into(),
            "Move the work from the single into a TeamThreadRange or a ThreadVectorRange.",
        ),
        Some(NestedLoop { over: Sharers::Lanes, length })
            if explains(site, WARP as f64 * length as f64 / lanes) =>
        {
            (
                format!("{} lanes share a loop of at most {length}", count(lanes)),
                "Choose a vector length that is no longer than the ThreadVectorRange, and as many more threads in a team.",
            )
        }
        None | Some(NestedLoop { over: Sharers::Threads, .. }) if explains(site, WARP as f64 / lanes) => (
            format!("outside a ThreadVectorRange, all {lanes} lanes of a thread do the same"),
            "Move the work into a ThreadVectorRange or a TeamVectorRange, or choose a vector length of 1.",
        ),
        Some(NestedLoop { over: Sharers::Threads | Sharers::Both, length })
            if explains(site, length as f64) =>
        {
            (
                format!("the team shares a loop of at most {length}"),
                "Give each team more of the work, or use a RangePolicy over all of it.",
            )
        }
        _ => return None,
    };
    Some((why, remedy.into()))
}

fn cause(site: &AccessSite) -> IdleCause {
    let of_policy = match site.policy {
        Policy::Teams { threads, lanes } => cause_in_team(site, threads.into(), lanes.into()),
        _ => cause_in_range(site),
    };
    of_policy.unwrap_or_else(|| {
        let remedy =
            "Gather the iterations that have this work into a list, and give them a kernel of their own.";
        ("the others have taken another branch, or have no iterations left".into(), remedy.into())
    })
}

pub fn idle_lanes<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let (all, rows) = (analysis.traffic(), analysis.rows_of_kernels());
    let idle = |counts: Counts| counts.requests as f64 * (WARP as f64 - working(counts));
    // Each row gets its counts, and its access site with the most idle lanes.
    let mut kernels = HashMap::<usize, (Counts, &AccessSite)>::new();
    for site in analysis.accesses().iter().filter(|site| !is_of_kokkos(site)) {
        let Some(&row) = rows.get(site.kernel.as_str()) else { continue };
        let (sum, worst) = kernels.entry(row).or_insert((Counts::default(), site));
        *sum += site.counts;
        *worst = std::cmp::max_by(*worst, site, |a, b| idle(a.counts).total_cmp(&idle(b.counts)));
    }
    let is_case = |(_, (sum, _)): &(usize, (Counts, _))| {
        working(*sum) <= MOST_WORKING
            && ratio(sum.requests as f64, all.requests as f64) >= LEAST_SHARE
            && analysis.mean(sum.requests) >= LEAST_REQUESTS
    };
    let mut found = Vec::from_iter(kernels.into_iter().filter(is_case));
    found.sort_by_cached_key(|it| it.0);
    let summary = format!(
        "In {}, at least three quarters of a warp's lanes are idle.",
        counted(found.len() as f64, "busy kernel")
    );
    let found = largest(found, |(_, (sum, _))| idle(*sum));
    let (_, remedy) = cause(found.first()?.1.1);
    let cases = found.iter().map(|&(row, (sum, site))| {
        let (kernel, lanes) = (analysis.short_name(&analysis.rows[row]), working(sum).round());
        let facts = format!("`{kernel}`: ~{lanes} of {WARP} lanes work, since {}", cause(site).0);
        Case::plain(facts, analysis.location_in_kernel(row, site.stack))
    });
    Some(analysis.advice(("idle-lanes", "Warps whose lanes are mostly idle"), 0.0, (summary, cases), remedy))
}
