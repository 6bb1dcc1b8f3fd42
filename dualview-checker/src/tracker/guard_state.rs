//! What the guard keeps for the whole process. Each view has the rest in its watch.

use crate::areas::Areas;
use crate::cuda::Probe;
use crate::findings::{How, Problem};
use crate::names::{Id, Site};
use crate::places::{Place, PlaceId, Places};
use crate::state::{Side, ViewId};
use crate::thread::Work;
use crate::watch::{Hold, Loan, Steps, Tag, Write, Writes};
use hashbrown::{HashMap, HashSet};
use kokkoscope_callsite::Stack;

#[derive(Default)]
pub struct Guard {
    pub areas: Areas,
    pub places: Places,
    pub writes: Writes,
    /// Counts the events.
    pub moment: u64,
    /// Of the thread that sent the latest event. The threads that run its kernel send none.
    pub site: Site,
    pub work: Work,
    /// Where the running kernel was launched. The stacks of its worker threads lack that.
    pub launch: Option<Stack>,
    /// A fault has come from such a worker, so each launch's stack is worth its cost.
    pub has_workers: bool,
    pub launcher: usize,
    pub open_copy: Option<PlaceId>,
    /// The places of this moment's faults, by instruction and stack pointer.
    pub fault_places: HashMap<[usize; 2], PlaceId>,
    /// The views that had a fault since the last sampled kernel.
    pub restless: HashSet<ViewId>,
    /// The views that may change without a fault.
    pub exposed: HashSet<ViewId>,
    pub budget: Steps,
    /// What is open for one instruction.
    pub steps: Vec<Hold>,
    pub requests: HashMap<u32, Loan>,
    /// The views that Kokkos is initializing.
    pub initialized: Loan,
    pub on_gpu: OnGpu,
}

/// The views whose device side is on a real GPU, and what is known of its kernels.
#[derive(Default)]
pub struct OnGpu {
    pub views: HashSet<ViewId>,
    /// Those that were used since the last kernel, and those whose device side has stale words.
    pub used: HashSet<ViewId>,
    pub stale: HashSet<ViewId>,
    /// Counts the changes to the stale words.
    pub stale_changes: u64,
    /// By name.
    pub kernels: HashMap<Id, GpuKernel>,
    pub probe: Probe,
    /// The views that Kokkos is initializing.
    pub initialized: Option<ViewId>,
}

#[derive(Default)]
pub struct GpuKernel {
    /// How many of its launches were watched since this many `stale_changes`.
    pub watched: (u32, u64),
    /// The views that it was seen to write, each with its row and the place of that launch.
    pub writes: HashMap<ViewId, (Id, PlaceId)>,
}

impl Guard {
    pub fn problem_of_a_stale_read(&self) -> Problem {
        match (self.open_copy, self.work) {
            (Some(_), _) => Problem::StaleCopy,
            (None, Work::ViewCopy) => Problem::StaleResize,
            _ => Problem::StaleAccess,
        }
    }

    pub fn tag_here(&mut self, side: Side, how: How, site: Site) -> Tag {
        let place = self.places.id(Place::here(site));
        self.writes.tag(Write::new(side, how, place))
    }
}
