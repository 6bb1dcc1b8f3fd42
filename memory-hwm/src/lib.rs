//! Prints the most memory that the process has had resident.

#![forbid(unsafe_code)]

use kokkoscope_common::{
    Fence, Kernel, KernelId, Label, Output, Setting, Startup, Tool, export_tool, process,
};
use kokkoscope_mpi::{Gathering, Participant};
use kokkoscope_profile::{Peak, Profile, Stats};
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
        out.print(lines + "\n")
    }
}

struct HighWaterMark(Gathering);

impl Tool for HighWaterMark {
    const NAME: &str = "memory-hwm";
    const ABOUT: &str = "Prints the most memory that the process has had resident.";
    const SETTINGS: &[Setting] = &[kokkoscope_mpi::MERGE, kokkoscope_mpi::TIMEOUT];

    fn start(startup: &Startup) -> Self {
        startup.announce("High Water Mark");
        Self(Gathering::start(Self::NAME, &ProcessPeak, &startup.output))
    }

    fn begin_kernel(&self, _: Kernel<'_>) -> KernelId {
        self.0.notice_mpi();
        KernelId::default()
    }

    // The tools of a chain merge in the order in which they notice MPI, so all need the same events.
    fn begin_fence(&self, _: Fence<'_>) -> KernelId {
        self.0.notice_mpi();
        KernelId::default()
    }

    fn push_region(&self, _: Label<'_>) {
        self.0.notice_mpi();
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        self.0.report(&ProcessPeak, ProcessPeak.profile(), out)
    }
}

export_tool!(HighWaterMark: kernels, regions, fences);
