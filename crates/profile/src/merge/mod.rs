//! The one merge of processes, for files and for MPI. Its figures do not depend on order or grouping, so ranks
//! can merge up a tree.
//!
//! The histories of several ranks together no longer show the steps of any. So each profile is cut into its
//! phases first, and each phase has a `Sum` of its own beside that of the whole run.

mod sum;

use crate::{Breakdown, OtherPhase, Phases, Profile, RankTime, SteadyLoop};
use std::collections::BTreeMap;
use sum::Sum;

/// Joins any number of profiles, in memory that grows with the distinct frames and a line for each rank.
#[derive(Default)]
pub struct Merger {
    whole: Sum,
    phases: [Sum; 3],
    lowest: Lowest,
    /// Loops by their markers, and the times between loops by the marker of the loop before.
    others: BTreeMap<(String, bool), (Sum, Lowest)>,
    ranks: Vec<RankTime>,
    /// Whether one of the profiles was narrowed after an earlier merge, and so has lost its breakdown.
    lacks_breakdown: bool,
}

/// The lowest rank that has a loop, and that loop.
type Lowest = Option<(u32, SteadyLoop)>;

fn keep_lowest(lowest: &mut Lowest, rank: u32, steady: SteadyLoop) {
    *lowest = lowest.take().filter(|(lowest, _)| *lowest <= rank).or(Some((rank, steady)));
}

impl Merger {
    pub fn add(&mut self, mut profile: Profile) {
        self.lacks_breakdown |= profile.breakdown.is_none() && profile.needs_stored_breakdown();
        let Breakdown { phases, ranks } =
            profile.breakdown.take().map_or_else(|| profile.breakdown(), |it| *it);
        self.whole.add(profile);
        self.ranks.extend(ranks);
        if let Some(Phases { steady, profiles, others }) = phases {
            let (rank, mut previous) = (profiles[1].run.ranks.first(), String::new());
            keep_lowest(&mut self.lowest, rank, steady);
            for OtherPhase { steady, profile } in others {
                let marker = steady.as_ref().map_or(previous, |it| it.marker.clone());
                previous = steady.as_ref().map(|it| it.marker.clone()).unwrap_or_default();
                let (sum, lowest) = self.others.entry((marker, steady.is_some())).or_default();
                if let Some(steady) = steady {
                    keep_lowest(lowest, profile.run.ranks.first(), steady);
                }
                sum.add(profile);
            }
            for (sum, profile) in self.phases.iter_mut().zip(profiles) {
                sum.add(profile);
            }
        }
    }

    pub fn finish(mut self) -> Profile {
        let mut profile = self.whole.finish();
        if profile.needs_stored_breakdown() && profile.held_back_by.is_empty() && !self.lacks_breakdown {
            self.ranks.sort_by_key(|it| it.rank);
            let other = |(sum, lowest): (Sum, Lowest)| OtherPhase {
                steady: lowest.map(|it| it.1),
                profile: sum.finish(),
            };
            let mut others: Vec<_> = self.others.into_values().map(other).collect();
            others.sort_by_key(|it| it.profile.span().start);
            let phases = self.lowest.map(|(_, steady)| Phases {
                steady,
                profiles: self.phases.map(Sum::finish),
                others,
            });
            profile.breakdown = Some(Box::new(Breakdown { phases, ranks: self.ranks }));
        }
        profile
    }
}

impl FromIterator<Profile> for Profile {
    fn from_iter<I: IntoIterator<Item = Profile>>(profiles: I) -> Self {
        let mut merger = Merger::default();
        for profile in profiles {
            merger.add(profile);
        }
        merger.finish()
    }
}
