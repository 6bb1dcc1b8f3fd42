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

const ONE_RANK: &str = "KokkosP: All figures above are rank ";

/// The line is empty unless the profile is of one rank among others.
pub fn one_rank_line(profile: &Profile, launcher: Option<&Launcher>) -> String {
    let run = &profile.run;
    if profile.processes() > 1 || !run.size.map_or(launcher.is_some(), |size| size > 1) {
        return String::new();
    }
    let of_all = run.size.map(|size| format!(", of {size} ranks")).unwrap_or_default();
    format!("{ONE_RANK}{}'s alone{of_all}.\n", run.ranks.first())
}

/// The rank and the size, if this is such a line and has both.
pub fn read_one_rank_line(line: &str) -> Option<(u32, u32)> {
    let (rank, rest) = line.split_once(ONE_RANK)?.1.split_once("'s alone, of ")?;
    Some((rank.parse().ok()?, rest.split_once(' ')?.0.parse().ok()?))
}
