//! What the fake GPU tells from within a launch: its iterations, and the steps of its teams.

use crate::processor::Armed;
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

impl From<&Iterations> for sanitizer::Iterations {
    fn from(it: &Iterations) -> Self {
        Self {
            pattern: [Pattern::Range, Pattern::Scan, Pattern::Teams][it.pattern as usize],
            ranges: (0..it.rank as usize).map(|at| it.begins[at]..it.ends[at]).collect(),
            first_is_fastest: it.first_is_fastest,
            threads: it.threads as usize,
            lanes: it.lanes as usize,
        }
    }
}

pub extern "C" fn begin_iteration(ordinal: u64) -> u64 {
    within_launch(|sanitizer, thread| sanitizer.begin_iteration(thread, ordinal)).unwrap_or(u64::MAX)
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
    // A `single` has no frame, so that no variable is outside it.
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
        9 => BeginsPart(frame, value()),
        _ => EndsPart(value()),
    };
    within_launch(|sanitizer, thread| sanitizer.team_event(thread, event)) == Some(true)
}

pub fn peek(bytes: Range<usize>) -> u64 {
    let mut value = [0; 8];
    // SAFETY: only the running kernel's own values are asked for, and its stacks are never unmapped.
    unsafe { value.as_mut_ptr().copy_from(bytes.start as *const u8, bytes.len().min(8)) };
    u64::from_ne_bytes(value)
}

#[inline]
pub fn memory_fence() {
    if Armed::with(|armed| armed.is_device.get()) {
        within_launch(|sanitizer, thread| sanitizer.memory_fence(thread));
    }
}
