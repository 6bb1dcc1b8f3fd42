//! The distances between the addresses of neighbouring lanes, which tell why a request has many sectors.

use crate::request::Request;
use kokkoscope_profile::traffic::{Coverage, Pattern, SECTOR};
use kokkoscope_sanitizer::Shape;

const KEPT_JUMPS: usize = 12;
/// A tile or a flattened index has one jump for each of its dimensions that ends within a warp.
const REGULAR_JUMPS: usize = 3;
const REGULAR_SHARE: f64 = 0.8;
/// With fewer jumps among its pairs of lanes, a request is mostly whole sectors.
const LEAST_JUMP_SHARE: f64 = 0.2;
/// A row must be this long for lanes to share it.
const LEAST_ROW: u32 = 8;

/// The distances of one access site. A *jump* is a distance at which the bytes of two lanes do not touch.
#[derive(Default)]
pub struct Strides {
    touching: f64,
    jumps: f64,
    /// The commonest distances in bytes, with a lower bound on how often each was seen.
    commonest: Vec<(usize, f64)>,
    /// The first lane of the latest request, and its address.
    latest: (usize, usize),
    /// The weight of the requests that went on in memory from `latest`, and that of all others.
    continuing: f64,
    starting: f64,
    /// A bit for each value of the contiguous index, modulo 64.
    contiguous_indices: u64,
}

/// The position, the extent and the stride of each dimension that has several elements.
fn dimensions(shape: &Shape) -> impl Iterator<Item = (u8, usize, usize)> {
    (0..)
        .zip(&shape.dimensions)
        .filter(|(_, it)| it.0 > 1)
        .map(|(at, &(extent, stride))| (at, extent, stride))
}

pub fn count_dimensions(shape: &Shape) -> u8 {
    dimensions(shape).count() as u8
}

/// Whether the view has a few components that lie far apart, as a `View<double*[3]>` has in `LayoutLeft`.
fn has_components_apart(shape: &Shape) -> bool {
    let bytes =
        dimensions(shape).filter(|it| it.2 > 1).map(|it| it.1).product::<usize>() * shape.element_bytes;
    (shape.element_bytes + 1..=2 * SECTOR).contains(&bytes)
}

impl Strides {
    pub fn count(&mut self, request: &Request<'_>, start_of_view: usize, shape: &Shape) {
        let (first, weight) = (request.lanes[0], request.weight);
        let continues = first.0 == self.latest.0 && (1..=SECTOR).contains(&first.1.abs_diff(self.latest.1));
        if continues {
            self.continuing += weight;
        } else {
            self.starting += weight;
        }
        self.latest = first;
        let next_stride = dimensions(shape).map(|it| it.2).filter(|&stride| stride > 1).min();
        let mut previous = first;
        for &(lane, address) in request.lanes {
            if let Some(stride) = next_stride {
                let element = address.wrapping_sub(start_of_view) / shape.element_bytes;
                self.contiguous_indices |= 1 << (element % stride % 64);
            }
            let (lanes, bytes) = ((lane - previous.0).max(1), address.abs_diff(previous.1));
            // The lanes in between may have taken another branch.
            match if lanes > 1 && bytes % lanes == 0 { bytes / lanes } else { bytes } {
                0 => {}
                distance if distance <= request.bytes => self.touching += weight,
                distance => self.note_jump(distance, weight),
            }
            previous = (lane, address);
        }
    }

    /// A full list makes room by taking the same from all, as in the Misra-Gries summary.
    fn note_jump(&mut self, distance: usize, weight: f64) {
        self.jumps += weight;
        if let Some((_, seen)) = self.commonest.iter_mut().find(|it| it.0 == distance) {
            *seen += weight;
            return;
        }
        self.commonest.push((distance, weight));
        if self.commonest.len() > KEPT_JUMPS {
            let least = self.commonest.iter().map(|it| it.1).fold(weight, f64::min);
            for (_, seen) in &mut self.commonest {
                *seen -= least;
            }
            self.commonest.retain(|it| it.1 > 0.0);
        }
    }

    fn regular_jump(&self) -> Option<usize> {
        let mut all = self.commonest.clone();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let seen: f64 = all.iter().take(REGULAR_JUMPS).map(|it| it.1).sum();
        Some(all.first()?.0).filter(|_| seen >= REGULAR_SHARE * self.jumps)
    }

    /// Finds the dimension along which a jump of this many elements goes. A jump from the end of a short row is a
    /// little less than its stride.
    fn across(&self, shape: &Shape, elements: usize) -> Option<Pattern> {
        let (contiguous, ..) = dimensions(shape).min_by_key(|it| it.2)?;
        let (index, ..) = dimensions(shape).filter(|it| it.2 < 2 * elements).max_by_key(|it| it.2)?;
        let coverage = match self.contiguous_indices.count_ones() {
            ..LEAST_ROW => Coverage::Little,
            _ if self.has_rows() => Coverage::ByEachThread,
            _ => Coverage::ByThreads,
        };
        (index != contiguous).then_some(Pattern::Across {
            index,
            contiguous,
            rank: shape.dimensions.len() as u8,
            coverage,
        })
    }

    fn has_rows(&self) -> bool {
        self.continuing >= f64::from(LEAST_ROW - 1) * self.starting
    }

    pub fn pattern(&self, shape: &Shape) -> Pattern {
        if self.jumps <= LEAST_JUMP_SHARE * (self.jumps + self.touching) {
            return if self.touching > 0.0 { Pattern::Contiguous } else { Pattern::Uniform };
        }
        let has_rows = self.has_rows();
        let Some(jump) = self.regular_jump() else {
            let indirect = Pattern::Indirect { has_components_apart: has_components_apart(shape) };
            return if has_rows { Pattern::Rows { are_equal: false } } else { indirect };
        };
        // Memory outside views has no known element size.
        let elements = jump.checked_div(shape.element_bytes);
        match elements.and_then(|it| self.across(shape, it)) {
            Some(across) => across,
            None if elements == Some(1) => Pattern::Structs { bytes: jump as u64 },
            None if has_rows => Pattern::Rows { are_equal: true },
            None => elements.map_or(Pattern::Structs { bytes: jump as u64 }, |it| Pattern::Stride {
                elements: it as u64,
            }),
        }
    }
}
