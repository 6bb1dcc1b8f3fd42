//! The one merge of processes, for files and for MPI. Its figures do not depend on order or grouping.

use crate::sum::Sum;
use crate::{Breakdown, Phases, Profile, RankTime, SteadyLoop};

/// Joins any number of profiles, in memory that grows with the distinct frames and a line for each rank.
#[derive(Default)]
pub struct Merger {
    whole: Sum,
    phases: [Sum; 3],
    /// The lowest rank that has a loop, and that loop.
    lowest: Option<(u32, SteadyLoop)>,
    ranks: Vec<RankTime>,
    /// A profile had been narrowed after its merge, and so had lost its breakdown.
    lacks_breakdown: bool,
}

impl Merger {
    pub fn add(&mut self, mut profile: Profile) {
        self.lacks_breakdown |= profile.breakdown.is_none() && profile.needs_stored_breakdown();
        let Breakdown { phases, ranks } =
            profile.breakdown.take().map_or_else(|| profile.breakdown(), |it| *it);
        self.whole.add(profile);
        self.ranks.extend(ranks);
        if let Some(Phases { steady, profiles }) = phases {
            let rank = profiles[1].run.ranks.first();
            self.lowest = self.lowest.take().filter(|(lowest, _)| *lowest <= rank).or(Some((rank, steady)));
            self.phases.iter_mut().zip(profiles).for_each(|(sum, profile)| sum.add(profile));
        }
    }

    pub fn finish(mut self) -> Profile {
        let mut profile = self.whole.finish();
        if profile.needs_stored_breakdown() && profile.held_back_by.is_empty() && !self.lacks_breakdown {
            self.ranks.sort_by_key(|it| it.rank);
            let phases =
                self.lowest.map(|(_, steady)| Phases { steady, profiles: self.phases.map(Sum::finish) });
            profile.breakdown = Some(Box::new(Breakdown { phases, ranks: self.ranks }));
        }
        profile
    }
}

impl FromIterator<Profile> for Profile {
    fn from_iter<I: IntoIterator<Item = Profile>>(profiles: I) -> Self {
        let mut merger = Merger::default();
        profiles.into_iter().for_each(|profile| merger.add(profile));
        merger.finish()
    }
}
