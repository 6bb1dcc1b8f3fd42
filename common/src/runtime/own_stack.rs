//! A stack and floating-point settings of our own, for work that is more than a few calls deep.
//!
//! The application may call from a fiber with 32 KiB of stack, or with floating-point traps on.

#![allow(unsafe_code)]

use crate::runtime::library::Library;
use corosensei::stack::DefaultStack;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::{LazyLock, Mutex};

/// The stack is as large as a main thread's, since the application's signal handlers may run on it.
pub(crate) const STACK_BYTES: usize = 8 << 20;
const FE_DFL_ENV: *mut u64 = usize::MAX as _;

static SPARE_STACK: Mutex<Option<DefaultStack>> = Mutex::new(None);
type Environment = unsafe extern "C" fn(*mut u64) -> c_int;
/// A program without the maths library has no traps, and is spared the time to load it.
// SAFETY: each of the two takes a pointer to an `fenv_t`.
static GET_AND_SET: LazyLock<[Option<Environment>; 2]> =
    LazyLock::new(|| ["fegetenv", "fesetenv"].map(|name| unsafe { Library::global().function(name) }));

thread_local! {
    static IS_ON_OWN_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on our stack, or in place if there is no memory for a stack.
pub fn on_own_stack<R>(work: impl FnOnce() -> R) -> R {
    if IS_ON_OWN_STACK.replace(true) {
        return work();
    }
    let _restore = ApplicationSettings::set_aside();
    let spare = SPARE_STACK.try_lock().ok().and_then(|mut spare| spare.take());
    let Some(mut stack) = spare.or_else(|| DefaultStack::new(STACK_BYTES).ok()) else { return work() };
    let result = corosensei::on_stack(&mut stack, work);
    if let Ok(mut spare) = SPARE_STACK.try_lock() {
        *spare = Some(stack);
    }
    result
}

/// The application's floating-point settings. The array is larger than the `fenv_t` of any processor.
struct ApplicationSettings([u64; 16]);

impl ApplicationSettings {
    fn set_aside() -> Self {
        let mut saved = [0; 16];
        if let [Some(get), Some(set)] = *GET_AND_SET {
            // SAFETY: `saved` has room, and the default settings are those that Rust assumes.
            unsafe { (get(saved.as_mut_ptr()), set(FE_DFL_ENV)) };
        }
        Self(saved)
    }
}

impl Drop for ApplicationSettings {
    fn drop(&mut self) {
        IS_ON_OWN_STACK.set(false);
        if let [Some(_), Some(set)] = *GET_AND_SET {
            // SAFETY: these settings came from `fegetenv`.
            unsafe { set(self.0.as_mut_ptr()) };
        }
    }
}
