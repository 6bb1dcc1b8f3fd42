//! The instructions of kernels that have used views. A mark has room for a number only.

use super::history::MOST_INSTRUCTIONS;
use crate::engine::Engine;
use crate::site::Site;
use crate::thread::{Access, Atomicity, Kind, Thread};
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_findings::Location;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// These files of Kokkos guard their own accesses in ways that we do not see, or keep a state for each lane on purpose.
const SELF_GUARDING: [&str; 6] = [
    "Kokkos_ScratchSpace.hpp",
    "Kokkos_Random.hpp",
    "Kokkos_UnorderedMap",
    "Kokkos_Bitset",
    "Kokkos_MemoryPool.hpp",
    "Kokkos_Volatile_Load.hpp",
];
/// These make plain accesses as a part of atomic ones.
const ATOMICS: [&str; 3] = ["/desul/", "Kokkos_Atomic_View.hpp", "Kokkos_ViewAtomic.hpp"];
/// Without optimization, all atomics have one instruction, so the view tells them apart. Labels may be endless.
const LABEL_CLASSES: u64 = 64;

pub struct Instruction {
    pub number: u32,
    pub kind: Kind,
    /// Of its first execution.
    stack: Stack,
    /// A plain access may turn out to be part of an atomic one.
    is_atomic: AtomicBool,
    is_self_guarding: OnceLock<bool>,
}

impl Instruction {
    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.is_atomic.load(Relaxed)
    }

    pub fn take_for_atomic(&self) {
        self.is_atomic.store(true, Relaxed);
    }

    /// It also learns whether the instruction is inside one of Kokkos's atomics. This is slow the first time.
    pub fn is_self_guarding(&self) -> bool {
        *self.is_self_guarding.get_or_init(|| {
            let files = Vec::from_iter(self.stack.innermost_files());
            let is_in = |parts: &[&str]| files.iter().any(|file| parts.iter().any(|it| file.contains(it)));
            // A compare-and-swap of a large type takes a lock, so we cannot tell the reads that belong to its loop.
            let is_locked_swap = !self.is_atomic() && is_in(&["/desul/atomics/Compare_Exchange"]);
            if is_in(&ATOMICS) {
                self.take_for_atomic();
            }
            is_locked_swap || is_in(&SELF_GUARDING)
        })
    }

    pub fn site(&self, launch: &Site) -> Site {
        Site { stack: self.stack.clone(), kernel: launch.kernel.clone(), region: launch.region.clone() }
    }

    pub fn location(&self, launch: &Site) -> Location {
        self.site(launch).location(self.kind.role())
    }
}

#[derive(Default)]
pub struct Instructions {
    pub all: Vec<Arc<Instruction>>,
    /// By the kernel, the address, the kind and the class of the label.
    numbers: HashMap<(u64, usize, Kind, u64), usize>,
}

impl Engine {
    /// The instruction that is making this access in the kernel. `None` once there are too many.
    pub(crate) fn instruction(
        &mut self,
        thread: &Thread,
        kernel: u64,
        access: &Access,
        label: &str,
    ) -> Option<Arc<Instruction>> {
        let class = BuildHasherDefault::<DefaultHasher>::default().hash_one(label) % LABEL_CLASSES;
        let key = (kernel, access.agent.instruction()?, access.kind, class);
        let number = self.instructions.numbers.get(&key).copied().unwrap_or(self.instructions.all.len());
        if number == self.instructions.all.len() && number < MOST_INSTRUCTIONS {
            let instruction = Instruction {
                number: number as u32,
                kind: access.kind,
                stack: self.here(thread).stack.clone(),
                is_atomic: (access.atomicity != Atomicity::Plain).into(),
                is_self_guarding: OnceLock::new(),
            };
            self.instructions.all.push(Arc::new(instruction));
            self.instructions.numbers.insert(key, number);
        }
        self.instructions.all.get(number).cloned()
    }
}
