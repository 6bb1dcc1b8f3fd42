//! Where the host spent its time.

use crate::{HostTime, Profile};
use kokkoscope_common::FrameType;

/// For each node: whether it ran inside a kernel, copy, fence or MPI call.
pub fn enclosed(profile: &Profile) -> Vec<bool> {
    profile.is_below(|node| node.kind != FrameType::Region)
}

impl HostTime {
    pub fn of(profile: &Profile) -> Self {
        let mut host = Self { wall: profile.mean_ns(profile.wall.total_ns), ..Self::default() };
        for (node, is_enclosed) in profile.nodes.iter().zip(enclosed(profile)) {
            let part = match node.kind {
                _ if is_enclosed => continue,
                FrameType::Copy => &mut host.copies,
                FrameType::Fence => &mut host.fences,
                FrameType::Mpi => &mut host.mpi,
                kind if kind.is_kernel() => &mut host.kernels,
                _ => continue,
            };
            *part += profile.mean_ns(node.host.total_ns);
        }
        host.outside = (host.wall - host.kernels - host.copies - host.fences - host.mpi).max(0.0);
        host.gaps = profile.gaps.iter().fold(0.0, |sum, gap| sum + profile.mean_ns(gap.host.total_ns));
        host
    }
}
