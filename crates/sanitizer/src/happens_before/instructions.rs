//! Numbers the instructions by which kernels use views, since a record has room for a number only.

use crate::call_site::CallSite;
use crate::events::Kind;
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_findings::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// These files of Kokkos synchronize their accesses in ways that the sanitizer cannot see, or keep a state for each
/// lane on purpose.
pub const SELF_SYNCHRONIZING: [&str; 6] = [
    "Kokkos_ScratchSpace.hpp",
    "Kokkos_Random.hpp",
    "Kokkos_UnorderedMap",
    "Kokkos_Bitset",
    "Kokkos_MemoryPool.hpp",
    "Kokkos_Volatile_Load.hpp",
];
/// These files make plain accesses as a part of atomic operations.
pub const ATOMICS: [&str; 3] = ["/desul/", "Kokkos_Atomic_View.hpp", "Kokkos_ViewAtomic.hpp"];
/// Without optimization all atomics share one instruction, so the view's label tells them apart. A program may have
/// endless labels, so they are hashed into this many classes.
pub const LABEL_CLASSES: u64 = 64;

pub struct Instruction {
    pub number: u32,
    pub kind: Kind,
    /// The stack of the instruction's first execution.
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

    /// Whether the instruction is in one of [`SELF_SYNCHRONIZING`]. The first call reads debug information, which is
    /// slow, and also finds out whether the instruction is part of one of Kokkos's atomics.
    pub fn is_self_synchronizing(&self) -> bool {
        *self.is_self_synchronizing.get_or_init(|| {
            let files = Vec::from_iter(self.stack.innermost_files());
            let is_in = |parts: &[&str]| files.iter().any(|file| parts.iter().any(|it| file.contains(it)));
            // A compare-and-swap of a large type takes a lock, which hides what reads belong to its loop.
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
    /// The positions in `all`, by the kernel, the address, the kind and the class of the label.
    pub numbers: HashMap<(u64, usize, Kind, u64), usize>,
}
