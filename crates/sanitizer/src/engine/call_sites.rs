//! Finds the call site of what a thread is doing. Unwinding is slow, so an instruction's call site is cached.

use super::Engine;
use super::thread::Thread;
use crate::call_site::CallSite;
use crate::events::Agent;
use crate::reports::Key;
use crate::shadow::block::Block;
use crate::shadow::origin::OriginId;
use kokkoscope_callsite::Stack;
use std::sync::Arc;

impl Engine {
    pub(crate) fn call_site(&self, thread: &Thread) -> Arc<CallSite> {
        let mut site =
            CallSite { stack: Stack::here(), kernel: thread.kernel.clone(), region: thread.region() };
        // The stack of a host worker or of a fiber does not lead back to the launch, so the launch's stack is appended.
        let is_in_team = thread.launch.is_some() && !thread.own_stack().contains(&(&raw const site).addr());
        let launch = thread.launch_site.as_ref().filter(|_| is_in_team);
        if let Some(launch) = launch.or(self.launch_of_worker(thread).map(|(site, _)| site)) {
            let stack = Stack([&site.stack.0[..], &launch.stack.0].concat().into());
            site = CallSite { stack, kernel: launch.kernel.clone(), region: launch.region.clone() };
        }
        Arc::new(site)
    }

    fn launch_of_worker(&self, thread: &Thread) -> Option<&(Arc<CallSite>, bool)> {
        self.host_kernel.as_ref().filter(|_| thread.launch_site.is_none())
    }

    pub(crate) fn is_resizing(&self, thread: &Thread) -> bool {
        thread.resizes > 0 || self.launch_of_worker(thread).is_some_and(|&(_, is_resize)| is_resize)
    }

    /// An instruction's stack is unwound once in each generation.
    pub(crate) fn call_site_of(&self, thread: &mut Thread, agent: Agent) -> Arc<CallSite> {
        let Some(instruction) = agent.instruction() else { return self.call_site(thread) };
        let cached = thread.cached(instruction, self.generation).and_then(|it| it.site.clone());
        // A large kernel has more instructions than the thread's cache has room for.
        let of_launch = || thread.running.as_ref()?.sites.get(&instruction).cloned();
        let site = cached.or_else(of_launch).unwrap_or_else(|| self.call_site(thread));
        if let Some(running) = &mut thread.running {
            running.sites.entry(instruction).or_insert_with(|| site.clone());
        }
        thread.cache(instruction, self.generation).site = Some(site.clone());
        site
    }

    /// Returns the key of a finding at an access. Only a copy of Kokkos, which has no instruction, unwinds the stack
    /// for it.
    pub(crate) fn key(check: &'static str, agent: Agent, block: Option<&Block>, cause: OriginId) -> Key {
        let code = agent.instruction().map_or_else(|| Stack::here().digest(), |address| address as u64);
        Key::new(check, code, block.map(|it| it.label.clone()), cause)
    }
}
