//! Advice on kernels in whose warps most lanes have nothing to do.

use crate::Analysis;
use crate::advice::item::{Advice, Case, largest};
use crate::traffic::is_of_kokkos;
use crate::units::{count, counted, ratio};
use hashbrown::HashMap;
use kokkoscope_profile::traffic::{AccessSite, Counts, NestedLoop, Policy, Sharers, WARP};

const MOST_WORKING: f64 = 8.5;
/// Of the requests of all kernels.
const LEAST_SHARE: f64 = 0.1;
const LEAST_REQUESTS: f64 = 4096.0;

fn working(counts: Counts) -> f64 {
    ratio(counts.lanes as f64, counts.requests as f64)
}

/// Why the lanes are idle at this site, and the remedy.
fn cause(site: &AccessSite) -> (String, &'static str) {
    let half = WARP as u64 / 2;
    match (&site.policy, site.nest) {
        (&Policy::Teams { threads, lanes }, _) if u64::from(threads) * u64::from(lanes) <= half => (
            format!(
                "a team has only {} of {}",
                counted(threads.into(), "thread"),
                counted(lanes.into(), "lane")
            ),
            "Make the team size times the vector length a multiple of 32, such as 128, or use Kokkos::AUTO.",
        ),
        (Policy::MDRange { tile, .. }, _)
            if tile.iter().fold(1, |all: u64, &it| all.saturating_mul(it)) <= half =>
        {
            (
                format!("a tile has only {}", counted(tile.iter().product::<u64>() as f64, "iteration")),
                "Choose a tile of 64 iterations or more, or leave the choice to Kokkos.",
            )
        }
        (_, Some(NestedLoop { over: Sharers::Nobody, .. })) => (
            "it is inside a single".into(),
            "Move the work from the single into a TeamThreadRange or a ThreadVectorRange.",
        ),
        (&Policy::Teams { lanes, .. }, Some(NestedLoop { over: Sharers::Lanes, length }))
            if length <= u64::from(lanes) / 2 =>
        {
            (
                format!("{} lanes share a loop of at most {length}", count(lanes.into())),
                "Choose a vector length that is no longer than the ThreadVectorRange, and as many more threads in a team.",
            )
        }
        (
            &Policy::Teams { lanes: lanes @ 2.., .. },
            None | Some(NestedLoop { over: Sharers::Threads, .. }),
        ) => (
            format!("outside a ThreadVectorRange, all {lanes} lanes of a thread do the same"),
            "Move the work into a ThreadVectorRange or a TeamVectorRange, or choose a vector length of 1.",
        ),
        (_, Some(NestedLoop { over: Sharers::Threads | Sharers::Both, length })) if length <= half => (
            format!("the team shares a loop of at most {length}"),
            "Give each team more of the work, or use a RangePolicy over all of it.",
        ),
        _ => (
            "the others have taken another branch, or have no iterations left".into(),
            "Gather the iterations that have this work into a list, and give them a kernel of their own.",
        ),
    }
}

pub fn idle_lanes<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    let (all, rows) = (analysis.traffic(), analysis.rows_of_kernels());
    let idle = |counts: Counts| counts.requests as f64 * (WARP as f64 - working(counts));
    // By row: its counts, and the site with most idle lanes.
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
    found.sort_by_key(|it| it.0);
    let finding = format!(
        "In {}, at least three quarters of a warp's lanes are idle.",
        counted(found.len() as f64, "busy kernel")
    );
    let found = largest(found, |(_, (sum, _))| idle(*sum));
    let (_, remedy) = cause(found.first()?.1.1);
    let cases = found.iter().map(|&(row, (sum, site))| {
        let (kernel, lanes) = (analysis.short_name(&analysis.rows[row]), working(sum).round());
        let facts = format!("`{kernel}`: ~{lanes} of {WARP} lanes work, since {}", cause(site).0);
        Case::plain(facts, analysis.place_in_kernel(row, site.stack))
    });
    Some(analysis.advice(("idle-lanes", "Warps whose lanes are mostly idle"), 0.0, (finding, cases), remedy))
}
