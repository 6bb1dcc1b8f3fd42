//! Finds the loops of a run from when its frames repeat. docs/reports.md gives the method.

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

const LEAST_SHARE_OF_RUN: f64 = 0.02;
/// A loop beside the main one is a phase of its own if it takes this share of the main one's time.
const LEAST_SHARE_OF_MAIN: f64 = 0.1;
const MOST_LOOPS: usize = 6;
/// Of the levels that cannot be the step, so many are named, if each has this share of the loop.
const MOST_LEVELS_NAMED: usize = 3;
const LEAST_SHARE_OF_LOOP: f64 = 0.01;

fn least_ns(profile: &Profile) -> f64 {
    let span = profile.span().end.saturating_sub(profile.span().start);
    // A notebook may have idled, and a job hung, for any time before its partial profile.
    LEAST_SHARE_OF_RUN * if profile.partial.is_some() { span.min(profile.kernel_ns) } else { span } as f64
}

impl SteadyLoop {
    /// The main loop first, and then the others. No two overlap.
    pub(crate) fn find_all(profile: &Profile) -> Vec<Self> {
        let [outermost, nested] = series::repeating(profile);
        let mut rest: Vec<_> = outermost.iter().collect();
        // A set-up that keeps growing its views can take longer than the loop after it.
        let first_work = rest.iter().find(|it| it.computes() && it.cover() > least_ns(profile));
        let work_starts = first_work.map_or(0, |it| it.first_start());
        rest.retain(|it| it.computes() || it.last().to > work_starts);

        let mut loops = Vec::new();
        if let Some(name) = &profile.step {
            let Some(marker) = series::named(profile, name).filter(|it| it.calls > 1) else { return loops };
            loops.push(Self::counting(profile, &marker, &rest, &nested));
        }
        for _ in 0..MOST_LOOPS {
            let is_apart =
                |it: &&Series<'_>, found: &Self| it.calls_within(found.from_ns..found.to_ns) <= it.calls / 10;
            rest.retain(|it| loops.iter().all(|found| is_apart(it, found)));
            let Some(leader) = leader(&rest).filter(|it| loops.is_empty() || it.computes()) else { break };
            let found = Self::around(profile, leader, &rest, &nested);
            let is_new =
                |it: &Self| loops.iter().all(|known| it.to_ns <= known.from_ns || known.to_ns <= it.from_ns);
            loops.extend(
                found
                    .map(|it| it.clear_of(&loops))
                    .filter(|it| is_new(it) && it.length_ns() as f64 > least_ns(profile)),
            );
            rest.retain(|it| !std::ptr::eq(*it, leader));
        }
        if profile.step.is_none() {
            loops.sort_by_key(|it| Reverse(it.length_ns()));
        }
        let least_ns = loops.first().map_or(0.0, |main| LEAST_SHARE_OF_MAIN * main.length_ns() as f64);
        loops.retain(|it| it.length_ns() as f64 >= least_ns);
        loops
    }

    /// The ends of a loop are estimates, so neighbours can overlap by a step.
    fn clear_of(mut self, others: &[Self]) -> Self {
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

    /// The loop that `leader` runs in.
    fn around<'a>(
        profile: &Profile,
        leader: &'a Series<'a>,
        all: &[&'a Series<'a>],
        nested: &'a [Series<'a>],
    ) -> Option<Self> {
        let active = active_with(leader, all.iter().copied());
        let levels = levels::group(active.clone());
        let (step, rivals) = levels::choose(&levels);
        let mut found = bounds::steady_loop(profile, levels.get(step)?, &active);
        found.name_levels(rivals.iter().map(|&at| &levels[at]), &levels, leader, nested);
        Some(found)
    }

    /// The loop of the frame that the user has chosen.
    fn counting<'a>(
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
        found.name_levels([].into_iter(), &levels::group(active), marker, nested);
        found
    }

    fn name_levels<'a>(
        &mut self,
        rivals: impl Iterator<Item = &'a Level<'a>>,
        outermost: &[Level<'a>],
        leader: &'a Series<'a>,
        nested: &'a [Series<'a>],
    ) {
        let nested = levels::group(active_with(leader, nested.iter()));
        let least_weight = LEAST_SHARE_OF_LOOP * self.length_ns() as f64;
        let mut others: Vec<_> = outermost
            .iter()
            .chain(&nested)
            .filter(|it| it.computes() && it.weight() >= least_weight)
            .collect();
        others.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        let mut counts = vec![self.steps];
        for (level, could_be_step) in
            rivals.map(|it| (it, true)).chain(others.into_iter().map(|it| (it, false)))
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

/// The heaviest of the frames that repeat for long. The program's own work comes before copies.
fn leader<'a>(all: &[&'a Series<'a>]) -> Option<&'a Series<'a>> {
    let weighed = || all.iter().copied().filter(|it| it.weight > 0.0);
    let longest = weighed().map(Series::cover).fold(0.0, f64::max);
    let lasting = || weighed().filter(|it| it.cover() >= longest / 4.0);
    lasting().find(|it| it.computes()).or(lasting().next())
}

/// The frames that run all through the time of `leader`.
fn active_with<'a>(leader: &'a Series<'a>, all: impl Iterator<Item = &'a Series<'a>>) -> Vec<&'a Series<'a>> {
    all.filter(|it| it.keeps_pace_with(leader) || it.is_spread_over(&leader.span())).collect()
}
