//! The instructions of kernels that have used views. A mark has room for a number only.

use crate::call_site::CallSite;
use crate::events::Kind;
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_findings::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// These files of Kokkos guard their own accesses in ways that we do not see, or keep a state for each lane on purpose.
pub const SELF_SYNCHRONIZING: [&str; 6] = [
    "Kokkos_ScratchSpace.hpp",
    "Kokkos_Random.hpp",
    "Kokkos_UnorderedMap",
    "Kokkos_Bitset",
    "Kokkos_MemoryPool.hpp",
    "Kokkos_Volatile_Load.hpp",
];
/// These make plain accesses as a part of atomic ones.
pub const ATOMICS: [&str; 3] = ["/desul/", "Kokkos_Atomic_View.hpp", "Kokkos_ViewAtomic.hpp"];
/// Without optimization, all atomics have one instruction, so the view tells them apart. Labels may be endless.
pub const LABEL_CLASSES: u64 = 64;

pub struct Instruction {
    pub number: u32,
    pub kind: Kind,
    /// Of its first execution.
    pub stack: Stack,
    /// A plain access may turn out to be part of an atomic one.
    pub is_atomic: AtomicBool,
    pub is_self_synchronizing: OnceLock<bool>,
}

impl Instruction {
    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.is_atomic.load(Relaxed)
    }

    pub fn treat_as_atomic(&self) {
        self.is_atomic.store(true, Relaxed);
    }

    /// It also learns whether the instruction is inside one of Kokkos's atomics. This is slow the first time.
    pub fn is_self_synchronizing(&self) -> bool {
        *self.is_self_synchronizing.get_or_init(|| {
            let files = Vec::from_iter(self.stack.innermost_files());
            let is_in = |parts: &[&str]| files.iter().any(|file| parts.iter().any(|it| file.contains(it)));
            // A compare-and-swap of a large type takes a lock, so we cannot tell the reads that belong to its loop.
            let is_locked_swap = !self.is_atomic() && is_in(&["/desul/atomics/Compare_Exchange"]);
            if is_in(&ATOMICS) {
                self.treat_as_atomic();
            }
            is_locked_swap || is_in(&SELF_SYNCHRONIZING)
        })
    }

    pub fn site(&self, launch: &CallSite) -> CallSite {
        CallSite { stack: self.stack.clone(), kernel: launch.kernel.clone(), region: launch.region.clone() }
    }

    pub fn location(&self, launch: &CallSite) -> Location {
        self.site(launch).location(self.kind.role())
    }
}

#[derive(Default)]
pub struct Instructions {
    pub all: Vec<Arc<Instruction>>,
    /// By the kernel, the address, the kind and the class of the label.
    pub numbers: HashMap<(u64, usize, Kind, u64), usize>,
}
