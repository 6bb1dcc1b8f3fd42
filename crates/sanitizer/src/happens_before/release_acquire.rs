//! The order that locks and flags give within a launch.
//!
//! Kokkos's atomics are relaxed. So an atomic write *releases* only the steps that a `memory_fence()` has followed, and
//! whoever uses that address atomically afterwards *acquires* them, with all that the releaser had acquired.

use super::Step;
use super::schedule::Schedule;
use hashbrown::HashMap;
use std::ops::Range;

/// Two steps are taken to be ordered if a search of this many releases does not decide it.
const MOST_SEARCHED: usize = 1024;
const MOST_CACHED: usize = 8;
const MOST_PASSED_ON: usize = 8;

/// An address, and how many of the releases there have been acquired.
#[derive(Clone, Copy, PartialEq)]
struct Prefix(usize, usize);

enum Released {
    Steps(Range<Step>),
    Acquired(Prefix),
}

#[derive(Default)]
pub struct ReleaseAcquire {
    /// The releases at each address, each with the step that made it.
    releases: HashMap<usize, Vec<(Step, Released)>>,
    release_count: usize,
    /// What the running iteration or team has acquired, each with the step that did.
    acquired: Vec<(Step, Prefix)>,
    /// The step after the latest fence of the running iteration or team, and after the latest before a barrier.
    fence: Step,
    fence_before_barrier: Step,
    /// The views that have been read plainly since the latest fence, by their addresses. A GPU may have them in a
    /// cache.
    read: Vec<usize>,
    /// The views among `read` that were read before the latest acquire, which therefore does not order them.
    cached: Vec<usize>,
    /// Whether the launch has done what a lock or a flag does.
    pub has_lock_or_flag: bool,
}

impl ReleaseAcquire {
    #[inline]
    pub fn begin_iteration(&mut self) {
        self.acquired.clear();
        self.empty_cache();
        (self.fence, self.fence_before_barrier) = (0, 0);
    }

    pub fn fence(&mut self, step_after: Step) {
        self.fence = step_after;
        self.empty_cache();
    }

    #[inline]
    fn empty_cache(&mut self) {
        self.read.clear();
        self.cached.clear();
    }

    #[inline(always)]
    pub fn read_plainly(&mut self, view: usize) {
        if self.release_count > 0 && self.read.len() < MOST_CACHED && !self.read.contains(&view) {
            self.read.push(view);
        }
    }

    pub fn may_be_cached(&self, view: usize) -> bool {
        self.cached.contains(&view)
    }

    pub fn has_just_fenced(&self, schedule: &Schedule) -> bool {
        self.fence == schedule.step
    }

    /// Each thread may have fenced its own writes, for one of them to release after the barrier.
    pub fn pass_barrier(&mut self, step_after: Step) {
        if std::mem::take(&mut self.fence) > 0 {
            self.fence_before_barrier = step_after;
        }
    }

    /// An atomic access acquires what was released at its address, and a write also releases.
    #[inline]
    pub fn use_atomically(&mut self, schedule: &Schedule, address: usize, is_write: bool) {
        if self.release_count > 0 || self.fence > 0 || self.fence_before_barrier > 0 {
            self.acquire(schedule, address);
            if is_write {
                self.release(schedule, address);
            }
        }
    }

    fn acquire(&mut self, schedule: &Schedule, address: usize) {
        let acquired = self.releases.get(&address).map(|all| (schedule.step, Prefix(address, all.len())));
        if let Some(acquired) = acquired.filter(|it| self.acquired.last() != Some(it)) {
            self.acquired.push(acquired);
            self.cached.clone_from(&self.read);
        }
    }

    fn release(&mut self, schedule: &Schedule, address: usize) {
        let start = schedule.iteration_start;
        let (after_barrier, thread_start) =
            schedule.team.as_ref().map_or((start, start), |it| (it.after_barrier, it.thread_start));
        let of_team =
            start..if self.fence > thread_start { after_barrier } else { self.fence_before_barrier };
        let steps = [of_team, thread_start..self.fence].into_iter().filter(|it| !it.is_empty());
        let mut released = Vec::from_iter(steps.map(Released::Steps));
        if !released.is_empty() {
            let passed_on = self.visible(schedule).filter(|it| it.0 != address).take(MOST_PASSED_ON);
            released.extend(passed_on.map(Released::Acquired));
            self.release_count += released.len();
            self.releases
                .entry(address)
                .or_default()
                .extend(released.into_iter().map(|it| (schedule.step, it)));
        }
    }

    /// Yields the acquires that are ordered before the current step, the latest first.
    fn visible(&self, schedule: &Schedule) -> impl Iterator<Item = Prefix> {
        let latest = self.acquired.iter().rev().take(MOST_SEARCHED);
        latest.filter(|(step, _)| !schedule.relation(*step).is_concurrent()).map(|(_, prefix)| *prefix)
    }

    /// Whether the current step has acquired the earlier one.
    #[inline]
    pub fn has_acquired(&self, schedule: &Schedule, earlier: Step) -> bool {
        !self.acquired.is_empty() && self.search(schedule, earlier)
    }

    fn search(&self, schedule: &Schedule, earlier: Step) -> bool {
        let (mut open, mut searched, mut looks) = (Vec::new(), HashMap::new(), 0);
        for prefix in self.visible(schedule) {
            open.push(prefix);
            while let Some(Prefix(address, length)) = open.pop() {
                let done = searched.entry(address).or_insert(0);
                let unsearched = self.releases[&address].get(*done..length).unwrap_or_default();
                *done = length.max(*done);
                for (_, released) in unsearched.iter().rev().take_while(|(step, _)| *step > earlier) {
                    looks += 1;
                    match released {
                        _ if looks > MOST_SEARCHED => return true,
                        Released::Steps(steps) if steps.contains(&earlier) => return true,
                        Released::Steps(_) => {}
                        Released::Acquired(prefix) => open.push(*prefix),
                    }
                }
            }
        }
        self.acquired.len() > MOST_SEARCHED
    }

    pub fn bytes(&self) -> usize {
        self.release_count * size_of::<(Step, Released)>() + self.releases.len() * 128
    }
}
