//! Passes each call on to every member of the list. Ends go from right to left.

use crate::hooks::c_string;
use crate::list::Member;
use crate::lock;
use crate::open_ids::OpenIds;
use crate::route::Route;
use crate::selector::FRAME_TYPES;
use crate::tuning::Tuners;
use kokkoscope_common::boundary::TuningCall;
use kokkoscope_common::{Event, Fence, FrameType, Kernel, Label, Sections, abi};
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

unsafe extern "C" {
    static mut optind: c_int;
}

pub struct Router {
    pub members: Vec<Member>,
    tuners: Tuners,
    routes: [Route; FRAME_TYPES.len()],
    open_ids: OpenIds,
    /// For each section, the id that each member gave it.
    sections: Mutex<Sections<Vec<u32>>>,
    /// The fence function of each runtime that has not finalized.
    tool_fences: Mutex<Vec<Option<abi::ToolFence>>>,
}

impl Router {
    pub fn new(members: Vec<Member>) -> Self {
        let routes = std::array::from_fn(|kind| Route::new(&members, kind));
        let (open_ids, (tuners, sections, tool_fences)) = (OpenIds::new(members.len()), Default::default());
        Self { members, tuners, routes, open_ids, sections, tool_fences }
    }

    #[inline(always)]
    fn route(&self, kind: FrameType) -> &Route {
        &self.routes[FRAME_TYPES.iter().position(|&it| it == kind).unwrap_or(0)]
    }

    /// Takes an event that came from a hook, and returns the id for Kokkos to keep.
    #[inline(always)]
    pub unsafe fn receive(&self, event: Event<'_>) -> u64 {
        let (open, fence) = (&self.open_ids, || self.fence());
        // SAFETY: Kokkos's arguments are passed on.
        unsafe {
            match event {
                Event::BeginKernel(Kernel { kind, label, device }) => {
                    return self.route(kind).begin(open, c_string(label), device.0, fence);
                }
                Event::BeginFence(Fence { label, device }) => {
                    return self.route(FrameType::Fence).begin(open, c_string(label), device.0, fence);
                }
                Event::EndKernel(kind, id) => self.route(kind).end(open, id.get(), fence),
                Event::EndFence(id) => self.route(FrameType::Fence).end(open, id.get(), fence),
                _ if event.group() == "sections" => return self.section_event(event).unwrap_or(0),
                _ => self.send_to_all(event, &mut []),
            }
        }
        0
    }

    #[inline(always)]
    unsafe fn send_to_all(&self, event: Event<'_>, section_ids: &mut [u32]) {
        // Kokkos would make this fence if the tool were not behind a selector.
        let needs_fence =
            |it: &Member| it.needs_our_fences.load(Relaxed) && it.hooks.push_profile_region.is_some();
        if event.group() == "regions" && self.members.iter().any(needs_fence) {
            self.fence();
        }
        use Event::{Deallocate, DestroySection, EndCopy, PopRegion, StopSection};
        let is_end =
            matches!(event, PopRegion | Deallocate(_) | EndCopy | StopSection(_) | DestroySection(_));
        for index in self.in_turn(is_end) {
            // SAFETY: the event came from a hook.
            unsafe { self.members[index].hooks.send(event, section_ids.get_mut(index).unwrap_or(&mut 0)) };
        }
    }

    /// Each tuner sees the choices of those to its left, so the last one that chooses wins.
    pub unsafe fn tune(&self, call: TuningCall) {
        for index in self.in_turn(matches!(call, TuningCall::EndContext(..))) {
            // SAFETY: Kokkos's arguments are passed on.
            unsafe { self.tuners.send(index, &self.members[index].hooks, call) };
        }
    }

    #[inline(always)]
    fn in_turn(&self, is_end: bool) -> impl Iterator<Item = usize> {
        (0..self.members.len()).map(move |step| if is_end { self.members.len() - 1 - step } else { step })
    }

    unsafe fn section_event(&self, event: Event<'_>) -> Option<u64> {
        let mut ids = match event {
            Event::StartSection(id) | Event::StopSection(id) | Event::DestroySection(id) => {
                lock(&self.sections)?.get(id)?.clone()
            }
            _ => vec![0; self.members.len()],
        };
        // SAFETY: the event came from a hook.
        unsafe { self.send_to_all(event, &mut ids) };
        Some(lock(&self.sections)?.follow(event, |_| ids, |_, _, _| {}).get())
    }

    pub unsafe fn finalize_members(&self) {
        for hook in self.members.iter().rev().filter_map(|member| member.hooks.finalize_library) {
            // SAFETY: Kokkos's call is passed on.
            unsafe { hook() };
        }
        if let Some(mut fences) = lock(&self.tool_fences) {
            fences.pop();
        }
    }

    /// Kokkos fences for a tool before the first selector. For a tool behind one, Kokkos would fence
    /// rejected kernels too, so the router makes its fences.
    pub unsafe fn request_settings(&self, count: u32, settings: *mut abi::ToolSettings) {
        let needs_fences = |member: &Member| {
            if let Some(selector) = member.selector {
                return (selector.fences_admitted)();
            }
            let mut settings = abi::ToolSettings { requires_global_fencing: true, padding: [0; 255] };
            if let Some(hook) = member.hooks.request_tool_settings {
                // SAFETY: the settings are valid for writing.
                unsafe { hook(count, &mut settings) };
            }
            settings.requires_global_fencing
        };
        let needs: Vec<bool> = self.members.iter().map(needs_fences).collect();
        let before_selectors = self.members.iter().take_while(|member| member.selector.is_none()).count();
        let kokkos_fences = needs[..before_selectors].contains(&true);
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
    fn fence(&self) {
        let fence = lock(&self.tool_fences).and_then(|fences| *fences.last()?);
        if let Some(fence) = fence {
            // SAFETY: a runtime that has not finalized gave us this function.
            unsafe { fence(0) };
        }
    }

    /// Each tool gets words of its own, for good, and `getopt` as the first tool found it: parsers
    /// cut, reorder and keep their arguments.
    pub fn parse_args(&self, words: &[Label<'_>]) {
        let copy = |word: &Label<'_>| [word.bytes(), b"\0"].concat().leak().as_mut_ptr();
        // SAFETY: each tool gets C strings, on the thread that initializes Kokkos.
        unsafe {
            let first_option = optind;
            for hook in self.members.iter().filter_map(|member| member.hooks.parse_args) {
                let own: Vec<_> = words.iter().map(copy).chain([std::ptr::null_mut()]).collect();
                optind = first_option;
                hook(words.len() as c_int, own.leak().as_mut_ptr().cast());
            }
        }
    }
}
