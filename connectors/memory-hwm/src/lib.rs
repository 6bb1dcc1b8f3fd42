//! Prints the most memory that the process has had resident.

#![forbid(unsafe_code)]

use kokkoscope_common::{
    Fence, FrameType, Kernel, KernelId, Label, Output, Setting, Startup, Tool, export_tool, process,
};
use kokkoscope_memory::OpenFrames;
use kokkoscope_mpi::{Gathering, Participant};
use kokkoscope_profile::{Partial, Peak, Profile, Stats};
use std::io;

struct ProcessPeak;

impl Participant for ProcessPeak {
    fn profile(&self) -> Profile {
        let process_peak = Peak { bytes: process::peak_resident_bytes(), rank: 0 };
        Profile { process_peak, wall: Stats::of(0), ..Profile::default() }
    }

    fn publish(&self, profile: &Profile, out: &Output) -> io::Result<()> {
        let Peak { bytes, rank } = profile.process_peak;
        let mut lines = format!("KokkosP: High water mark memory consumption: {} kB\n", bytes / 1024);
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

struct HighWaterMark {
    gathering: Gathering,
    frames: OpenFrames,
}

impl Tool for HighWaterMark {
    const NAME: &str = "memory-hwm";
    const ABOUT: &str = "Prints the most memory that the process has had resident.";
    const SETTINGS: &[Setting] = &[kokkoscope_mpi::MERGE, kokkoscope_mpi::TIMEOUT];

    fn start(startup: &Startup) -> Self {
        startup.announce("High Water Mark");
        let gathering = Gathering::start(Self::NAME, &ProcessPeak, &startup.output);
        Self { gathering, frames: OpenFrames::from_settings() }
    }

    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId {
        self.gathering.notice_mpi();
        self.frames.begin_kernel(kernel.label)
    }

    fn end_kernel(&self, _: FrameType, id: KernelId) {
        self.frames.end_kernel(id);
    }

    // The tools of a chain merge in the order in which they notice MPI, so all need the same events.
    fn begin_fence(&self, _: Fence<'_>) -> KernelId {
        self.gathering.notice_mpi();
        KernelId::default()
    }

    fn push_region(&self, label: Label<'_>) {
        self.gathering.notice_mpi();
        self.frames.push_region(label);
    }

    fn pop_region(&self) {
        self.frames.pop_region();
    }

    fn process_ends(&self) {
        self.gathering.process_ends();
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        let cause = out.occasion().partial_cause();
        let partial =
            cause.map(|cause| Partial { rank: out.rank(), cause: cause.into(), open: self.frames.names() });
        self.gathering.report(&ProcessPeak, Profile { partial, ..ProcessPeak.profile() }, out)
    }
}

export_tool!(HighWaterMark: kernels, regions, fences);
