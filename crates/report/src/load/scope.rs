//! Narrows each process to the part of a run that a report is of, before the ranks are merged.

use crate::facts::names::ShortNames;
use kokkoscope_profile::{Profile, RankSet};
use std::ops::Range;

/// The part of a run that a report covers. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub rank: Option<u32>,
    pub region: Option<String>,
    /// The window is in nanoseconds from the start of each process.
    pub window: Option<Range<u64>>,
    /// Keeps only the loop of what the other fields leave.
    pub is_loop: bool,
    /// The full or short name of the frame whose calls are the steps.
    pub step: Option<String>,
}

impl Scope {
    /// Narrows one file's profile, or returns `None` if it is of another rank. An error's words follow the
    /// file's name.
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
        if let Some(name) = &self.step {
            if profile.processes() > 1 {
                return Err(
                    "holds merged ranks, so its step cannot be chosen again. Use the file of each rank"
                        .into(),
                );
            }
            profile.step = Some(full_name(&profile, name));
        }
        Ok(Some(profile))
    }
}

/// Returns the full name of the frame that has this short name, or else the name as it is.
fn full_name(profile: &Profile, name: &str) -> String {
    let short_names = ShortNames::of_frames(profile);
    let meant = profile.nodes.iter().find(|node| short_names.of(node.kind, &node.plain_name()) == name);
    meant.map_or(name, |node| &node.name).into()
}
