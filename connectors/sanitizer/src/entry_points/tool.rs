//! The library as a Kokkos tool, for `kokkoscope run`. It sees to it that each process leaves a file.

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

/// `None` where the program checks itself.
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
            unchecked.see(event);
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

/// What `hand_over` calls, in each copy of this library.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_sanitizer_report_v1(format: c_int) -> bool {
    let (Some(runtime), Some(&format)) = (runtime::running(), Format::ALL.get(format as usize)) else {
        return false;
    };
    runtime::with_engine(|engine, _| runtime.reporter.keep_file(engine, format)).is_some()
}

/// What `pass_on_report` calls.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_sanitizer_finalized_v1() {
    if let Some(runtime) = runtime::running() {
        // The verdicts that are due come first.
        runtime::with_event(|engine, _| engine.end_run());
        runtime::with_engine(|engine, _| runtime.reporter.note_finalized(engine));
    }
}

/// What `start_traffic` calls. A run whose findings a tool waits for stays checked.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_traffic_start_v1() -> bool {
    if runtime::running().is_some_and(|runtime| !runtime.reporter.keeps_file()) {
        runtime::with_event(|engine, _| engine.stop());
        meter::start();
    }
    meter::is_running()
}

/// What `take_traffic` calls.
#[unsafe(no_mangle)]
unsafe extern "C" fn kokkoscope_traffic_profile_v1(receive: Receive, receiver: *mut c_void) {
    if let Some(bytes) = with_meter(|meter, _| file::to_bytes(&meter.profile())) {
        // SAFETY: the two arguments belong together.
        unsafe { receive(receiver, bytes.as_ptr(), bytes.len()) };
    }
}
