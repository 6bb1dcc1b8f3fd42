//! Untouched address space that the tool gives up when it needs memory and there is none.

use super::heap;
use std::io::Read;
use std::sync::Mutex;

/// The reserve counts against the application's `ulimit -v`, so it does not grow past this.
pub(super) const MOST_BYTES: usize = 16 << 20;

/// The address and the length.
static RESERVE: Mutex<(usize, usize)> = Mutex::new((0, 0));

/// Makes the reserve this large, and says whether that could be done. If not, it stays as it is.
pub(super) fn resize(bytes: usize) -> bool {
    // If the lock is taken, another thread is resizing the reserve.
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

fn beyond_reserve(bytes: usize) -> usize {
    bytes.saturating_sub(RESERVE.try_lock().map_or(0, |reserve| reserve.1))
}

/// Whether `ulimit -v` and `ulimit -d` leave this much, with the reserve. A trial mapping would take it from the
/// application's other threads for a moment. This function allocates nothing.
pub(super) fn limits_allow(bytes: usize) -> bool {
    let leaves_enough = |(resource, column)| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the calls only ask.
        let page = unsafe {
            libc::getrlimit(resource, &mut limit);
            libc::sysconf(libc::_SC_PAGESIZE)
        };
        let used = || pages_in_use(column).unwrap_or(0) * page as u64;
        limit.rlim_cur == libc::RLIM_INFINITY || used() + beyond_reserve(bytes) as u64 <= limit.rlim_cur
    };
    [(libc::RLIMIT_AS, 0), (libc::RLIMIT_DATA, 5)].into_iter().all(leaves_enough)
}

fn pages_in_use(column: usize) -> Option<u64> {
    let mut line = [0; 160];
    let length = std::fs::File::open("/proc/self/statm").ok()?.read(&mut line).ok()?;
    std::str::from_utf8(&line[..length]).ok()?.split(' ').nth(column)?.parse().ok()
}

/// Whether the process can map this much now, with the reserve. Ask only for memory that is about to be used.
pub(super) fn can_map(bytes: usize) -> bool {
    let missing = beyond_reserve(bytes);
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
