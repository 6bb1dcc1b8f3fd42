//! Puts a stand-in before each function of `table.rs`, in every library that calls one.

mod table;

use crate::shared::{Shared, running};
use crate::tracker::Tracker;
use kokkoscope_common::runtime::enter;
use kokkoscope_relink::{Arguments, Handler, Intercepted};
use kokkoscope_transfers::{RequestCall, Transfer, Until, handle_at};
use std::ffi::c_int;
use std::sync::Once;
use table::Call;

fn handler_for(name: &str) -> Option<Handler> {
    let call = table::named(name)?;
    // SAFETY: these are the arguments of that function.
    Some(Box::new(move |made| unsafe { Guarded { call, made }.run() }))
}

pub fn cover_new_libraries() {
    static SYSTEM: Once = Once::new();
    SYSTEM.call_once(|| kokkoscope_relink::cover_for_good(table::of_system(), handler_for));
    kokkoscope_relink::cover_new_libraries(|name| table::named(name).is_some(), |name, _| handler_for(name));
}

struct Guarded {
    call: Call,
    made: Intercepted,
}

impl Guarded {
    unsafe fn call(&self, arguments: Arguments) -> usize {
        let mut made = self.made;
        made.arguments = arguments;
        // SAFETY: they are the application's arguments.
        unsafe { made.pass_on() }
    }

    /// The arguments are those of the intercepted function, in this and the following methods.
    unsafe fn run(&self) -> usize {
        let mut arguments = self.made.arguments;
        // SAFETY: see above.
        unsafe {
            let Some(shared) = running() else { return self.call(arguments) };
            match self.call {
                Call::Transfers(transfer) => self.transfer(arguments, transfer, shared),
                Call::Completes(call) => self.complete(arguments, call, shared),
                Call::LoadsLibraries => {
                    let result = self.call(arguments);
                    enter(cover_new_libraries);
                    result
                }
                // A fault that is blocked ends the process.
                Call::SetsAction => {
                    let mut action = (arguments[1] as *const libc::sigaction).as_ref().copied();
                    if let Some(action) = action.as_mut().filter(|_| arguments[0] as c_int != libc::SIGSEGV) {
                        libc::sigdelset(&mut action.sa_mask, libc::SIGSEGV);
                        arguments[1] = (&raw const *action).addr();
                    }
                    self.call(arguments)
                }
                Call::MayBlockFaults => {
                    let mut set = (arguments[1] as *const libc::sigset_t).as_ref().copied();
                    if let Some(set) = set.as_mut().filter(|_| arguments[0] as c_int != libc::SIG_UNBLOCK) {
                        libc::sigdelset(set, libc::SIGSEGV);
                        arguments[1] = (&raw const *set).addr();
                    }
                    self.call(arguments)
                }
                Call::Frees => {
                    enter(|| shared.interrupt(|tracker| tracker.forget_unannounced(arguments[0])));
                    self.call(arguments)
                }
            }
        }
    }

    unsafe fn transfer(&self, arguments: Arguments, transfer: Transfer, shared: &Shared) -> usize {
        let until = transfer.until;
        // SAFETY: see `run`. A call that has succeeded has filled its request.
        unsafe {
            let loan = enter(|| {
                let lent = transfer
                    .buffers(&arguments, |bytes| shared.interrupt(|it| it.watches(bytes)) == Some(true));
                if lent.is_empty() {
                    return None;
                }
                shared.interrupt(|tracker| tracker.lend(&lent, until))?
            });
            let result = self.call(arguments);
            enter(|| match (loan?, until) {
                (loan, Until::Return) => shared.interrupt(|tracker| tracker.take_back(loan)),
                (loan, Until::Request(at)) if result as c_int == 0 => {
                    let request = handle_at(arguments[at]);
                    shared.interrupt(|tracker| tracker.lend_until(loan, request))
                }
                _ => None,
            });
            result
        }
    }

    /// MPI changes the handle of each request that it completes.
    unsafe fn complete(&self, arguments: Arguments, call: RequestCall, shared: &Shared) -> usize {
        // SAFETY: the application passes requests there.
        let handle = |place: usize| unsafe { handle_at(place) };
        // Before the call, since another thread may get the same handle as soon as it completes.
        let take = |tracker: &mut Tracker| {
            let requests = call.places(&arguments).map(|place| (place, handle(place)));
            Vec::from_iter(requests.filter_map(|(place, it)| Some((place, it, tracker.take_loan(it)?))))
        };
        let loans = enter(|| shared.interrupt(take)).unwrap_or_default();
        // SAFETY: see `run`.
        let result = unsafe { self.call(arguments) };
        for (place, request, loan) in loans {
            let is_open = handle(place) == request;
            enter(|| {
                shared.interrupt(|it| if is_open { it.lend_until(loan, request) } else { it.take_back(loan) })
            });
        }
        result
    }
}
