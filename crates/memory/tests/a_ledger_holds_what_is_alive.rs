//! The ledger, compared with a plain map of the same allocations.

use kokkoscope_common::{Address, HostValue, SpaceHandle};
use kokkoscope_memory::Ledger;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeMap;

/// The names start and end alike, and the last fills the handle.
const SPACES: [&str; 7] = ["", "HIP", "Cuda", "CudaUVM", "CudaXUVM", "CudaHostPinned", LONG];
const LONG: &str = "CudaHostPinnedCudaHostPinnedCudaHostPinnedCudaHostPinnedCudaHost";

fn address(raw: usize) -> Address {
    Address::Host(HostValue::new(raw))
}

#[test]
fn a_null_address_holds_nothing_and_an_unknown_free_changes_nothing() {
    let mut ledger = Ledger::<()>::default();
    let space = ledger.space(&SpaceHandle::new("Host"));
    space.allocate(address(0), 100, ());
    space.allocate(address(8), 5, ());
    assert!(space.free(address(0)).is_none() && space.free(address(16)).is_none());
    assert_eq!((space.bytes(), space.peak_bytes()), (5, 5));
}

#[test]
fn absurd_sizes_do_not_wrap() {
    let mut ledger = Ledger::<()>::default();
    let space = ledger.space(&SpaceHandle::new("Host"));
    for (at, bytes) in [(1, u64::MAX), (2, u64::MAX), (3, 7)] {
        space.allocate(address(at), bytes, ());
    }
    space.free(address(1));
    space.free(address(2));
    assert_eq!((space.bytes(), space.peak_bytes()), (7, u64::MAX));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_space_has_its_own_allocations_size_and_peak(steps: Vec<(u8, u8, Option<u32>)>) {
        let (mut ledger, mut models) = (Ledger::<usize>::default(), SPACES.map(|_| (BTreeMap::new(), 0)));
        for (note, (which, place, size)) in steps.into_iter().enumerate() {
            let (which, at) = (usize::from(which) % SPACES.len(), address(usize::from(place % 6) + 1));
            let (space, (alive, peak)) = (ledger.space(&SpaceHandle::new(SPACES[which])), &mut models[which]);
            let (gone, expected) = match size.map(u64::from) {
                Some(size) => (space.allocate(at, size, note), alive.insert(at, (size, note))),
                None => (space.free(at), alive.remove(&at)),
            };
            let bytes = alive.values().map(|it| it.0).sum::<u64>();
            *peak = bytes.max(*peak);
            prop_assert_eq!(gone.map(|it| (it.bytes, it.note)), expected);
            prop_assert_eq!((&*space.name, space.bytes(), space.peak_bytes()), (SPACES[which].as_bytes(), bytes, *peak));
            prop_assert_eq!(&BTreeMap::from_iter(space.live().map(|(at, it)| (at, (it.bytes, it.note)))), alive);
        }
    }
}
