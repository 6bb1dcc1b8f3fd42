//! Finds the loops of a run, and the step of each, from when its frames repeat.
//!
//! Most programs mark no steps, so the step must be inferred. The most frequent kernel is the wrong answer,
//! since it may be a solver's sweep inside the step. The rarest is wrong too, since it may be the output of
//! every hundredth step. The method is:
//!
//! 1. `series` gathers the calls of each outermost kernel, copy or region that repeats at least [`LEAST_STEPS`]
//!    times. A few calls that a long pause separates from the rest are left to the set-up or the wind-down.
//! 2. The heaviest series that repeats for long is the *dominant* one. The series that run all through its time
//!    make up its loop.
//! 3. `levels` groups those by how often they run. A *level* is a set of series with counts within 25%, such as
//!    the outputs, the steps or the sweeps. Its *marker* is the series whose calls count for all.
//! 4. `levels` then chooses the step. A region with `step`, `timestep` or `cycle` in its name is the step.
//!    Otherwise the order of the calls decides, and words such as `dump` or `spmv` (`roles`) decide what the
//!    order leaves open. The user can also name the step.
//! 5. `bounds` finds when the first step starts and the last one ends.
//! 6. The series that are left may form further loops, such as an equilibration. The longest loop is the main
//!    one.
//!
//! `phases` then cuts the profile at the loops' bounds. All this is done for each rank before any merge.
//!
//! The method has limits. A history has only so many slices, so the bounds are good to about 1% of the time
//! that a row is active. Subcycling, or one kernel that each step calls twice, can give a multiple of the true
//! count. A first or last step that runs other kernels can be missed. Loops that share their main kernels count
//! as one.

mod bounds;
mod levels;
mod phases;
mod roles;
mod series;

pub use series::LEAST_STEPS;

use crate::{OtherLevel, Profile, SteadyLoop};
use levels::Level;
use series::Series;
use std::cmp::Reverse;

/// A loop must take this share of the run.
const LEAST_SHARE_OF_RUN: f64 = 0.02;
/// A loop beside the main one is a phase of its own if it takes this share of the main one's time.
const LEAST_SHARE_OF_MAIN: f64 = 0.1;
const MOST_LOOPS: usize = 6;
/// The most levels that are listed beside the step, unless more could be the step. Each must take
/// `LEAST_SHARE_OF_LOOP`.
const MOST_LEVELS_NAMED: usize = 3;
const LEAST_SHARE_OF_LOOP: f64 = 0.01;

/// The length that a loop must exceed.
fn least_ns(profile: &Profile) -> f64 {
    let span = profile.span().end.saturating_sub(profile.span().start);
    // A notebook may have idled, or a job hung, for any time before its partial profile. So only the kernels'
    // time counts there.
    LEAST_SHARE_OF_RUN * if profile.partial.is_some() { span.min(profile.kernel_ns) } else { span } as f64
}

impl SteadyLoop {
    /// Returns the main loop first, and then the others. No two overlap.
    pub(crate) fn find_all(profile: &Profile) -> Vec<Self> {
        let [outermost, nested] = series::repeating(profile);
        let mut rest: Vec<_> = outermost.iter().collect();
        // A set-up that keeps growing its views can take longer than the loop after it. So a series that only
        // moves data is dropped if it ends before the computing starts.
        let first_work = rest.iter().find(|it| it.computes() && it.active_ns() > least_ns(profile));
        let work_starts = first_work.map_or(0, |it| it.first_start());
        rest.retain(|it| it.computes() || it.last().to > work_starts);

        let mut loops = Vec::new();
        if let Some(name) = &profile.step {
            let Some(marker) = series::named(profile, name).filter(|it| it.calls > 1) else { return loops };
            loops.push(Self::with_marker(profile, &marker, &rest, &nested));
        }
        for _ in 0..MOST_LOOPS {
            let is_apart =
                |it: &&Series<'_>, found: &Self| it.calls_within(found.from_ns..found.to_ns) <= it.calls / 10;
            rest.retain(|it| loops.iter().all(|found| is_apart(it, found)));
            let Some(dominant) = find_dominant(&rest).filter(|it| loops.is_empty() || it.computes()) else {
                break;
            };
            let found = Self::containing(profile, dominant, &rest, &nested);
            let is_new =
                |it: &Self| loops.iter().all(|known| it.to_ns <= known.from_ns || known.to_ns <= it.from_ns);
            if let Some(found) = found.map(|it| it.without_overlap(&loops))
                && is_new(&found)
                && found.length_ns() as f64 > least_ns(profile)
            {
                loops.push(found);
            }
            rest.retain(|it| !std::ptr::eq(*it, dominant));
        }
        if profile.step.is_none() {
            loops.sort_by_key(|it| Reverse(it.length_ns()));
        }
        let least_ns = loops.first().map_or(0.0, |main| LEAST_SHARE_OF_MAIN * main.length_ns() as f64);
        loops.retain(|it| it.length_ns() as f64 >= least_ns);
        loops
    }

