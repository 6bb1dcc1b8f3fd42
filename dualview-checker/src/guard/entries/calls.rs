//! Intercepts the calls of `functions.rs`, in every library that makes one.

use super::functions::{self, Call};
use super::interrupt::{is_running, with_guard};
use crate::guard::Guard;
use crate::tracker::Tracker;
use kokkoscope_common::runtime::enter;
use kokkoscope_relink::{Arguments, Handler, Intercepted};
use kokkoscope_transfers::{RequestCall, TransferFunction, Until, handle_at};
use std::ffi::c_int;
use std::sync::Once;

fn handler_for(name: &str) -> Option<Handler> {
    let call = functions::named(name)?;
    // SAFETY: these are the arguments of that function.
    Some(Box::new(move |made| unsafe { GuardedCall { call, made }.run() }))
}

pub fn intercept_in_new_libraries() {
    static SYSTEM: Once = Once::new();
    SYSTEM.call_once(|| kokkoscope_relink::intercept_everywhere(functions::of_system(), handler_for));
    kokkoscope_relink::intercept_in_new_libraries(
        |name| functions::named(name).is_some(),
        |name, _| handler_for(name),
    );
}

struct GuardedCall {
    call: Call,
    made: Intercepted,
}

impl GuardedCall {
    unsafe fn pass_on(&self, arguments: Arguments) -> usize {
        let mut made = self.made;
        made.arguments = arguments;
        // SAFETY: the arguments are the application's.
        unsafe { made.pass_on() }
    }

    /// The arguments are those of the intercepted function, in this and the following methods.
    unsafe fn run(&self) -> usize {
        let mut arguments = self.made.arguments;
        // SAFETY: `call` says which function the arguments are for.
        unsafe {
            if !is_running() {
                return self.pass_on(arguments);
            }
            match self.call {
                Call::Transfers(transfer) => self.transfer(arguments, transfer),
                Call::Completes(call) => self.complete(arguments, call),
                Call::LoadsLibraries => {
                    let result = self.pass_on(arguments);
                    enter(intercept_in_new_libraries);
                    result
                }
                // A fault while SIGSEGV is blocked would end the process, so the next two keep it out of masks.
                Call::SetsAction => {
                    let mut action = (arguments[1] as *const libc::sigaction).as_ref().copied();
                    if let Some(action) = action.as_mut().filter(|_| arguments[0] as c_int != libc::SIGSEGV) {
                        libc::sigdelset(&mut action.sa_mask, libc::SIGSEGV);
                        arguments[1] = (&raw const *action).addr();
                    }
                    self.pass_on(arguments)
                }
                Call::MayBlockFaults => {
                    let mut set = (arguments[1] as *const libc::sigset_t).as_ref().copied();
                    if let Some(set) = set.as_mut().filter(|_| arguments[0] as c_int != libc::SIG_UNBLOCK) {
                        libc::sigdelset(set, libc::SIGSEGV);
                        arguments[1] = (&raw const *set).addr();
                    }
                    self.pass_on(arguments)
                }
                Call::Frees => {
                    enter(|| with_guard(|guard, tracker| guard.free_without_event(tracker, arguments[0])));
                    self.pass_on(arguments)
                }
            }
        }
    }

    unsafe fn transfer(&self, arguments: Arguments, transfer: TransferFunction) -> usize {
        let pins = enter(|| {
            let is_watched = |bytes: &_| with_guard(|guard, _| guard.touches_host_block(bytes)) == Some(true);
            // SAFETY: the arguments are those of this transfer.
            let buffers = unsafe { transfer.buffers(&arguments, is_watched) };
            if buffers.is_empty() {
                return None;
            }
            with_guard(|guard, tracker| guard.pin_buffers(tracker, &buffers, transfer.until))
        });
        // SAFETY: see `run`.
        let result = unsafe { self.pass_on(arguments) };
        let Some(pins) = pins else { return result };
        match transfer.until {
            Until::Return => _ = enter(|| with_guard(|guard, tracker| guard.unpin_all(tracker, pins))),
            Until::Request(at) if result as c_int == 0 => {
                // SAFETY: a call that has succeeded has filled its request.
                let request = unsafe { handle_at(arguments[at]) };
                enter(|| with_guard(|guard, _| guard.keep_request_pins(request, pins)));
            }
            // The buffers of windows, persistent requests and failed requests stay pinned.
            _ => enter(|| drop(pins)),
        }
        result
    }

    /// MPI changes the handle of each request that it completes.
    unsafe fn complete(&self, arguments: Arguments, call: RequestCall) -> usize {
        // SAFETY: the application passes requests at these addresses.
        let handle = |address: usize| unsafe { handle_at(address) };
        // The pins are taken before the call, since another thread may get the same handle as soon as it completes.
        let take_pins = |guard: &mut Guard, _: &mut Tracker| {
            let mut taken = Vec::new();
            for address in call.request_addresses(&arguments) {
                let request = handle(address);
                if let Some(pins) = guard.take_request_pins(request) {
                    taken.push((address, request, pins));
                }
            }
            taken
        };
        let taken = enter(|| with_guard(take_pins)).unwrap_or_default();
        // SAFETY: see `run`.
        let result = unsafe { self.pass_on(arguments) };
        for (address, request, pins) in taken {
            if handle(address) == request {
                enter(|| with_guard(|guard, _| guard.keep_request_pins(request, pins)));
            } else {
                enter(|| with_guard(|guard, tracker| guard.unpin_all(tracker, pins)));
            }
        }
        result
    }
}
