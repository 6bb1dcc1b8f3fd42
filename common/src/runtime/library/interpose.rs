//! Puts a stand-in before a function for the whole process, libraries that are loaded later included.
//!
//! Editing the tables of the callers is not enough: a new library runs its start-up code inside `dlopen`,
//! before any event lets us see it. Standing before `dlopen` would change where that searches. So the entry
//! in the symbol table of the function's own library is changed too, and the dynamic linker hands out the
//! stand-in from then on.

use super::loaded::with_loaded;
use std::ffi::c_void;

/// `stand_in_for` gets each name that some library defines, and where its calls have gone so far.
/// The result says whether all calls of the first name now reach its stand-in.
///
/// # Safety
/// Each stand-in has the type of the function that it replaces.
pub unsafe fn interpose<'a>(
    names: impl IntoIterator<Item = &'a str>,
    stand_in_for: impl Fn(&str, *mut c_void) -> Option<*mut c_void>,
) -> bool {
    let (names, mut is_complete) = (Vec::from_iter(names), false);
    with_loaded(|all| {
        let mut changes = Vec::new();
        for (position, &name) in names.iter().enumerate() {
            let Some((definer, earlier)) = all.iter().find_map(|it| Some((it, it.function(name)?))) else {
                continue;
            };
            let Some(stand_in) = stand_in_for(name, earlier) else { continue };
            // SAFETY: as promised.
            let is_redefined = unsafe { definer.redefine(name, earlier, stand_in) };
            // A program calls its own definition directly.
            is_complete |= position == 0 && is_redefined && !definer.name().is_empty();
            changes.push((name, earlier, stand_in));
        }
        let target =
            |name: &str, _, now| changes.iter().find(|it| it.1 == now && it.0 == name).map(|it| it.2);
        for library in all.iter().filter(|it| !it.is_ours()) {
            // SAFETY: as promised.
            unsafe { library.redirect(target) };
        }
    });
    is_complete
}
