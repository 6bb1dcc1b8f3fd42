//! Follows MPI's requests, so that the sanitizer knows which buffers are in flight.

use crate::meter;
use crate::runtime::{with_engine, with_event};
use kokkoscope_common::lock;
use kokkoscope_common::runtime::enter;
use kokkoscope_relink::Intercepted;
use kokkoscope_sanitizer::{Request, Transfer};
use kokkoscope_transfers::{Effect, RequestCall, handle_at};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The buffers of the persistent requests, by handle.
static PERSISTENT: Mutex<BTreeMap<u32, Vec<Transfer>>> = Mutex::new(BTreeMap::new());
/// Requests are ignored until one has a view as its buffer.
static HAS_ANY: AtomicBool = AtomicBool::new(false);

/// # Safety
/// There is an MPI request at `address`. `post` and `keep_for_start` need the same.
unsafe fn request_at(address: usize) -> Request {
    // SAFETY: the caller promises a request.
    Request { handle: unsafe { handle_at(address) }, address }
}

pub unsafe fn post(function: &'static str, address: usize, buffers: &[Transfer]) {
    HAS_ANY.store(true, Relaxed);
    // SAFETY: see `request_at`.
    with_event(|engine, thread| engine.post(thread, function, unsafe { request_at(address) }, buffers));
}

pub unsafe fn keep_for_start(address: usize, buffers: Vec<Transfer>) {
    HAS_ANY.store(true, Relaxed);
    // SAFETY: see `request_at`.
    lock(&PERSISTENT).insert(unsafe { handle_at(address) }, buffers);
}

/// Passes on a call that starts, completes or frees requests, and updates the messages in flight.
///
/// # Safety
/// `call` is the program's call of `function`.
pub unsafe fn follow(function: RequestCall, call: &Intercepted) -> usize {
    // SAFETY: the call is the program's own.
    let pass_on = || unsafe { call.pass_on() };
    if !HAS_ANY.load(Relaxed) {
        return pass_on();
    }
    let requests = enter(|| {
        // SAFETY: the program passes requests at these addresses.
        Vec::from_iter(function.request_addresses(&call.arguments).map(|it| unsafe { request_at(it) }))
    });
    if function.effect == Effect::Starts {
        enter(|| {
            for request in requests {
                start(call, request);
            }
        });
        return pass_on();
    }
    let awaited = with_engine(|engine, _| Vec::from_iter(requests.iter().map(|it| engine.awaited(*it))));
    if function.effect == Effect::Frees {
        enter(|| lock(&PERSISTENT).retain(|handle, _| requests.iter().all(|it| it.handle != *handle)));
    }
    let result = pass_on();
    let has_ended = |index: usize| match function.effect {
        // SAFETY: the call has succeeded.
        Effect::Completes(completed) if result as c_int == 0 => unsafe {
            completed.has(&call.arguments, index)
        },
        _ => true,
    };
    let ended = awaited.into_iter().flatten().enumerate().filter(|(index, _)| has_ended(*index));
    with_engine(|engine, _| engine.complete(ended.map(|(_, awaited)| awaited)));
    result
}

fn start(call: &Intercepted, request: Request) {
    let Some(buffers) = lock(&PERSISTENT).get(&request.handle).cloned() else { return };
    check(call.name, &buffers);
    with_event(|engine, thread| engine.post(thread, call.name, request, &buffers));
}

pub fn check(function: &'static str, buffers: &[Transfer]) {
    meter::transfer(buffers);
    with_event(|engine, thread| {
        for buffer in buffers {
            engine.order_transfer(thread, function, buffer);
            engine.transfer(thread, buffer);
        }
    });
}
