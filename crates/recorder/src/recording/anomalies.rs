//! Detects what a program has done that makes its profile misleading.

use hashbrown::HashSet;
use kokkoscope_common::FrameType;
use kokkoscope_common::frames::OTHER_LABELS;
use kokkoscope_profile::Profile;

/// `open` has the names of all frames that the end of the run has closed.
pub fn note_open_regions(profile: &mut Profile, open: Vec<String>) {
    let regions = profile.nodes.iter().filter(|node| node.kind == FrameType::Region);
    let regions: HashSet<_> = regions.map(|node| &node.name).collect();
    for name in open.into_iter().filter(|name| regions.contains(name)) {
        *profile.left_open.entry(name).or_default() += 1;
    }
}

/// Whether the program has replaced our callback for allocations, of which Kokkos has only one. The sign is
/// that most views are initialized without having been allocated.
pub fn lacks_allocations(profile: &Profile) -> bool {
    let allocated: HashSet<_> = profile.allocations.iter().map(|site| site.label.as_str()).collect();
    let initialized: HashSet<_> = profile.nodes.iter().filter_map(|node| node.view_set_up()).collect();
    !allocated.contains(OTHER_LABELS.1) && 2 * initialized.difference(&allocated).count() > initialized.len()
}
