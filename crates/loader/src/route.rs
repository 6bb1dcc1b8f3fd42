//! Kernels and fences: through the selectors, with an id for each tool.

use crate::list::{HeldBackHook, Member};
use crate::open_ids::{NO_TICKET, OpenIds};
use crate::selector::{FRAME_TYPES, Verdicts};
use kokkoscope_common::abi;
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// This bit is in the first word that is kept for an open kernel, beside the number of tools that it reached.
const FENCED: u64 = 1 << 32;

/// The way of one type of frame through the list.
pub struct Route {
    kind: usize,
    /// The hooks of the tools that take this type of frame.
    pairs: Vec<Pair>,
    /// How many of `pairs` come before the first selector.
    before_selectors: usize,
    stages: Vec<Stage>,
}

/// A tool's two hooks, with a stand-in for one that it lacks.
struct Pair {
    begin: abi::Begin,
    end: abi::End,
}

extern "C" fn no_begin(_: *const c_char, _: u32, _: *mut u64) {}
extern "C" fn no_end(_: u64) {}

/// A selector, and the tools up to the next one.
struct Stage {
    selector: Verdicts,
    /// How many members, and how many of `pairs`, lie before the next selector.
    members: usize,
    reach: usize,
    fenced: AtomicBool,
    /// The hooks of all tools to the selector's right, which are called at its first rejection.
    listeners: Vec<HeldBackHook>,
    has_notified: AtomicBool,
}

impl Stage {
    fn new(selector: Verdicts, to_the_right: &[Member]) -> Self {
        let listeners = to_the_right.iter().filter_map(|member| member.on_held_back).collect();
        Self { selector, members: 0, reach: 0, fenced: false.into(), listeners, has_notified: false.into() }
    }

    #[inline(always)]
    unsafe fn admits(&self, kind: usize, label: *const c_char) -> bool {
        // SAFETY: Kokkos's label is passed on.
        let rejects = unsafe { (self.selector.rejects)(kind, label) };
        if rejects && !self.has_notified.load(Relaxed) {
            self.notify_listeners();
        }
        !rejects
    }

    #[cold]
    fn notify_listeners(&self) {
        for listener in &self.listeners {
            // SAFETY: a selector's kind is a C string that lives as long as its library.
            unsafe { listener((self.selector.kind)()) };
        }
        self.has_notified.store(true, Relaxed);
    }
}

impl Route {
    pub fn new(members: &[Member], kind: usize) -> Self {
        let mut route = Self { kind, pairs: Vec::new(), before_selectors: 0, stages: Vec::new() };
        for (count, member) in (1..).zip(members) {
            if let Some(selector) = member.selector.filter(|_| FRAME_TYPES[kind].is_kernel()) {
                route.stages.push(Stage::new(selector, &members[count..]));
            }
            if member.hooks.takes(kind) {
                let (begin, end) = member.hooks.pairs[kind];
                route.pairs.push(Pair { begin: begin.unwrap_or(no_begin), end: end.unwrap_or(no_end) });
            }
            match route.stages.last_mut() {
                Some(stage) => (stage.members, stage.reach) = (count, route.pairs.len()),
                None => route.before_selectors = route.pairs.len(),
            }
        }
        route
    }

    pub fn plan_fences(&self, members: &[Member]) {
        let needs_fences = |member: &Member| {
            member.needs_our_fences.load(Relaxed)
                && (member.selector.is_some() || member.hooks.takes(self.kind))
        };
        for stage in &self.stages {
            stage.fenced.store(members[..stage.members].iter().any(needs_fences), Relaxed);
        }
    }

    /// The hooks of the only tool, if there is no selector to ask and no second id to keep.
    #[inline(always)]
    fn only_tool(&self) -> Option<&Pair> {
        self.pairs.first().filter(|_| self.pairs.len() == 1 && self.stages.is_empty())
    }

    /// Returns the id for Kokkos to keep.
    #[inline(always)]
    pub unsafe fn begin(&self, open: &OpenIds, label: *const c_char, device: u32, fence: impl Fn()) -> u64 {
        // SAFETY: Kokkos's arguments are passed on, with a word for the id that no other call uses.
        unsafe {
            if let Some(pair) = self.only_tool() {
                let mut id = 0;
                (pair.begin)(label, device, &mut id);
                return id;
            }
            let admitted = self.stages.iter().take_while(|it| it.admits(self.kind, label)).last();
            let (reach, fenced) =
                admitted.map_or((self.before_selectors, false), |it| (it.reach, it.fenced.load(Relaxed)));
            if reach == 0 {
                return NO_TICKET;
            }
            if fenced {
                fence();
            }
            open.open(move |note, ids| {
                note.store(reach as u64 | if fenced { FENCED } else { 0 }, Relaxed);
                for (pair, id) in self.pairs[..reach].iter().zip(ids) {
                    id.store(0, Relaxed);
                    (pair.begin)(label, device, id.as_ptr());
                }
            })
        }
    }

    #[inline(always)]
    pub unsafe fn end(&self, open: &OpenIds, id: u64, fence: impl Fn()) {
        // SAFETY: each tool gets the id that it chose.
        unsafe {
            if let Some(pair) = self.only_tool() {
                (pair.end)(id);
            } else if id != NO_TICKET {
                open.close(id, move |note, ids| {
                    let note = note.load(Relaxed);
                    if note & FENCED != 0 {
                        fence();
                    }
                    for (pair, id) in self.pairs.iter().zip(ids).take((note & !FENCED) as usize).rev() {
                        (pair.end)(id.load(Relaxed));
                    }
                });
            }
        }
    }
}
