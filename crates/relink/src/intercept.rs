//! Puts a stand-in before chosen functions, in every library that calls one.

use crate::stand_in::{Handler, behind, stand_in_for};
use kokkoscope_common::runtime::{Loaded, interpose, loads_and_unloads as changes, with_loaded};
use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::Mutex;

const EXEMPT: &[&str] = &["libc.so", "ld-", "linux-vdso"];
/// A library that overrides a function of these runtimes does so for the whole process.
const RUNTIMES: &[&str] = &["libc.so", "libstdc++", "libc++"];

struct Patched {
    changes: (u64, u64),
    /// The libraries, by their bias.
    seen: BTreeSet<u64>,
}

static PATCHED: Mutex<Patched> = Mutex::new(Patched { changes: (0, 0), seen: BTreeSet::new() });

/// Where a call leads.
pub struct Callee<'a> {
    all: &'a [Loaded],
    address: *mut c_void,
}

impl Callee<'_> {
    /// Another function of the callee's library. If that is only a wrapper, the process's one definition of the name.
    pub fn sibling(&self, name: &str) -> Option<*mut c_void> {
        let own = self.all.iter().find(|it| it.contains(self.address)).and_then(|it| it.function(name));
        let all: Vec<_> = self.all.iter().filter_map(|it| it.function(name)).collect();
        own.or(all.first().copied().filter(|_| all.len() == 1))
    }
}

/// Intercepts these functions in all libraries, also in those that are loaded later, from their first instruction.
pub fn intercept_everywhere<'a>(
    names: impl IntoIterator<Item = &'a str>,
    handler_for: impl Fn(&str) -> Option<Handler>,
) {
    // SAFETY: a stand-in passes on all arguments and the result.
    unsafe { interpose(names, |name, next| stand_in_for(name, next, handler_for(name)?)) };
}

/// Intercepts the calls of the libraries that were loaded since the last call, each once, so that several tools can
/// stand before one function. The call is quick if there are none.
pub fn intercept_in_new_libraries(
    wants: impl Fn(&str) -> bool,
    handler_for: impl Fn(&str, Callee<'_>) -> Option<Handler>,
) {
    let Some(mut patched) = PATCHED.try_lock().ok().filter(|it| it.changes != changes()) else { return };
    with_loaded(|all| {
        // Another library may now have the place of one that was patched.
        let has_unloaded = patched.changes.1 != changes().1;
        let is_in_a_tool = |now: *mut c_void| all.iter().any(|it| it.contains(now) && it.is_a_tool());
        let before = std::mem::take(&mut patched.seen);
        for library in all.iter().filter(|it| it.is_linked()) {
            let was_seen = before.contains(&library.bias());
            patched.seen.insert(library.bias());
            let target = |name: &str, is_its_own: bool, now| {
                let is_due = !is_its_own && wants(name) && !(was_seen && is_in_a_tool(now));
                let address = is_due.then(|| destination(all, library, name, now))??;
                if behind(address).is_some() {
                    return None;
                }
                stand_in_for(name, address, handler_for(name, Callee { all, address })?)
            };
            if library.is_named(EXEMPT) || was_seen && !has_unloaded {
                continue;
            }
            // SAFETY: a stand-in passes on all arguments and the result.
            unsafe {
                if library.is_ours() {
                    // A tool that was loaded after `intercept_everywhere` has been given the stand-ins.
                    library.redirect(|_, _, now| behind(now));
                } else {
                    library.redirect(target);
                }
            }
        }
        let (loads, unloads) = changes();
        patched.changes = (if all.iter().all(Loaded::is_linked) { loads } else { 0 }, unloads);
    });
}

/// The function that a library's call reaches, from the entry that it has `now`. `None` if that is in doubt.
fn destination(all: &[Loaded], library: &Loaded, name: &str, now: *mut c_void) -> Option<*mut c_void> {
    let program = all.first()?;
    if !library.contains(now) {
        // A program that takes a function's address has a stub for it, which is patched in its own right.
        let is_stub = program.contains(now) && program.function(name) != Some(now);
        return (!is_stub).then_some(now);
    }
    // The entry is still unbound, until its first call. Of several definitions, a library may get one that is private
    // to it.
    let found: Vec<_> = all.iter().filter_map(|it| Some((it, it.function(name)?))).collect();
    let is_global = std::ptr::eq(library, program) || found.iter().any(|it| it.0.is_named(RUNTIMES));
    found.first().filter(|_| found.len() == 1 || is_global).map(|it| it.1)
}
