//! This process's rank and the job's size, as the application's MPI knows them.
//!
//! Launchers' variables often lack the size, and some launchers set none that we know. Both questions are
//! local, and are asked only where the program's thread level allows a call.

#![allow(unsafe_code)]

use crate::library::Mpi;
use kokkoscope_common::runtime::{is_forked_child, is_static, is_worker};
use kokkoscope_common::{Launcher, process};
use kokkoscope_profile::{RankSet, Run};
use std::sync::OnceLock;

static MPI: OnceLock<Mpi> = OnceLock::new();
static RANK_AND_SIZE: OnceLock<(u32, u32)> = OnceLock::new();

/// Asks MPI at the start and the finalize of Kokkos. This looks up symbols, so no event may call it.
pub fn ask() {
    // A forked process must not call its parent's MPI.
    if is_static() || is_forked_child() || is_worker() {
        return;
    }
    if MPI.get().is_none()
        && process::loaded_named("libmpi").next().is_some()
        && let Ok(mpi) = Mpi::find()
    {
        let _ = MPI.set(mpi);
    }
    if let Some(mpi) = unasked().filter(|mpi| mpi.allows_this_thread() == Some(true)) {
        // SAFETY: MPI has said so.
        let _ = RANK_AND_SIZE.set(unsafe { mpi.rank_and_size() });
    }
}

/// Asks an MPI that has started after Kokkos.
///
/// # Safety
/// This thread is inside a call that the application has made to MPI.
pub(crate) unsafe fn ask_during_call() {
    if let Some(mpi) = unasked().filter(|mpi| mpi.is_running()) {
        // SAFETY: it is this thread's turn to call MPI.
        let _ = RANK_AND_SIZE.set(unsafe { mpi.rank_and_size() });
    }
}

fn unasked() -> Option<&'static Mpi> {
    MPI.get().filter(|_| RANK_AND_SIZE.get().is_none())
}

/// MPI's rank and size, if they are to replace the launcher's. A size of 1 does not, since the tasks of a
/// launcher may each start an MPI of their own, and are one job all the same.
fn overrides(rank: u32, size: Option<u32>) -> Option<(u32, u32)> {
    RANK_AND_SIZE
        .get()
        .copied()
        .filter(|answer| !is_worker() && (answer.1 > 1 || rank == 0 && size.is_none()))
}

/// Replaces the launcher's rank and size with MPI's.
pub fn set_rank_and_size(run: &mut Run) {
    if let Some((rank, size)) = overrides(run.ranks.first(), run.size) {
        (run.ranks, run.size) = (RankSet::one(rank), Some(size));
    }
}

/// The run as it stands after `elapsed_ns`, with the rank that MPI has given it by now.
pub fn run_so_far(started: &Run, elapsed_ns: u64) -> Run {
    let mut run = Run { end_unix_ns: started.start_unix_ns + elapsed_ns, ..started.clone() };
    set_rank_and_size(&mut run);
    run
}

/// Whether other ranks may be running beside this one.
pub fn has_peers(launcher: Option<&Launcher>) -> bool {
    match overrides(launcher.map_or(0, |it| it.rank), launcher.and_then(|it| it.size)) {
        Some((_, size)) => size > 1,
        None => launcher.is_some_and(Launcher::has_peers),
    }
}
