//! What is taken from each process before the ranks are merged, while its times are still its own.

use crate::host_time::HostTime;
use crate::steady_loop::SteadyLoop;
use kokkoscope_profile::{Merger, Profile, RankSet};
use serde::Serialize;
use std::ops::Range;

/// Which part of a run a report is of. By default, all of it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub rank: Option<u32>,
    pub region: Option<String>,
    /// Nanoseconds from the start of each process.
    pub window: Option<Range<u64>>,
    /// Only the loop of what the others leave.
    pub is_loop: bool,
}

/// A run around its loop.
#[derive(Debug)]
pub(crate) struct Phases {
    /// As the lowest rank that has one ran it.
    pub steady: SteadyLoop,
    /// Set-up, loop and wind-down, of the ranks that have a loop.
    pub profiles: [Profile; 3],
}

/// The time of one rank in its loop, or in all if it has none.
#[derive(Debug, Serialize)]
pub(crate) struct RankTime {
    pub rank: u32,
    #[serde(flatten)]
    pub host: HostTime,
    #[serde(skip)]
    pub loop_unix_ns: Option<Range<u64>>,
}

/// One or more processes, narrowed to a scope.
#[derive(Default)]
pub(super) struct Part {
    pub profile: Profile,
    pub phases: Option<Phases>,
    pub ranks: Vec<RankTime>,
}

pub(super) fn unix_span(profile: &Profile) -> Range<u64> {
    let (start, span) = (profile.run.start_unix_ns, profile.span());
    start.saturating_add(span.start)..start.saturating_add(span.end)
}

impl Scope {
    /// `None` if the file is of another rank. An error follows the file's name.
    pub(super) fn take(&self, mut profile: Profile) -> Result<Option<Part>, String> {
        if let Some(rank) = self.rank {
            if !profile.run.ranks.overlaps(&RankSet::one(rank)) {
                return Ok(None);
            } else if profile.processes() > 1 {
                return Err(format!("holds ranks {} merged, so --rank cannot part them", profile.run.ranks));
            }
        }
        if (self.is_loop || self.window.is_some()) && !profile.has_history() && !profile.nodes.is_empty() {
            return Err("does not say when things happened, which --loop, --from and --to need. \
                        Profile the program again with `kokkoscope run`"
                .into());
        }
        if let Some(region) = &self.region {
            profile = profile.inside(region);
        }
        if let Some(window) = &self.window {
            profile = profile.within(window.clone());
        }
        let phases = SteadyLoop::find(&profile).map(|steady| {
            let (from, to) = (steady.from_ns, steady.to_ns);
            Phases {
                steady,
                profiles: [0..from, from..to, to..u64::MAX].map(|window| profile.within(window)),
            }
        });
        let of_loop = phases.as_ref().map(|phases| &phases.profiles[1]);
        let (host, loop_unix_ns) = (HostTime::of(of_loop.unwrap_or(&profile)), of_loop.map(unix_span));
        let is_one_rank = profile.processes() == 1 && profile.has_history();
        let ranks = Vec::from_iter(is_one_rank.then(|| RankTime {
            rank: profile.run.ranks.first(),
            host,
            loop_unix_ns,
        }));
        Ok(Some(Part { profile, phases, ranks }))
    }
}

/// Merges parts. One alone stays as it is.
pub(super) fn merge<E>(parts: impl Iterator<Item = Result<Option<Part>, E>>) -> Result<Option<Part>, E> {
    let mut parts = parts.filter_map(Result::transpose).peekable();
    let first = parts.next().transpose()?;
    if parts.peek().is_none() {
        return Ok(first);
    }
    let (mut whole, mut of_phases, mut ranks): (Merger, [Merger; 3], Vec<_>) = Default::default();
    let mut lowest: Option<(u32, SteadyLoop)> = None;
    for part in first.map(Ok).into_iter().chain(parts) {
        let part = part?;
        whole.add(part.profile);
        ranks.extend(part.ranks);
        if let Some(Phases { steady, profiles }) = part.phases {
            let rank = profiles[1].run.ranks.first();
            lowest = lowest.filter(|(lowest, _)| *lowest <= rank).or(Some((rank, steady)));
            of_phases.iter_mut().zip(profiles).for_each(|(merger, profile)| merger.add(profile));
        }
    }
    ranks.sort_by_key(|it| it.rank);
    let phases = lowest.map(|(_, steady)| Phases { steady, profiles: of_phases.map(Merger::finish) });
    Ok(Some(Part { profile: whole.finish(), phases, ranks }))
}
