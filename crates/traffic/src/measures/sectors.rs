//! The sectors of each request, and those that would have to come from beyond the first-level cache.

use kokkoscope_profile::traffic::{Operation, SECTOR};

const SECTORS_OF_LINE: usize = 4;
/// A multiprocessor's cache has some 1,800 lines of 128 bytes, for up to 64 warps.
const LINES_OF_WARP: usize = 28;

/// Of one site.
#[derive(Clone, Default)]
pub struct Sectors {
    pub sectors: f64,
    pub asked_bytes: f64,
    pub moved_bytes: f64,
    pub needed_bytes: f64,
}

struct Line {
    number: usize,
    /// For each sector: the site that has fetched it, and the bytes that were used since. With none, it is absent.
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
    pub fn take(
        &mut self,
        sites: &mut [Sectors],
        (site, operation): (usize, Operation),
        sectors: &[(usize, u32)],
        weight: f64,
    ) {
        let bytes = |bits: u32| weight * f64::from(bits.count_ones());
        for &(sector, bits) in sectors {
            // No request can ask for less than one sector.
            let bits = if sectors.len() == 1 { u32::MAX } else { bits };
            // Stores and atomics go through to the next level.
            let mut uncached = (site, 0);
            let (fetcher, used) = match operation {
                Operation::Load => &mut self.line(sector / SECTORS_OF_LINE).sectors[sector % SECTORS_OF_LINE],
                Operation::Store | Operation::Atomic => &mut uncached,
            };
            if *used == 0 {
                *fetcher = site;
                sites[site].moved_bytes += weight * SECTOR as f64;
            }
            sites[*fetcher].needed_bytes += bytes(bits & !*used);
            *used |= bits;
            sites[site].sectors += weight;
            sites[site].asked_bytes += bytes(bits);
        }
    }
}
