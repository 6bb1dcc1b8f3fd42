//! Which of the program's modules should have the patch.
//!
//! Patched code is slow even in a launch that is not watched, and patching is slow too. So a module
//! is restored after a number of such launches, which doubles each time.

use crate::tracker::Id;
use hashbrown::{HashMap, HashSet};

const LAUNCHES_BEFORE_FIRST_RESTORE: u64 = 64;

#[derive(Default)]
struct Module {
    is_restored: bool,
    unwatched_launches: u64,
    times_restored: u32,
}

#[derive(Default)]
pub struct Modules {
    /// The modules by their handles. Each is patched when it is loaded.
    all: HashMap<usize, Module>,
    /// The modules that the kernels of each label have come from.
    of_kernels: HashMap<Id, HashSet<usize>>,
    /// A graph holds on to the code that it was made with.
    pub are_in_graphs: bool,
}

impl Modules {
    pub fn set_loaded(&mut self, module: usize, is_loaded: bool) {
        if is_loaded {
            self.all.insert(module, Module::default());
        } else {
            self.all.remove(&module);
        }
    }

    /// Counts a launch. `kernel` is set if the launch is watched. Returns whether the module has the patch.
    pub fn launched(&mut self, handle: usize, kernel: Option<Id>) -> bool {
        let Some(module) = self.all.get_mut(&handle) else { return false };
        module.unwatched_launches = if kernel.is_some() { 0 } else { module.unwatched_launches + 1 };
        if let Some(kernel) = kernel {
            self.of_kernels.entry(kernel).or_default().insert(handle);
        }
        !module.is_restored
    }

    /// Returns the modules to patch before a watched kernel, or to restore before another, and takes that as done.
    pub fn switch_due(&mut self, watched: Option<Id>) -> Vec<usize> {
        let is_due = |handle: &usize, module: &Module| match watched {
            Some(kernel) => {
                module.is_restored && self.of_kernels.get(&kernel).is_none_or(|own| own.contains(handle))
            }
            None => {
                !module.is_restored
                    && module.unwatched_launches > LAUNCHES_BEFORE_FIRST_RESTORE << module.times_restored
            }
        };
        let mut due = Vec::new();
        for (&handle, module) in &mut self.all {
            if !self.are_in_graphs && is_due(&handle, module) {
                let times_restored = module.times_restored + u32::from(watched.is_none());
                *module = Module { is_restored: watched.is_none(), unwatched_launches: 0, times_restored };
                due.push(handle);
            }
        }
        due
    }
}
