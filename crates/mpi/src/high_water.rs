//! The tool of both high-water libraries, which print the most memory that a process has had resident.

use crate::endings::wants_partial_reports;
use crate::rank_merge::{MERGE, Participant, RankMerge, TIMEOUT, is_under_mpi};
use crate::world;
use kokkoscope_common::frames::{Follower, Frames};
use kokkoscope_common::{Event, KernelId, Occasion, Output, Setting, Startup, Tool, process};
use kokkoscope_profile::formats::ranks;
use kokkoscope_profile::{Partial, Peak, Profile, Run, Stats};
use std::io;

struct ProcessPeak<const OF_ALL_RANKS: bool>;

impl<const OF_ALL_RANKS: bool> Participant for ProcessPeak<OF_ALL_RANKS> {
    fn profile(&self) -> Profile {
        let process_peak = Peak { bytes: process::peak_resident_bytes(), rank: 0 };
        Profile { process_peak, wall: Stats::of(0), ..Profile::default() }
    }

    fn publish(&self, profile: &Profile, out: &Output) -> io::Result<()> {
        let Peak { bytes, rank } = profile.process_peak;
        let mut lines = format!("KokkosP: High water mark memory consumption: {} kB\n", bytes / 1024);
        if OF_ALL_RANKS || is_under_mpi(profile, out) {
            lines += &(ranks::peaks_line(profile) + &ranks::one_rank_line(profile, out.launcher()));
        }
        if profile.processes() > 1 {
            lines +=
                &format!("KokkosP: MPI RANK WITH MAX MEMORY: {rank} (of {} ranks)\n", profile.processes());
        }
        if out.occasion().partial_cause().is_none() {
            out.banner("\nKokkosP: Finalization of profiling library.\n");
        }
        out.print_naming(profile.open_frames(), lines + "\n")
    }
}

/// `OF_ALL_RANKS` is whether it merges the ranks without being asked.
pub struct HighWaterMark<const OF_ALL_RANKS: bool> {
    rank_merge: RankMerge,
    /// The open frames are kept only if the run can give a partial report, which names them.
    frames: Option<Frames<NamesOnly>>,
}

struct NamesOnly;

impl Follower for NamesOnly {
    type Name = ();
    type Note = ();
}

impl<const OF_ALL_RANKS: bool> Tool for HighWaterMark<OF_ALL_RANKS> {
    const NAME: &str = if OF_ALL_RANKS { "memory-hwm-mpi" } else { "memory-hwm" };
    const ABOUT: &str = match OF_ALL_RANKS {
        true => {
            "Prints the highest, lowest and mean resident memory of all ranks, which it merges by default."
        }
        false => "Prints the most memory that the process has had resident.",
    };
    const SETTINGS: &[Setting] = &[MERGE, TIMEOUT];
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        startup.announce("High Water Mark");
        world::ask();
        let rank_merge =
            RankMerge::start(Self::NAME, &ProcessPeak::<OF_ALL_RANKS>, &startup.output, OF_ALL_RANKS);
        Self { rank_merge, frames: wants_partial_reports().then(|| Frames::new(|_| NamesOnly)) }
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        self.rank_merge.notice_mpi(&event);
        if let Some(frames) = &self.frames { frames.follow(event) } else { KernelId::default() }
    }

    fn process_ends(&self) {
        self.rank_merge.process_ends();
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        let open = self.frames.as_ref().map(|frames| frames.report(out.occasion())).unwrap_or_default();
        let cause = out.occasion().partial_cause();
        let partial = cause.map(|cause| Partial { cause: cause.into(), open, ..Partial::default() });
        if out.occasion() == Occasion::Finalize {
            world::ask();
        }
        let peak = ProcessPeak::<OF_ALL_RANKS>;
        let mut profile = Profile { run: Run::of_this_process(out.launcher(), 0), partial, ..peak.profile() };
        world::set_rank_and_size(&mut profile.run);
        profile.set_rank(profile.run.ranks.first());
        self.rank_merge.report(&peak, profile, out)
    }
}
