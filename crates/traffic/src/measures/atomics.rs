//! Atomic operations that pile onto few addresses, where a GPU must do them one after another.

use crate::request::Request;
use hashbrown::HashSet;

const FEW_ADDRESSES: usize = 256;
/// A sample is taken to have found all the addresses once it has this many updates for each.
const LEAST_SEEN: u64 = 8;
/// A launch with fewer updates of each address takes about as long as it would without them.
const LEAST_PILE: f64 = 256.0;

/// The atomic updates of one access site.
#[derive(Default)]
pub struct Atomics {
    /// The offsets in the view that were updated. The set stops growing once it has more than `FEW_ADDRESSES`.
    offsets: HashSet<usize>,
    seen: u64,
    updates: f64,
}

impl Atomics {
    pub fn count(&mut self, request: &Request<'_>, start_of_view: usize) {
        self.seen += request.lanes.len() as u64;
        self.updates += request.weight * request.lanes.len() as f64;
        if self.offsets.len() <= FEW_ADDRESSES {
            self.offsets.extend(request.lanes.iter().map(|(_, address)| address.wrapping_sub(start_of_view)));
        }
    }

    /// Returns the number of addresses, if the updates pile onto them. In a team policy, `teams` is how many were
    /// traced.
    pub fn pile(&self, launches: u64, teams: Option<u64>) -> Option<u64> {
        let addresses = self.offsets.len() as u64;
        let is_few = (1..=FEW_ADDRESSES as u64).contains(&addresses) && self.seen >= LEAST_SEEN * addresses;
        let is_high = self.updates >= LEAST_PILE * addresses as f64 * launches as f64;
        // A team that updates each of several addresses once has added up its part already.
        let is_remedied = addresses > 1 && teams.is_some_and(|teams| self.seen <= teams * addresses);
        (is_few && is_high && !is_remedied).then_some(addresses)
    }
}
