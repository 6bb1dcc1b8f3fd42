//! Fences of the program that ordered nothing.
//!
//! A fence is *open* until it is known to be needed, which it is once the host, MPI or another instance could use the
//! work that it has waited for. If another wait covers that work first, the fence has only made the host wait early.

use super::call_sites::CallSites;
use kokkoscope_callsite::Unwinder;
use kokkoscope_profile::traffic::FenceSite;
use std::collections::{BTreeMap, BTreeSet};

struct Open {
    site: usize,
    instances: BTreeSet<u32>,
}

#[derive(Default)]
pub struct FenceTracker {
    pub sites: CallSites<FenceSite>,
    /// The instances with work that nothing has waited for, and whether any of it is a copy to or from the host's
    /// memory.
    busy: BTreeMap<u32, bool>,
    open: Vec<Open>,
}

impl FenceTracker {
    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn enqueue(&mut self, instance: u32, uses_host_memory: bool) {
        self.open.retain(|fence| fence.instances.iter().all(|&it| it == instance));
        *self.busy.entry(instance).or_default() |= uses_host_memory;
    }

    /// The host uses memory that kernels can use too.
    pub fn use_on_host(&mut self) {
        self.open.clear();
    }

    /// Returns the instances that a wait makes complete, and whether their work uses the host's memory.
    fn complete(&mut self, instance: Option<u32>) -> (BTreeSet<u32>, bool) {
        let is_meant = |it: &u32| instance.is_none_or(|instance| instance == *it);
        let mut instances = BTreeSet::from_iter(self.busy.keys().copied().filter(is_meant));
        let mut uses_host_memory = false;
        for instance in &instances {
            uses_host_memory |= self.busy.remove(instance) == Some(true);
        }
        for fence in self.open.extract_if(.., |fence| fence.instances.iter().all(is_meant)) {
            self.sites.all[fence.site].early += 1;
            instances.extend(fence.instances);
        }
        (instances, uses_host_memory)
    }

    /// Kokkos waits by itself, for one instance or for all.
    pub fn wait(&mut self, instance: Option<u32>) {
        self.complete(instance);
    }

    pub fn fence(&mut self, unwinder: &mut Unwinder, instance: Option<u32>) {
        let Some(site) = self.sites.here(unwinder, (), |stack| FenceSite { stack, ..FenceSite::default() })
        else {
            // A fence that has no row gets no advice and may be removed, so the fences before it may be needed.
            self.use_on_host();
            return self.wait(instance);
        };
        self.sites.all[site].calls += 1;
        if !instance.map_or(!self.busy.is_empty(), |it| self.busy.contains_key(&it)) {
            self.sites.all[site].idle += 1;
            return;
        }
        // This fence takes over what the open ones have waited for.
        if let (instances, false) = self.complete(instance) {
            self.open.push(Open { site, instances });
        }
    }
}
