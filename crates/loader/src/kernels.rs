//! Kernels and fences: through the gates, with an id for each tool.

use crate::export::Verdicts;
use crate::list::Member;
use crate::open_ids::NO_TICKET;
use crate::router::Router;
use kokkoscope_common::{FrameType, abi};
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The frames that have an id. The rest of the crate names one by its position here.
pub const FRAME_TYPES: [FrameType; 5] =
    [FrameType::For, FrameType::Reduce, FrameType::Scan, FrameType::Single, FrameType::Fence];

/// In the first word kept for an open kernel, beside the number of tools that it reached.
const FENCED: u64 = 1 << 32;

/// The way of one type of frame through the list.
pub(crate) struct Route {
    kind: usize,
    /// Of the tools that take it.
    pairs: Vec<Pair>,
    /// How many of them come before the first gate.
    ungated: usize,
    stages: Vec<Stage>,
}

/// A tool's two hooks, with a stand-in for one that it lacks.
struct Pair {
    begin: abi::Begin,
    end: abi::End,
}

extern "C" fn no_begin(_: *const c_char, _: u32, _: *mut u64) {}
extern "C" fn no_end(_: u64) {}

/// A gate, and the tools up to the next one.
struct Stage {
    gate: Verdicts,
    /// How many members, and how many of `pairs`, lie before the next gate.
    members: usize,
    reach: usize,
    fenced: AtomicBool,
}

impl Route {
    pub fn new(members: &[Member], kind: usize) -> Self {
        let mut route = Self { kind, pairs: Vec::new(), ungated: 0, stages: Vec::new() };
        for (count, member) in (1..).zip(members) {
            if let Some(gate) = member.gate.filter(|_| FRAME_TYPES[kind].is_kernel()) {
                route.stages.push(Stage { gate, members: 0, reach: 0, fenced: AtomicBool::new(false) });
            }
            let hooks = member.hooks.pairs[kind];
            if hooks.exists() {
                route
                    .pairs
                    .push(Pair { begin: hooks.begin.unwrap_or(no_begin), end: hooks.end.unwrap_or(no_end) });
            }
            match route.stages.last_mut() {
                Some(stage) => (stage.members, stage.reach) = (count, route.pairs.len()),
                None => route.ungated = route.pairs.len(),
            }
        }
        route
    }

    pub fn plan_fences(&self, members: &[Member]) {
        let needs_fences = |member: &Member| {
            member.needs_our_fences.load(Relaxed)
                && (member.gate.is_some() || member.hooks.pairs[self.kind].exists())
        };
        for stage in &self.stages {
            stage.fenced.store(members[..stage.members].iter().any(needs_fences), Relaxed);
        }
    }

    /// Whether there is nothing to decide or remember.
    #[inline(always)]
    fn only_tool(&self) -> Option<&Pair> {
        self.pairs.first().filter(|_| self.pairs.len() == 1 && self.stages.is_empty())
    }
}

impl Router {
    #[inline(always)]
    pub unsafe fn begin(&self, kind: usize, label: *const c_char, device: u32, id: *mut u64) {
        let route = &self.routes[kind];
        // SAFETY: Kokkos's arguments are passed on, and `id` is null or a place to write.
        unsafe {
            if let Some(pair) = route.only_tool() {
                return (pair.begin)(label, device, id);
            }
            let admitted = route.stages.iter().take_while(|stage| !(stage.gate.rejects)(kind, label)).last();
            let (reach, fenced) =
                admitted.map_or((route.ungated, false), |stage| (stage.reach, stage.fenced.load(Relaxed)));
            let ticket = match reach {
                0 => NO_TICKET,
                _ => self.begin_in(&route.pairs[..reach], fenced, label, device),
            };
            if let Some(id) = id.as_mut() {
                *id = ticket;
            }
        }
    }

    #[inline(always)]
    unsafe fn begin_in(&self, pairs: &[Pair], fenced: bool, label: *const c_char, device: u32) -> u64 {
        if fenced {
            self.fence();
        }
        self.open_ids.open(move |note, ids| {
            note.store(pairs.len() as u64 | if fenced { FENCED } else { 0 }, Relaxed);
            for (pair, id) in pairs.iter().zip(ids) {
                id.store(0, Relaxed);
                // SAFETY: Kokkos's arguments are passed on, with a word that no other call uses.
                unsafe { (pair.begin)(label, device, id.as_ptr()) };
            }
        })
    }

    #[inline(always)]
    pub unsafe fn end(&self, kind: usize, id: u64) {
        let route = &self.routes[kind];
        if let Some(pair) = route.only_tool() {
            // SAFETY: the tool gets the id that it chose.
            unsafe { (pair.end)(id) };
        } else if id != NO_TICKET {
            self.end_in(&route.pairs, id);
        }
    }

    #[inline(always)]
    fn end_in(&self, pairs: &[Pair], ticket: u64) {
        self.open_ids.close(ticket, move |note, ids| {
            let note = note.load(Relaxed);
            if note & FENCED != 0 {
                self.fence();
            }
            for (pair, id) in pairs.iter().zip(ids).take((note & !FENCED) as usize).rev() {
                // SAFETY: the tool gets the id that it chose.
                unsafe { (pair.end)(id.load(Relaxed)) };
            }
        });
    }
}
