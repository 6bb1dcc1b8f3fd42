//! The rows of a comparison that hold others: the command, its runs, the loop and all kernels.

use super::change::Change;
use super::confidence::centre;
use super::side::{Side, all_turns, runs_in_each};
use super::slots::{all_record, have_all_kernels, run_slots, turn_slots};
use kokkoscope_common::FrameType;

/// A time is too small to matter below this share of the run.
pub const LEAST_SHARE: f64 = 0.01;

pub const WHOLE_COMMAND: &str = "whole command";
pub const BEFORE_AND_AFTER: &str = "before and after Kokkos";
/// With several Kokkos runs, this row is their sum.
pub const WHOLE_RUN: &str = "whole run";
pub const ALL_KERNELS: &str = "all kernels";
pub const LOOP: &str = "the loop";
/// The kind of the row for one of several Kokkos runs.
pub const RUN: &str = "run";

/// `kernel_error` is how far the sampled times of all kernels may be off.
pub fn totals(sides: &[Side<'_>; 2], kernel_error: f64) -> Vec<Change> {
    let [mut whole, mut steady, mut kernels, mut launches, mut idle] =
        [WHOLE_RUN, LOOP, ALL_KERNELS, "kernel launches on the host", "GPU idle"]
            .map(|name| Change::named("total", name));
    let all_have_loops = all_turns(sides).all(|turn| turn.main().steady_loop().is_some());
    for (slot, turn) in turn_slots(sides) {
        slot.add(&mut whole, turn.kokkos_ns(), 0.0);
        if let Some(found) = turn.main().steady_loop().filter(|_| all_have_loops) {
            slot.add(&mut steady, turn.main().loop_or_whole().host.wall, found.steps as f64);
        }
    }
    let has_kernels = all_record(sides, FrameType::For);
    for (slot, run) in run_slots(sides).filter(|_| has_kernels && have_all_kernels(sides)) {
        slot.add(&mut kernels, 0.0, 0.0);
        for row in run.kernels() {
            slot.add(&mut kernels, run.mean(row.work_ns()), run.mean(row.calls()));
            if row.kind.is_kernel() && row.device.is_some() {
                slot.add(&mut launches, run.mean(row.host.total_ns), run.mean(row.calls()));
            }
        }
        kernels.is_estimate[slot.side] |= run.profile.is_sampled();
        idle.is_estimate[slot.side] |= run.profile.is_sampled();
        if let Some(device) = run.profile.device {
            slot.add(&mut idle, run.mean(device.idle_ns), 0.0);
        }
    }
    kernels.uncertainty = kernel_error;
    // Both times grow when kernels get faster or the launch queue fills.
    (launches.is_only_shown, idle.is_only_shown) = (true, true);
    // A log of memory events ends with its last event, and not with the run.
    whole.is_only_shown = !has_kernels;
    // Where the loop ends is a judgement, which one run on each side cannot check.
    steady.is_only_shown = sides.iter().all(|side| side.turns.len() == 1);
    let inside = [whole].into_iter().chain(each_run(sides)).chain([steady, kernels, launches, idle]);
    command(sides).into_iter().chain(inside).filter(Change::is_known).collect()
}

/// Makes the rows of the whole command and of its time outside Kokkos. There are none if the command is little
/// more than one Kokkos run, since they would count that twice.
fn command(sides: &[Side<'_>; 2]) -> Vec<Change> {
    let [mut whole, mut outside, mut main] =
        [WHOLE_COMMAND, BEFORE_AND_AFTER, WHOLE_RUN].map(|name| Change::named("total", name));
    for (slot, turn) in turn_slots(sides) {
        let Some(command_ns) = turn.command_ns else { return Vec::new() };
        slot.add(&mut whole, command_ns, 0.0);
        // Runs at the same time can add up to more than the command.
        slot.add(&mut outside, (command_ns - turn.kokkos_ns()).max(0.0), 0.0);
        slot.add(&mut main, turn.main().host.wall, 0.0);
    }
    outside.is_only_shown = true;
    let is_more =
        |side: usize| centre(&whole.samples[side]) >= (1.0 + LEAST_SHARE) * centre(&main.samples[side]);
    if is_more(0) || is_more(1) { vec![whole, outside] } else { Vec::new() }
}

/// Makes a row for each program of a command that runs several, so that a long one hides no short one.
fn each_run(sides: &[Side<'_>; 2]) -> Vec<Change> {
    let count = runs_in_each(all_turns(sides)).filter(|&count| count > 1).unwrap_or(0);
    let runs = &sides[1].typical.runs;
    let row = |at: usize| {
        let (program, start) = (runs[at].program(), runs[at].profile.run.start_unix_ns);
        let of_same_program = || runs.iter().filter(|run| run.program() == program);
        let number = 1 + of_same_program().filter(|run| run.profile.run.start_unix_ns < start).count();
        let name = match of_same_program().count() {
            1 => format!("the run of {program}"),
            _ => format!("run {number} of {program}"),
        };
        let mut change = Change::named(RUN, &name);
        for (slot, turn) in turn_slots(sides) {
            slot.add(&mut change, turn.runs[at].host.wall, 0.0);
        }
        change
    };
    (0..count).map(row).collect()
}
