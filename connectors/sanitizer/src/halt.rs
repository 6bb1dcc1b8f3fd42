//! Stops the program at its first error, with the faulty line on the stack for a debugger.
//!
//! A race or an uninitialized read is found only after its frame has returned, so an abort at that moment would show
//! another line. The program then goes on until it is at the faulty line again, or until the fake GPU's next event.

use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_common::{Output, Setting, lock};
use kokkoscope_findings::{Finding, Location, text};
use kokkoscope_sanitizer::Agent;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

pub const HALT_ON_ERROR: Setting = Setting::new(
    "KOKKOSCOPE_HALT_ON_ERROR",
    "0 or 1",
    "Abort at the first error, so that a debugger stops there (default: 0).",
);

static IS_DUE: AtomicBool = AtomicBool::new(false);
static FAULTY_LOCATION: OnceLock<Location> = OnceLock::new();
/// The instructions that are known to belong to other lines, so that each is resolved only once.
static OTHER_CODE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

#[cold]
pub fn request(error: &Finding) {
    FAULTY_LOCATION.get_or_init(|| error.locations.first().cloned().unwrap_or_default());
    IS_DUE.store(true, Relaxed);
    if is_at_faulty_line() {
        abort();
    }
}

#[inline(always)]
pub fn is_due() -> bool {
    IS_DUE.load(Relaxed)
}

#[cold]
#[inline(never)]
pub fn check_access(agent: Agent) {
    let Agent::Code(instruction) = agent else { return };
    let mut others = lock(&OTHER_CODE);
    if !others.contains(&instruction) {
        if is_at_faulty_line() {
            abort();
        }
        others.push(instruction);
    }
}

fn is_at_faulty_line() -> bool {
    let here = on_own_stack(|| Location::new("", Some(&Stack::here()), None, None));
    FAULTY_LOCATION.get().is_some_and(|location| location.code.line.is_none() || location.code == here.code)
}

pub fn abort() -> ! {
    let line = text::line("sanitizer", "stopped at the first error, as KOKKOSCOPE_HALT_ON_ERROR asks");
    let _ = Output::from_environment("sanitizer").print_stderr(line);
    std::process::abort()
}
