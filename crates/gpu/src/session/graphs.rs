//! Tracks the CUDA graphs that keep CUPTI from detaching.
//!
//! CUPTI puts code of its own into a graph that it sees. If that graph is launched after `cuptiFinalize`, the
//! GPU can fault, also with CUDA 13.

#![allow(unsafe_code)]

use crate::cuda::cupti::{DriverCall, Role};
use hashbrown::HashSet;
use kokkoscope_common::runtime::this_thread;

#[derive(Default)]
pub struct Graphs {
    /// The executable graphs that were made or launched while CUPTI was attached.
    alive: HashSet<usize>,
    /// Captures and instantiations that are under way.
    being_built: u32,
    first_user: Option<usize>,
    has_several_users: bool,
}

impl Graphs {
    /// Call at the entry and at the exit of each call that has to do with graphs.
    ///
    /// # Safety
    /// `call` is CUPTI's, and has this role.
    pub unsafe fn on_driver_call(&mut self, role: Role, call: &DriverCall) {
        self.has_several_users |= *self.first_user.get_or_insert(this_thread()) != this_thread();
        // SAFETY: each of these calls returns a status, and takes a graph first, or else the place for one.
        unsafe {
            let (is_entry, has_succeeded) = (call.is_entry(), !call.is_entry() && *call.result == 0);
            match role {
                Role::BeginCapture if is_entry => self.being_built += 1,
                Role::BeginCapture if has_succeeded => {}
                Role::BeginCapture | Role::EndCapture if !is_entry => {
                    self.being_built = self.being_built.saturating_sub(1)
                }
                Role::MakeGraph if is_entry => self.being_built += 1,
                Role::MakeGraph => {
                    self.being_built = self.being_built.saturating_sub(1);
                    self.alive.extend(has_succeeded.then(|| *(*call.arguments as *const usize)));
                }
                Role::LaunchGraph if is_entry => _ = self.alive.insert(*call.arguments),
                Role::DestroyGraph if is_entry => _ = self.alive.remove(&*call.arguments),
                _ => {}
            }
        }
    }

    /// Whether CUPTI must stay attached. Any other thread that uses graphs forbids detaching, since it could
    /// begin one just after this answer.
    pub fn forbid_detaching(&self) -> bool {
        let has_other_user = self.has_several_users || self.first_user.is_some_and(|it| it != this_thread());
        has_other_user || self.being_built > 0 || !self.alive.is_empty()
    }
}
