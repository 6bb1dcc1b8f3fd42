//! Counts the sectors of each request, and those that would have to come from beyond the first-level cache.
//!
//! The cache is modelled for each warp alone, so the moved bytes are too high where warps share data.

use crate::request::{Instruction, Request, Sector};
use kokkoscope_profile::traffic::{Operation, SECTOR};

const SECTORS_OF_LINE: usize = 4;
/// A multiprocessor's cache has up to 2,000 lines of 128 bytes, and mostly about 32 warps to share them.
const LINES_OF_WARP: usize = 64;
/// The cache looks up one line a cycle. With about a line for each lane, that takes as long as fetching the sectors.
const LINES_OF_SLOW_REQUEST: usize = 28;

/// The sectors and bytes of one access site.
#[derive(Clone, Default)]
pub struct Sectors {
    pub sectors: f64,
    pub asked_bytes: f64,
    pub moved_bytes: f64,
    pub needed_bytes: f64,
}

struct Line {
    number: usize,
    /// For each sector, the site that has fetched it and the bytes that were used since. A sector with no used byte is
    /// absent.
    sectors: [(usize, u32); SECTORS_OF_LINE],
}

/// One warp's share of the cache. The line that was used last comes last.
#[derive(Default)]
pub struct Cache(Vec<Line>);

impl Cache {
    fn line(&mut self, number: usize) -> &mut Line {
        let line = match self.0.iter().rposition(|line| line.number == number) {
            Some(at) => self.0.remove(at),
            None => Line { number, sectors: Default::default() },
        };
        if self.0.len() == LINES_OF_WARP {
            self.0.remove(0);
        }
        self.0.push(line);
        self.0.last_mut().expect("one was just added")
    }

    /// A byte that is used later counts as needed by the site that has fetched its sector.
    pub fn count(
        &mut self,
        sites: &mut [Sectors],
        site: usize,
        instruction: Instruction,
        request: &Request<'_>,
    ) {
        let (sectors, weight) = (request.sectors(), request.weight);
        let bytes = |bits: u32| weight * f64::from(bits.count_ones());
        let lines = sectors.chunk_by(|a, b| a.number / SECTORS_OF_LINE == b.number / SECTORS_OF_LINE).count();
        // Stores and atomics go through to the next level.
        let is_cached = instruction.operation == Operation::Load && lines < LINES_OF_SLOW_REQUEST;
        for &Sector { number, bits, collisions } in &sectors {
            // No request can ask for less than one sector.
            let bits = if sectors.len() == 1 { u32::MAX } else { bits };
            // The updates of one address go one by one, unless the compiler has joined those of all lanes.
            let is_joined = instruction.is_on_integers && collisions == request.lanes.len();
            let times = if instruction.operation == Operation::Atomic && !is_joined {
                collisions as f64
            } else {
                1.0
            };
            let mut uncached = (site, 0);
            let (fetcher, used) = if is_cached {
                &mut self.line(number / SECTORS_OF_LINE).sectors[number % SECTORS_OF_LINE]
            } else {
                &mut uncached
            };
            if *used == 0 {
                *fetcher = site;
                sites[site].moved_bytes += weight * times * SECTOR as f64;
            }
            sites[*fetcher].needed_bytes += bytes(bits & !*used);
            *used |= bits;
            sites[site].sectors += weight * times;
            sites[site].asked_bytes += bytes(bits);
        }
    }
}
