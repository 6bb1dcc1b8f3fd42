//! Narrows each process to the part of a run that a report is of, before the ranks are merged.

use kokkoscope_profile::{Profile, RankSet};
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

impl Scope {
    /// `None` if the file is of another rank. An error follows the file's name.
    pub(super) fn take(&self, mut profile: Profile) -> Result<Option<Profile>, String> {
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
        Ok(Some(profile))
    }
}
