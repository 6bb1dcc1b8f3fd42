//! Cuts a profile into its set-up, loop and wind-down, and gives the times of its ranks.

use crate::{
    Breakdown, HostTime, LEAST_STEPS, OtherPhase, Phases, Profile, ProfileVersion, RankTime, SteadyLoop,
};
use std::ops::Range;

impl Profile {
    /// Finds the phases of one process. A merged profile returns those that were stored at its merge.
    pub fn breakdown(&self) -> Breakdown {
        if self.needs_stored_breakdown() || !self.held_back_by.is_empty() {
            return self.breakdown.as_deref().cloned().unwrap_or_default();
        }
        let phases = self.phases();
        let of_loop = phases.as_ref().map(|phases| &phases.profiles[1]);
        let time = || RankTime {
            rank: self.run.ranks.first(),
            span_ns: self.span(),
            host: HostTime::of(of_loop.unwrap_or(self)),
            loop_unix_ns: of_loop.map(Self::unix_span),
            steps: phases.as_ref().map_or(0, |phases| phases.steady.steps),
        };
        let ranks = Vec::from_iter((self.processes() == 1 && self.has_history()).then(time));
        Breakdown { phases, ranks }
    }

    fn phases(&self) -> Option<Phases> {
        let phase = |window| {
            let (stacks, metadata, placements) = Default::default();
            Self { stacks, metadata, placements, ..self.within(window) }
        };
        let mut loops = SteadyLoop::find_all(self);
        let steady = loops.first()?.clone();
        loops.sort_by_key(|it| it.from_ns);
        let (start, mut end, mut others) = (loops[0].from_ns, loops[0].from_ns, Vec::new());
        for found in loops {
            let (from, to) = (found.from_ns, found.to_ns);
            if from > end {
                others.push(OtherPhase { steady: None, profile: phase(end..from) });
            }
            if found != steady {
                others.push(OtherPhase { steady: Some(found), profile: phase(from..to) });
            }
            end = to;
        }
        let profiles = [0..start, steady.from_ns..steady.to_ns, end..u64::MAX].map(phase);
        Some(Phases { steady, profiles, others })
    }

    /// The histories of several ranks together do not show the steps of any.
    pub(crate) fn needs_stored_breakdown(&self) -> bool {
        self.processes() > 1 && self.version == ProfileVersion::NEWEST
    }

    /// Before version 3, a merge kept for each row the history of the rank on which it took longest.
    pub fn has_history_of_slowest_rank(&self) -> bool {
        self.processes() > 1 && self.version < ProfileVersion::NEWEST && self.has_history()
    }

    /// Says why the breakdown of this profile has no loop.
    pub fn why_no_loop(&self) -> String {
        if !self.held_back_by.is_empty() {
            "steps cannot be counted where kernels were held back".into()
        } else if self.needs_stored_breakdown() && self.breakdown.is_none() {
            "finding one in this part of the run needs the file of each rank, and not a merged one".into()
        } else {
            format!("no kernel, copy or region repeats {LEAST_STEPS} times over 2% of the time")
        }
    }

    pub fn unix_span(&self) -> Range<u64> {
        let (start, span) = (self.run.start_unix_ns, self.span());
        start.saturating_add(span.start)..start.saturating_add(span.end)
    }
}