    /// Trims an overlap of up to two steps with another loop, since the bounds of both are estimates.
    fn without_overlap(mut self, others: &[Self]) -> Self {
        let step_ns = self.length_ns() / self.steps.max(1);
        for other in others {
            if (self.from_ns..self.from_ns.saturating_add(2 * step_ns)).contains(&other.to_ns) {
                self.from_ns = other.to_ns;
            }
            if (self.to_ns.saturating_sub(2 * step_ns)..self.to_ns).contains(&other.from_ns) {
                self.to_ns = other.from_ns;
            }
        }
        self
    }

    /// The loop that `dominant` runs in.
    fn containing<'a>(
        profile: &Profile,
        dominant: &'a Series<'a>,
        all: &[&'a Series<'a>],
        nested: &'a [Series<'a>],
    ) -> Option<Self> {
        let active = active_with(dominant, all.iter().copied());
        let levels = levels::group(active.clone());
        let (step, alternatives) = levels::choose(&levels);
        let mut found = bounds::steady_loop(profile, levels.get(step)?, &active);
        found.list_levels(alternatives.iter().map(|&at| &levels[at]), &levels, dominant, nested);
        Some(found)
    }

    /// The loop of the frame that the user has chosen.
    fn with_marker<'a>(
        profile: &Profile,
        marker: &'a Series<'a>,
        all: &[&'a Series<'a>],
        nested: &'a [Series<'a>],
    ) -> Self {
        let active = active_with(marker, all.iter().copied());
        let peers = active.iter().copied().filter(|it| it.calls == marker.calls);
        let mut found = bounds::steady_loop(
            profile,
            &Level { members: peers.chain([marker]).collect(), marker },
            &active,
        );
        found.list_levels([].into_iter(), &levels::group(active), marker, nested);
        found
    }

    /// Lists the loop's other levels for the report: all that could be the step, and then the heaviest of those
    /// whose counts differ from each one listed.
    fn list_levels<'a>(
        &mut self,
        alternatives: impl Iterator<Item = &'a Level<'a>>,
        outermost: &[Level<'a>],
        dominant: &'a Series<'a>,
        nested: &'a [Series<'a>],
    ) {
        let nested = levels::group(active_with(dominant, nested.iter()));
        let least_weight = LEAST_SHARE_OF_LOOP * self.length_ns() as f64;
        let mut others: Vec<_> = outermost
            .iter()
            .chain(&nested)
            .filter(|it| it.computes() && it.weight() >= least_weight)
            .collect();
        others.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        let mut counts = vec![self.steps];
        for (level, could_be_step) in
            alternatives.map(|it| (it, true)).chain(others.into_iter().map(|it| (it, false)))
        {
            let calls = level.marker.calls_within(self.from_ns..self.to_ns);
            let is_new = counts.iter().all(|&known| known.abs_diff(calls) > known.max(calls) / 4);
            if could_be_step || is_new && self.levels.len() < MOST_LEVELS_NAMED {
                self.levels.push(OtherLevel { marker: level.marker.name.into(), calls, could_be_step });
                counts.push(calls);
            }
        }
        self.levels.sort_by_key(|level| level.calls);
    }
}

/// Returns the heaviest of the series that are active for at least a quarter as long as any. A series that
/// computes is preferred to a copy.
fn find_dominant<'a>(all: &[&'a Series<'a>]) -> Option<&'a Series<'a>> {
    let weighed = || all.iter().copied().filter(|it| it.weight > 0.0);
    let longest = weighed().map(Series::active_ns).fold(0.0, f64::max);
    let lasting = || weighed().filter(|it| it.active_ns() >= longest / 4.0);
    lasting().find(|it| it.computes()).or(lasting().next())
}

/// The series that run all through the time of `dominant`.
fn active_with<'a>(
    dominant: &'a Series<'a>,
    all: impl Iterator<Item = &'a Series<'a>>,
) -> Vec<&'a Series<'a>> {
    all.filter(|it| it.has_same_rate(dominant) || it.is_spread_over(&dominant.span())).collect()
}
