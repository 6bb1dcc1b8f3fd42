//! Counts the copies whose data was already there, or was never read.
//!
//! A copy marks its bytes as unread in the shadow. A store clears that bit, and the first load of an unread byte shows
//! that the copy was needed.

use super::call_sites::CallSites;
use crate::arrays::Array;
use hashbrown::{HashMap, HashSet};
use kokkoscope_callsite::Unwinder;
use kokkoscope_profile::traffic::{Copies, CopySite};
use kokkoscope_sanitizer::shadow::cells::update;
use kokkoscope_sanitizer::shadow::state::STALE;
use std::ops::Range;

/// The state of a byte that a copy has brought, and that nothing has used since. The bit is one on which every thread
/// traps from its start.
pub const UNREAD: u8 = STALE;
/// An array keeps about this many open copies. Older ones are not counted as unread.
const MOST_OPEN: usize = 64;
const OUTSIDE_VIEWS: &str = "(host memory)";

/// A copy of which nothing has been read yet.
struct Open {
    bytes: Range<usize>,
    site: usize,
}

#[derive(Default)]
pub struct CopyTracker {
    pub sites: CallSites<CopySite>,
    /// `open` and `filled` are keyed by the start of an array.
    open: HashMap<usize, Vec<Open>>,
    filled: HashSet<usize>,
}

fn one(bytes: &Range<usize>) -> Copies {
    Copies { count: 1, bytes: bytes.len() as u64 }
}

impl CopyTracker {
    pub fn copy(
        &mut self,
        unwinder: &mut Unwinder,
        [to, from]: [Option<&Array>; 2],
        bytes: Range<usize>,
        is_equal: bool,
    ) {
        let [to_label, from_label] = [to, from].map(|array| array.map_or(OUTSIDE_VIEWS, |it| &it.label));
        let new = |stack| {
            let (all, unchanged, unread) = Default::default();
            CopySite { to: to_label.into(), from: from_label.into(), stack, all, unchanged, unread }
        };
        let Some(site) = self.sites.here(unwinder, (to_label, from_label), new) else {
            if let Some(array) = to {
                self.write(array, &bytes);
            }
            return;
        };
        self.sites.all[site].all += one(&bytes);
        // The first copy into a view is never unchanged: a new view holds zeros here, but on a GPU it may hold
        // anything.
        let is_first = match to {
            Some(array) => self.filled.insert(array.range.start),
            None => false,
        };
        if is_equal && !is_first {
            self.sites.all[site].unchanged += one(&bytes);
            return;
        }
        let Some(array) = to else { return };
        let bytes = array.clip(&bytes);
        self.close(array, &bytes);
        update(array.states(bytes.clone()), u8::MAX, UNREAD);
        let open = self.open.entry(array.range.start).or_default();
        open.drain(..open.len().saturating_sub(MOST_OPEN));
        open.push(Open { bytes, site });
    }

    /// Counts the open copies within these bytes as unread, since they are about to be overwritten or freed.
    pub fn close(&mut self, array: &Array, bytes: &Range<usize>) {
        let Some(open) = self.open.get_mut(&array.range.start) else { return };
        for copy in open.extract_if(.., |it| bytes.start <= it.bytes.start && it.bytes.end <= bytes.end) {
            self.sites.all[copy.site].unread += one(&copy.bytes);
        }
    }

    pub fn free(&mut self, array: &Array) {
        self.close(array, &array.range);
        self.open.remove(&array.range.start);
        self.filled.remove(&array.range.start);
    }

    pub fn write(&mut self, array: &Array, bytes: &Range<usize>) {
        update(array.states(array.clip(bytes)), !UNREAD, 0);
    }

    /// One byte is enough to make a copy needed.
    pub fn read(&mut self, array: &Array, bytes: &Range<usize>) {
        let Some(open) = self.open.get_mut(&array.range.start) else { return };
        let bytes = array.clip(bytes);
        let is_read = |copy: &mut Open| {
            let shared = copy.bytes.start.max(bytes.start)..copy.bytes.end.min(bytes.end);
            !shared.is_empty() && array.states(shared).iter().any(|state| state.get() & UNREAD != 0)
        };
        let mut read = Vec::from_iter(open.extract_if(.., is_read));
        // A copy that overlaps one that was read can no longer be followed, since its bits are cleared too.
        let overlaps = |a: &Open, b: &Open| a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end;
        open.retain(|other| !read.iter().any(|it| overlaps(it, other)));
        for bytes in read.drain(..).map(|it| it.bytes).chain([bytes]) {
            update(array.states(bytes), !UNREAD, 0);
        }
    }
}
