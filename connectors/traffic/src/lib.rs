//! The tool that makes a program on the fake GPU count its traffic, and writes the counts as a profile.
//!
//! The counting is done by the sanitizer's runtime that the program is linked with, which may be of another release.

#![forbid(unsafe_code)]

use kokkoscope_common::clock::Clock;
use kokkoscope_common::{Event, KernelId, Occasion, Output, Setting, Startup, Tool, export_tool};
use kokkoscope_findings::sanitizer::{Unchecked, start_traffic, take_traffic};
use kokkoscope_findings::text::line;
use kokkoscope_mpi::world;
use kokkoscope_profile::formats::file;
use kokkoscope_profile::{JOB, Partial, Profile, ProfileVersion, Run, Stats};
use std::io;

const NOT_ON_FAKE_GPU: &str = "the program does not run on the fake GPU. Build it with \
    `kokkoscope cmake -S . -B build-fake && cmake --build build-fake`, and run that build";
const NOT_INSTRUMENTED: &str = "the program runs on the fake GPU, but its accesses cannot be seen. Rebuild it with this \
    version's `kokkoscope cmake` or `fake-kokkos`, without -DKOKKOSCOPE_SANITIZE=OFF or another sanitizer. \
    Run it without KOKKOSCOPE_SANITIZE=0, and without the tools sanitizer and dualview-checker";

struct Traffic {
    /// This is `Some` only if the program does not count, in order to report why not.
    unchecked: Option<Unchecked>,
    clock: Clock,
}

impl Traffic {
    fn profile(&self) -> io::Result<Profile> {
        let Some(unchecked) = &self.unchecked else {
            return file::read(&take_traffic())
                .map_err(|why| io::Error::other(format!("the program's count {why}")));
        };
        let why = unchecked.why().map_or(NOT_ON_FAKE_GPU, |_| NOT_INSTRUMENTED);
        let traffic =
            kokkoscope_profile::traffic::Traffic { not_counted: Some(why.into()), ..Default::default() };
        Ok(Profile { version: ProfileVersion::NEWEST, traffic: Some(traffic), ..Profile::default() })
    }
}

impl Tool for Traffic {
    const NAME: &str = "traffic";
    const ABOUT: &str =
        "Tells why a kernel will be slow on a GPU, from the accesses of a program on the fake GPU.";
    const SETTINGS: &[Setting] = &[JOB];

    fn start(_: &Startup) -> Self {
        world::ask();
        Self { unchecked: (!start_traffic()).then(Unchecked::default), clock: Clock::start() }
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        if let Some(unchecked) = &self.unchecked {
            unchecked.observe(event);
        }
        KernelId::default()
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        if out.occasion() == Occasion::Finalize {
            world::ask();
        }
        let mut profile = self.profile()?;
        let started = Run::of_this_process(out.launcher(), self.clock.start_unix_ns);
        profile.run = world::run_so_far(&started, self.clock.read().elapsed_ns);
        // The profile counts one process and no time, since the fake GPU's time says nothing of a real one.
        profile.wall = Stats::of(0);
        profile.partial =
            out.occasion().partial_cause().map(|cause| Partial { cause: cause.into(), ..Partial::default() });
        profile.set_rank(profile.run.ranks.first());
        let path =
            out.write_file(&format!("{}{}", out.stem(), file::ENDING), |it| file::write(&profile, it))?;
        let notice = match profile.traffic.and_then(|it| it.not_counted) {
            Some(why) => format!("nothing was counted: {why}"),
            None => format!("see the result with: kokkoscope report {}", path.display()),
        };
        out.banner(line(Self::NAME, &notice));
        Ok(())
    }
}

export_tool!(Traffic: kernels, fences, memory);
