//! The five sections of the C++ stack tool, each of which pools the spaces of one backend.

use crate::{Profile, SpaceMemory};

#[derive(Clone, Copy, PartialEq)]
pub struct Pool {
    /// How the names of its spaces start.
    pub name: &'static str,
    pub title: &'static str,
    /// The space that the title stands for in the name of a copy.
    pub main_space: &'static str,
}

pub const POOLS: [Pool; 5] = [
    Pool { name: "Host", title: "HOST", main_space: "Host" },
    Pool { name: "Cuda", title: "CUDA", main_space: "Cuda" },
    Pool { name: "HIP", title: "HIP", main_space: "HIP" },
    Pool { name: "SYCL", title: "SYCL", main_space: "SYCLDeviceUSM" },
    Pool { name: "OpenMPTarget", title: "OpenMPTarget", main_space: "OpenMPTargetSpace" },
];

/// The host's pool has only the space of exactly that name.
pub fn pool_of(space: &str) -> Option<Pool> {
    POOLS.into_iter().find(|pool| space.starts_with(pool.name) && (pool != &POOLS[0] || space == pool.name))
}

impl Profile {
    /// A process that has used only one of the pool's spaces has no record of the pool.
    pub(crate) fn memory_of(&self, pool: Pool) -> Option<&SpaceMemory> {
        let candidates = self.pools.iter().chain(&self.spaces).filter(|it| pool_of(&it.name) == Some(pool));
        candidates.reduce(|best, next| if next.peak.beats(best.peak) { next } else { best })
    }
}
