//! The library as a Kokkos tool, through which `kokkoscope run` gets a file of findings from each process.
//!
//! The program checks itself with its own copy of this library, which may be of another release. So the tool only asks
//! that copy for a file, through versioned C functions, and writes one itself if nothing is checked.

use crate::halt::HALT_ON_ERROR;
use crate::meter::{self, with_meter};
use crate::reporter::NAME;
use crate::runtime::{self, SANITIZE};
use kokkoscope_common::clock::Clock;
use kokkoscope_common::{Event, KernelId, Occasion, Output, Setting, Startup, Tool, export_tool};
use kokkoscope_findings::sanitizer::{Receive, Unchecked, hand_over, pass_on_report};
use kokkoscope_findings::{File, Format, exit_code, suppressions, text};
use kokkoscope_profile::Run;
use kokkoscope_profile::formats::file;
use std::ffi::{c_int, c_void};

const NOT_ON_FAKE_GPU: &str =
    "the program does not run on the fake GPU; configure it with `kokkoscope cmake`";

/// The tool has state only if the program does not check itself, in order to report why not.
struct SanitizerTool(Option<(Unchecked, Clock)>);

impl Tool for SanitizerTool {
    const NAME: &str = NAME;
    const ABOUT: &str = "Gathers the findings of a program that checks itself on the fake GPU.";
    const SETTINGS: &[Setting] =
        &[SANITIZE, HALT_ON_ERROR, suppressions::FILE, exit_code::EXIT_CODE, kokkoscope_profile::JOB];

    fn start(_: &Startup) -> Self {
        kokkoscope_mpi::world::ask();
        Self((!hand_over(Format::Sanitizer)).then(|| (Unchecked::default(), Clock::start())))
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        if let Some((unchecked, _)) = &self.0 {
            unchecked.observe(event);
        }
        KernelId::default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let Some((unchecked, clock)) = &self.0 else {
            pass_on_report(out.occasion());
            return Ok(());
        };
        let why = unchecked.why().unwrap_or(NOT_ON_FAKE_GPU);
        if out.rank() == 0 && out.occasion() != Occasion::Snapshot {
            let _ = out.print_stderr(text::line(NAME, &format!("nothing was checked: {why}")));
        }
        let started = Run::of_this_process(out.launcher(), clock.start_unix_ns);
        let run = kokkoscope_mpi::world::run_so_far(&started, clock.read().elapsed_ns);
        File { nothing_checked: Some(why.into()), ..File::new(Format::Sanitizer, run) }.write(out).map(drop)
    }
}

export_tool!(SanitizerTool: kernels, fences, memory);

/// `hand_over` calls this function in each loaded copy of the library, to ask for a file of findings.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_sanitizer_report_v1(format: c_int) -> bool {
    let (Some(runtime), Some(&format)) = (runtime::running(), Format::ALL.get(format as usize)) else {
        return false;
    };
    runtime::with_engine(|engine, _| runtime.reporter.keep_file(engine, format)).is_some()
}

/// `pass_on_report` calls this function when Kokkos finalizes.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_sanitizer_finalized_v1() {
    if let Some(runtime) = runtime::running() {
        // The deferred findings must be in the file.
        runtime::with_event(|engine, _| engine.end_run());
        runtime::with_engine(|engine, _| runtime.reporter.note_finalized(engine));
    }
}

/// `start_traffic` calls this function to replace the checks with the meter. A run stays checked if a tool waits for
/// its findings.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_traffic_start_v1() -> bool {
    if runtime::running().is_some_and(|runtime| !runtime.reporter.keeps_file()) {
        runtime::with_event(|engine, _| engine.stop());
        meter::start();
    }
    meter::is_running()
}

/// `take_traffic` calls this function for the meter's profile.
#[unsafe(no_mangle)]
unsafe extern "C" fn kokkoscope_traffic_profile_v1(receive: Receive, receiver: *mut c_void) {
    if let Some(bytes) = with_meter(|meter, _| file::to_bytes(&meter.profile())) {
        // SAFETY: the caller passes a callback with its own context.
        unsafe { receive(receiver, bytes.as_ptr(), bytes.len()) };
    }
}
