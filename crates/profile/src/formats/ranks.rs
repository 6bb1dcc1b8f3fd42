//! The lines that the connectors' text reports have only under MPI.

use crate::Profile;
use kokkoscope_common::Launcher;

/// Scripts match this line together with the high-water mark before it.
pub fn peaks_line(profile: &Profile) -> String {
    let spread = profile.peak_spread();
    let [max, min, total] =
        [profile.process_peak.bytes, spread.min_bytes, spread.total_bytes].map(|it| it / 1024);
    format!("  Max: {max}, Min: {min}, Ave: {} kB\n", total / profile.processes())
}

/// Empty unless the profile is of one rank among others.
pub fn one_rank_line(profile: &Profile, launcher: Option<&Launcher>) -> String {
    let Some(launcher) = launcher.filter(|it| it.has_peers() && profile.processes() == 1) else {
        return String::new();
    };
    let of_all = launcher.size.map(|size| format!(", of {size} ranks")).unwrap_or_default();
    format!("KokkosP: All figures above are rank {}'s alone{of_all}.\n", launcher.rank)
}
