//! Sorts by a time or a share.
//!
//! The compiler makes a new copy of its sorting code for each closure that `sort_by` or `sort_by_key` is given, and
//! those copies can be a quarter of this crate. `sort_by_cached_key` is stable too, but needs only one copy for each
//! type of key. So this crate sorts with that, and with a key of `u64` or `Reverse<u64>` where it can.

use std::cmp::Reverse;

/// Maps a number to an integer that has the order of `f64::total_cmp`.
pub(crate) fn sort_key(value: f64) -> u64 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}

/// Puts the heaviest item first. Items of equal weight keep their order.
pub(crate) fn sort_descending<T>(items: &mut [T], weight: impl Fn(&T) -> f64) {
    items.sort_by_cached_key(|item| Reverse(sort_key(weight(item))));
}

#[test]
fn keys_have_the_order_of_their_numbers() {
    let numbers = [-f64::NAN, f64::NEG_INFINITY, -2.0, -1.0, -0.0, 0.0, 1e-300, 1.0, f64::INFINITY, f64::NAN];
    assert!(numbers.is_sorted_by(|a, b| a.total_cmp(b).is_lt() && sort_key(*a) < sort_key(*b)));
}
