//! Which iterations of a launch share a warp under Kokkos's Cuda backend.

use kokkoscope_profile::traffic::{Policy, WARP};
use kokkoscope_sanitizer::{Iterations, Pattern};

/// From this release on, the threads of an MDRange's tile follow its direction of iteration, and its default tiles are
/// wider.
const KOKKOS_5_1: u32 = 50100;
/// The default tile of each rank, with the fastest dimension first.
const DEFAULT_TILES: [&[u64]; 6] =
    [&[256], &[64, 4], &[32, 2, 4], &[16, 2, 2, 4], &[16, 2, 4, 2, 1], &[8, 4, 2, 2, 2, 1]];

/// A launch as *units*, of which some are sampled. A unit is a warp, or in a team policy a team.
pub struct Warps {
    pub policy: Policy,
    /// The axes of a tile's threads, the fastest first. A range has one, and the two passes of a scan are another.
    axes: Vec<Axis>,
}

struct Axis {
    length: u64,
    tile: u64,
    /// The distance between the ordinals of neighbouring iterations.
    stride: u64,
}

impl Axis {
    fn tiles(&self) -> u64 {
        self.length.div_ceil(self.tile)
    }
}

fn tile_of(iterations: &Iterations) -> Vec<u64> {
    let rank = iterations.ranges.len();
    if !iterations.tile.is_empty() {
        return iterations.tile.clone();
    }
    let mut tile = match DEFAULT_TILES.get(rank - 1).filter(|_| iterations.kokkos_version >= KOKKOS_5_1) {
        Some(tile) => tile.to_vec(),
        None => [16, 2, 2, 2, 2].into_iter().chain(std::iter::repeat(1)).take(rank).collect(),
    };
    if !iterations.first_is_fastest {
        tile.reverse();
    }
    tile
}

/// Returns the dimensions of an MDRange in the order in which a block's threads count through them.
fn order_of_threads(iterations: &Iterations) -> Vec<usize> {
    let rank = iterations.ranges.len();
    let mut order = Vec::from_iter(0..rank);
    if iterations.first_is_fastest {
        return order;
    }
    if iterations.is_reduction || iterations.kokkos_version >= KOKKOS_5_1 {
        order.reverse();
    } else {
        // The block's x, y and z take the dimensions from the first on. Only a pair that shares one is reversed.
        for pair in order[..2 * rank.saturating_sub(3).min(rank / 2)].chunks_mut(2) {
            pair.reverse();
        }
    }
    order
}

impl Warps {
    pub fn of(iterations: &Iterations) -> Self {
        let lengths = iterations.lengths();
        let only = |tile| Axis { length: lengths[0], tile, stride: 1 };
        let (policy, axes) = match iterations.pattern {
            Pattern::Teams => {
                let (threads, lanes) = (iterations.threads as u32, iterations.lanes as u32);
                (Policy::Teams { threads, lanes }, vec![only(1)])
            }
            Pattern::Scan => {
                (Policy::Range, vec![only(WARP as u64), Axis { length: 2, tile: 1, stride: lengths[0] }])
            }
            Pattern::Range if lengths.len() == 1 => (Policy::Range, vec![only(WARP as u64)]),
            Pattern::Range => {
                let (tile, iterates_left) = (tile_of(iterations), iterations.first_is_fastest);
                let axis = |at: usize| {
                    let faster = if iterates_left { &lengths[..at] } else { &lengths[at + 1..] };
                    Axis { length: lengths[at], tile: tile[at], stride: faster.iter().product() }
                };
                let axes = order_of_threads(iterations).into_iter().map(axis).collect();
                (Policy::MDRange { iterates_left, tile, is_default_tile: iterations.tile.is_empty() }, axes)
            }
        };
        Self { policy, axes }
    }

    fn threads_of_tile(&self) -> u64 {
        self.axes.iter().map(|axis| axis.tile).product()
    }

    fn warps_of_tile(&self) -> u64 {
        self.threads_of_tile().div_ceil(WARP as u64)
    }

    pub fn units(&self) -> u64 {
        self.axes.iter().map(Axis::tiles).fold(self.warps_of_tile(), u64::saturating_mul)
    }

    pub fn lanes_of_unit(&self) -> usize {
        if let Policy::Teams { threads, lanes } = self.policy { (threads * lanes) as usize } else { WARP }
    }

    /// Yields each lane of a warp that has an iteration, with its ordinal. A team is one iteration.
    pub fn iterations_of(&self, unit: u64) -> impl Iterator<Item = (usize, u64)> {
        let (tile, first) = (unit / self.warps_of_tile(), unit % self.warps_of_tile() * WARP as u64);
        (first..self.threads_of_tile()).take(WARP).enumerate().filter_map(move |(lane, mut thread)| {
            let (mut tile, mut ordinal) = (tile, 0);
            for axis in &self.axes {
                let index = tile % axis.tiles() * axis.tile + thread % axis.tile;
                (tile, thread) = (tile / axis.tiles(), thread / axis.tile);
                if index >= axis.length {
                    return None;
                }
                ordinal += index * axis.stride;
            }
            Some((lane, ordinal))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn grid(lengths: &[i64], first_is_fastest: bool, kokkos_version: u32) -> Iterations {
        let ranges = lengths.iter().map(|&length| 1..1 + length).collect();
        Iterations { ranges, first_is_fastest, kokkos_version, ..Iterations::default() }
    }

    fn first_warp(iterations: &Iterations) -> Vec<u64> {
        Warps::of(iterations).iterations_of(0).map(|(_, ordinal)| ordinal).collect()
    }

    #[test]
    fn before_kokkos_5_1_only_a_reduction_gives_the_last_index_to_neighbouring_threads() {
        let old = grid(&[100, 1000], false, 40500);
        assert_eq!(first_warp(&old)[..5], [0, 1000, 1, 1001, 2]);
        assert_eq!(first_warp(&Iterations { is_reduction: true, ..old })[14..18], [14, 15, 1000, 1001]);
        assert_eq!(first_warp(&grid(&[100, 1000], false, 50100)), Vec::from_iter(0..32));
        assert_eq!(first_warp(&grid(&[10, 10, 10, 20], false, 40500))[..5], [0, 200, 2000, 2200, 20]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(200) })]

        #[test]
        fn each_iteration_is_in_one_warp(
            sides in prop::collection::vec((0..7_i64, 1..5_u64), 1..=6),
            (is_left, has_tile, is_reduction, is_new) in any::<(bool, bool, bool, bool)>(),
        ) {
            let (lengths, tile): (Vec<_>, Vec<_>) = sides.into_iter().unzip();
            let plain = grid(&lengths, is_left, if is_new { 50200 } else { 40500 });
            let warps = Warps::of(&Iterations { tile: if has_tile { tile } else { Vec::new() }, is_reduction, ..plain });
            let mut all = Vec::from_iter((0..warps.units()).flat_map(|unit| warps.iterations_of(unit).map(|it| it.1)));
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..lengths.iter().product::<i64>() as u64));
        }
    }
}
