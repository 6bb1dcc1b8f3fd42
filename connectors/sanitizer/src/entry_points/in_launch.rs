//! The fake GPU's events from within a launch: where its iterations begin, and what its teams do.

use crate::masks::Masks;
use crate::meter::with_meter;
use crate::runtime::within_launch;
use kokkoscope_sanitizer::{self as sanitizer, Construct, Nest, Pattern, TeamEvent};
use std::ffi::c_int;
use std::ops::Range;

#[repr(C)]
pub struct Iterations {
    pattern: c_int,
    rank: c_int,
    begins: [i64; 8],
    ends: [i64; 8],
    first_is_fastest: bool,
    threads: c_int,
    lanes: c_int,
    is_reduction: bool,
    tile: [i64; 8],
}

#[repr(C)]
pub struct TeamStep {
    event: c_int,
    thread: c_int,
    lane: c_int,
    construct: c_int,
    length: i64,
    caller: usize,
    frame: usize,
}

impl Iterations {
    pub fn under(&self, kokkos_version: u32) -> sanitizer::Iterations {
        let dimensions = 0..self.rank as usize;
        sanitizer::Iterations {
            pattern: [Pattern::Range, Pattern::Scan, Pattern::Teams][self.pattern as usize],
            ranges: dimensions.clone().map(|at| self.begins[at]..self.ends[at]).collect(),
            first_is_fastest: self.first_is_fastest,
            threads: self.threads as usize,
            lanes: self.lanes as usize,
            is_reduction: self.is_reduction,
            tile: self.tile[dimensions].iter().filter(|&&side| side > 0).map(|&side| side as u64).collect(),
            kokkos_version,
        }
    }
}

pub extern "C" fn begin_iteration(ordinal: u64) -> u64 {
    within_launch(|sanitizer, thread| sanitizer.begin_iteration(thread, ordinal))
        .or_else(|| with_meter(|meter, _| meter.begin_iteration(ordinal))?)
        .unwrap_or(u64::MAX)
}

pub extern "C" fn team_step(
    &TeamStep { event, thread, lane, construct, length, caller, frame }: &TeamStep,
) -> bool {
    use {Construct::*, TeamEvent::*};
    let construct = [
        TeamLoop,
        VectorLoop,
        TeamVectorLoop,
        SinglePerTeam,
        SinglePerThread,
        Barrier,
        TeamCollective,
        VectorCollective,
    ][construct as usize];
    let (thread, lane) = (thread as usize, lane as usize);
    // A `single` has no frame. The highest address makes no variable count as declared outside it.
    let nest = Nest { construct, length: length as u64, frame: if frame == 0 { usize::MAX } else { frame } };
    let value = || peek(frame..frame + length as usize);
    let event = match event {
        0 => Starts { thread, lane, stack: frame },
        1 => Resumes { thread, lane },
        2 => Reaches(construct, caller),
        3 => Enters(nest, caller),
        4 => Leaves,
        5 => LanesPass,
        6 => TeamPasses,
        7 => Disagrees,
        8 => HasResult(value()),
        9 => BeginsContribution(frame, value()),
        _ => EndsContribution(value()),
    };
    within_launch(|sanitizer, thread| sanitizer.team_event(thread, event))
        .or_else(|| with_meter(|meter, _| meter.team_event(event)))
        .unwrap_or(false)
}

pub fn peek(bytes: Range<usize>) -> u64 {
    let mut value = [0; 8];
    // SAFETY: only the running kernel's own values are asked for, and its stacks are never unmapped.
    unsafe { value.as_mut_ptr().copy_from(bytes.start as *const u8, bytes.len().min(8)) };
    u64::from_ne_bytes(value)
}

#[inline]
pub fn memory_fence() {
    if Masks::with(|masks| masks.is_device.get()) {
        within_launch(|sanitizer, thread| sanitizer.memory_fence(thread));
    }
}
