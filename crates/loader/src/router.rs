//! The loaded tools, and the calls that start, set up and finalize them.

use crate::events::Sections;
use crate::kernels::Route;
use crate::list::Member;
use crate::open_ids::OpenIds;
use crate::tuning::ToolInfos;
use crate::{FRAME_TYPES, lock};
use kokkoscope_common::{Label, abi};
use std::ffi::{c_char, c_int};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

unsafe extern "C" {
    static mut optind: c_int;
}

/// Passes each call on to every member. Ends go from right to left.
pub struct Router {
    pub(crate) members: Vec<Member>,
    pub(crate) routes: [Route; FRAME_TYPES.len()],
    pub(crate) open_ids: OpenIds,
    pub(crate) sections: Mutex<Sections>,
    pub(crate) tool_infos: Mutex<ToolInfos>,
    /// One for each runtime that has not finalized.
    tool_fences: Mutex<Vec<Option<abi::ToolFence>>>,
}

impl Router {
    pub(crate) fn new(members: Vec<Member>) -> Self {
        Self {
            routes: std::array::from_fn(|kind| Route::new(&members, kind)),
            open_ids: OpenIds::new(members.len()),
            members,
            sections: Mutex::default(),
            tool_infos: Mutex::default(),
            tool_fences: Mutex::default(),
        }
    }

    pub(crate) fn init_again(&self, init: impl Fn(abi::Init, c_int)) {
        for member in &self.members {
            if let Some(hook) = member.hooks.init_library {
                init(hook, member.sequence);
            }
        }
    }

    pub unsafe fn finalize(&self) {
        for hook in self.members.iter().rev().filter_map(|member| member.hooks.finalize_library) {
            // SAFETY: Kokkos's call is passed on.
            unsafe { hook() };
        }
        lock(&self.tool_fences).map(|mut fences| fences.pop());
    }

    /// Kokkos fences for a tool before the first gate. For one behind a gate that would fence
    /// rejected kernels too, so the router makes its fences.
    pub unsafe fn request_settings(&self, count: u32, settings: *mut abi::ToolSettings) {
        let needs_fences = |member: &Member| {
            if let Some(gate) = member.gate {
                return (gate.fences_admitted)();
            }
            let mut settings = abi::ToolSettings { requires_global_fencing: true, padding: [0; 255] };
            if let Some(hook) = member.hooks.request_tool_settings {
                // SAFETY: the settings are valid for writing.
                unsafe { hook(count, &mut settings) };
            }
            settings.requires_global_fencing
        };
        let needs: Vec<bool> = self.members.iter().map(needs_fences).collect();
        let ungated = self.members.iter().take_while(|member| member.gate.is_none()).count();
        let kokkos_fences = needs[..ungated].contains(&true);
        for (member, needs) in self.members.iter().zip(needs) {
            member.needs_our_fences.store(needs && !kokkos_fences, Relaxed);
        }
        for route in &self.routes {
            route.plan_fences(&self.members);
        }
        if !settings.is_null() {
            // SAFETY: Kokkos passes its settings to write to.
            unsafe { (*settings).requires_global_fencing = kokkos_fences };
        }
    }

    pub unsafe fn provide_interface(&self, count: u32, interface: abi::ToolProgrammingInterface) {
        if let Some(mut fences) = lock(&self.tool_fences) {
            fences.push(interface.fence);
        }
        for hook in self.members.iter().filter_map(|member| member.hooks.provide_tool_programming_interface) {
            // SAFETY: Kokkos's arguments are passed on.
            unsafe { hook(count, interface, &interface) };
        }
    }

    /// Waits for all devices: Kokkos's tool fence ignores its argument.
    #[cold]
    pub(crate) fn fence(&self) {
        let fence = lock(&self.tool_fences).and_then(|fences| *fences.last()?);
        if let Some(fence) = fence {
            // SAFETY: a runtime that has not finalized gave us this function.
            unsafe { fence(0) };
        }
    }

    /// Each tool gets words of its own, for good, and `getopt` as the first tool found it: parsers
    /// cut, reorder and keep their arguments.
    pub unsafe fn parse_args(&self, count: c_int, words: *mut *mut c_char) {
        let count = if words.is_null() { 0 } else { count.max(0) };
        // SAFETY: Kokkos passes `count` C strings, on the thread that initializes it.
        unsafe {
            let copy = |index| [Label::from_c(*words.add(index)).bytes(), b"\0"].concat().leak().as_mut_ptr();
            let first_option = optind;
            for hook in self.members.iter().filter_map(|member| member.hooks.parse_args) {
                let own: Vec<_> = (0..count as usize).map(copy).chain([std::ptr::null_mut()]).collect();
                optind = first_option;
                hook(count, own.leak().as_mut_ptr().cast());
            }
        }
    }
}
