//! Notifies a tool of each call that the application makes to communicate or wait.

#![allow(unsafe_code)]

use crate::library::function_of;
use crate::message_size::{Sizer, size_of_message};
use crate::world;
use kokkoscope_common::runtime::{enter, takes_events};
use kokkoscope_common::settings::of_command::MPI_CALLS;
use kokkoscope_relink::{Callee, Handler, Intercepted};
use std::ffi::c_int;
use std::sync::OnceLock;

pub trait CallTimer: Sync {
    /// `caller` tells the call sites of one function apart. Returns false if the call is not to be timed.
    fn mpi_begins(&self, name: &str, caller: usize) -> bool;

    fn mpi_ends(&self, bytes: u64);
}

static TIMER: OnceLock<&'static dyn CallTimer> = OnceLock::new();

/// Does nothing unless the user has asked for it.
pub fn time_calls(timer: &'static dyn CallTimer) {
    if MPI_CALLS.is_on() && TIMER.set(timer).is_ok() {
        time_calls_of_new_libraries();
    }
}

/// Reaches an MPI that is loaded after Kokkos, as from Python. The call is quick if nothing has been loaded.
pub fn time_calls_of_new_libraries() {
    let Some(&timer) = TIMER.get() else { return };
    let handler = |symbol: &str, callee: Callee<'_>| {
        let (name, has_large_counts) = function_of(symbol)?;
        let (sizer, title) =
            (Sizer::new(size_of_message(name)?, has_large_counts, &callee), format!("MPI_{name}"));
        // SAFETY: these are the arguments of that function.
        Some(Box::new(move |call| unsafe { timed(timer, &title, &sizer, call) }) as Handler)
    };
    kokkoscope_relink::intercept_in_new_libraries(|symbol| function_of(symbol).is_some(), handler);
}

/// Ends the call also if an error handler throws.
struct Running(&'static dyn CallTimer, u64);

impl Drop for Running {
    fn drop(&mut self) {
        enter(|| self.0.mpi_ends(self.1));
    }
}

unsafe fn timed(timer: &'static dyn CallTimer, name: &str, sizer: &Sizer, call: Intercepted) -> usize {
    let mut running =
        enter(|| takes_events() && timer.mpi_begins(name, call.caller)).then(|| Running(timer, 0));
    // SAFETY: the arguments are untouched. Once MPI has accepted them, it is safe to ask about them.
    unsafe {
        let is_empty = running.is_some() && enter(|| sizer.receives_nothing(&call.arguments));
        let result = call.pass_on();
        if let Some(running) = running.as_mut().filter(|_| result as c_int == 0) {
            let bytes = enter(|| {
                world::ask_during_call();
                sizer.bytes(&call.arguments)
            });
            running.1 = bytes.filter(|_| !is_empty).unwrap_or(0);
        }
        result
    }
}
