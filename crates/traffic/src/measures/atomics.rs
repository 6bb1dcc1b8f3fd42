//! Atomic operations that pile onto few addresses, where a GPU must do them one after another.

use crate::request::Request;
use hashbrown::HashSet;

const FEW_ADDRESSES: usize = 256;
/// A sample has found all the addresses if it has met each so often.
const LEAST_SEEN: usize = 8;
/// A launch with fewer updates of each address takes about as long as it would without them.
const LEAST_PILE: f64 = 256.0;

/// Of one site.
#[derive(Default)]
pub struct Atomics {
    /// From the start of the view, up to one more than is few.
    offsets: HashSet<usize>,
    seen: usize,
    pub updates: f64,
}

impl Atomics {
    pub fn take(&mut self, request: &Request<'_>, start_of_view: usize) {
        self.seen += request.lanes.len();
        self.updates += request.weight * request.lanes.len() as f64;
        if self.offsets.len() <= FEW_ADDRESSES {
            self.offsets.extend(request.lanes.iter().map(|(_, address)| address.wrapping_sub(start_of_view)));
        }
    }

    /// The number of addresses, if the updates pile onto them.
    pub fn pile(&self, launches: u64) -> Option<u64> {
        let addresses = self.offsets.len();
        let is_high = self.updates >= LEAST_PILE * addresses as f64 * launches as f64;
        ((1..=FEW_ADDRESSES).contains(&addresses) && self.seen >= LEAST_SEEN * addresses && is_high)
            .then_some(addresses as u64)
    }
}
