//! What the guard keeps for the whole process. Each view has the rest in its watch.

use crate::areas::Areas;
use crate::findings::How;
use crate::names::Site;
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
}

impl Guard {
    pub fn tag_here(&mut self, side: Side, how: How, site: Site) -> Tag {
        let place = self.places.id(Place::here(site));
        self.writes.tag(Write::new(side, how, place))
    }
}
