//! Untouched address space that the tool gives up when it needs memory and there is none.

use super::heap;
use std::sync::Mutex;

/// The reserve counts against the application's `ulimit -v`, so it does not grow past this.
pub(super) const MOST_BYTES: usize = 16 << 20;

/// The address and the length.
static RESERVE: Mutex<(usize, usize)> = Mutex::new((0, 0));

/// Makes the reserve this large, and says whether that could be done. If not, it stays as it is.
pub(super) fn resize(bytes: usize) -> bool {
    // Another thread is seeing to it.
    let Ok(mut reserve) = RESERVE.try_lock() else { return true };
    let (start, length) = *reserve;
    if bytes != length {
        let new = if bytes == 0 { std::ptr::dangling_mut() } else { heap::map(bytes) };
        if new.is_null() {
            return false;
        }
        *reserve = (new.expose_provenance(), bytes);
        if length > 0 {
            // SAFETY: the mapping was made above, and nothing uses it.
            unsafe { heap::unmap(std::ptr::with_exposed_provenance_mut(start), length) };
        }
    }
    true
}

/// Whether the process could map this much more, if it gave up the reserve.
pub(super) fn has_room_for(bytes: usize) -> bool {
    let missing = bytes.saturating_sub(RESERVE.try_lock().map_or(0, |reserve| reserve.1));
    if missing == 0 {
        return true;
    }
    let probe = heap::map(missing);
    if !probe.is_null() {
        // SAFETY: nothing has used the mapping.
        unsafe { heap::unmap(probe, missing) };
    }
    !probe.is_null()
}
