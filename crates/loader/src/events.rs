//! The events that pass every gate: regions, memory, copies, sections and the like.

use crate::library::Hooks;
use crate::lock;
use crate::router::Router;
use kokkoscope_common::{SpaceHandle, abi};
use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Methods that hand their arguments to one hook of every member.
macro_rules! pass_on {
    ($($method:ident($($parameter:ident: $type:ty),*) => $hook:ident $(, $order:ident)? $(after $before:ident)?;)*) => {
        impl Router {$(
            #[inline]
            #[allow(clippy::too_many_arguments, reason = "they are those of the hook")]
            pub unsafe fn $method(&self, $($parameter: $type),*) {
                $(self.$before(|hooks| hooks.$hook.is_some());)?
                for hook in self.members.iter()$(.$order())?.filter_map(|member| member.hooks.$hook) {
                    // SAFETY: Kokkos's arguments are passed on.
                    unsafe { hook($($parameter),*) };
                }
            }
        )*}
    };
}

pass_on! {
    print_help(program: *mut c_char) => print_help;
    metadata(key: *const c_char, value: *const c_char) => declare_metadata;
    push_region(label: *const c_char) => push_profile_region after fence_for;
    pop_region() => pop_profile_region, rev after fence_for;
    allocate(space: SpaceHandle, label: *const c_char, at: *const c_void, bytes: u64) => allocate_data;
    deallocate(space: SpaceHandle, label: *const c_char, at: *const c_void, bytes: u64) => deallocate_data, rev;
    begin_copy(
        to_space: SpaceHandle, to_label: *const c_char, to: *const c_void,
        from_space: SpaceHandle, from_label: *const c_char, from: *const c_void,
        bytes: u64
    ) => begin_deep_copy;
    end_copy() => end_deep_copy, rev;
    mark(label: *const c_char) => profile_event;
    dual_view_modify(label: *const c_char, at: *const c_void, on_device: bool) => dual_view_modify;
    dual_view_sync(label: *const c_char, at: *const c_void, to_device: bool) => dual_view_sync;
    begin_context(context: usize) => begin_context;
    declare_goal(context: usize, goal: abi::OptimizationGoal) => declare_optimization_goal;
}

/// For each section that exists, the id that each member gave it.
#[derive(Default)]
pub(crate) struct Sections {
    ids: HashMap<u32, Arc<[u32]>>,
    next: u32,
}

impl Router {
    /// Makes the fence that Kokkos would make before this hook of a tool behind a gate.
    #[inline]
    fn fence_for(&self, has_hook: impl Fn(&Hooks) -> bool) {
        if self.members.iter().any(|member| member.needs_our_fences.load(Relaxed) && has_hook(&member.hooks))
        {
            self.fence();
        }
    }

    pub unsafe fn create_section(&self, label: *const c_char, id: *mut u32) {
        let mut ids = vec![0; self.members.len()];
        for (member, id) in self.members.iter().zip(&mut ids) {
            if let Some(hook) = member.hooks.create_profile_section {
                // SAFETY: Kokkos's label is passed on, with a place for the id.
                unsafe { hook(label, id) };
            }
        }
        // SAFETY: Kokkos passes a place for the id.
        if let (Some(mut sections), Some(id)) = (lock(&self.sections), unsafe { id.as_mut() }) {
            *id = sections.next;
            sections.next = id.wrapping_add(1);
            sections.ids.insert(*id, ids.into());
        }
    }

    pub fn start_section(&self, id: u32) {
        self.section_event(id, 0..self.members.len(), |hooks| hooks.start_profile_section);
    }

    pub fn stop_section(&self, id: u32) {
        self.section_event(id, (0..self.members.len()).rev(), |hooks| hooks.stop_profile_section);
    }

    pub fn destroy_section(&self, id: u32) {
        self.section_event(id, (0..self.members.len()).rev(), |hooks| hooks.destroy_profile_section);
        lock(&self.sections).map(|mut sections| sections.ids.remove(&id));
    }

    fn section_event(
        &self,
        id: u32,
        order: impl Iterator<Item = usize>,
        hook: impl Fn(&Hooks) -> Option<abi::Section>,
    ) {
        let Some(ids) = lock(&self.sections).and_then(|sections| sections.ids.get(&id).cloned()) else {
            return;
        };
        for index in order {
            if let Some(hook) = hook(&self.members[index].hooks) {
                // SAFETY: the tool gets the id that it chose.
                unsafe { hook(ids[index]) };
            }
        }
    }
}
