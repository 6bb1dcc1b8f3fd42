//! What the lanes of a warp ask of memory with one instruction.

use kokkoscope_profile::traffic::{Operation, SECTOR};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub address: usize,
    pub operation: Operation,
    /// Whether an atomic operation is on integers. It is false for any other access.
    pub is_on_integers: bool,
}

pub struct Request<'a> {
    /// The number and the address of each lane, in the order of the lanes.
    pub lanes: &'a [(usize, usize)],
    /// The bytes that each lane asks for.
    pub bytes: usize,
    /// How many requests of the run this one stands for.
    pub weight: f64,
}

pub struct Sector {
    pub number: usize,
    /// A bit for each byte of the sector that is asked for.
    pub bits: u32,
    /// The most lanes that ask for one address in the sector.
    pub collisions: usize,
}

impl Request<'_> {
    /// Returns the request's sectors in rising order.
    pub fn sectors(&self) -> Vec<Sector> {
        let mut addresses = Vec::from_iter(self.lanes.iter().map(|&(_, address)| address));
        addresses.sort_unstable();
        let mut sectors = Vec::<Sector>::with_capacity(addresses.len());
        for same in addresses.chunk_by(usize::eq) {
            let (first, bits) = (same[0] / SECTOR, ((1_u64 << self.bytes) - 1) << (same[0] % SECTOR));
            for (number, bits) in [(first, bits as u32), (first + 1, (bits >> SECTOR) as u32)] {
                match sectors.iter_mut().rev().take(2).find(|it| it.number == number) {
                    Some(it) => (it.bits, it.collisions) = (it.bits | bits, it.collisions.max(same.len())),
                    None if bits != 0 => sectors.push(Sector { number, bits, collisions: same.len() }),
                    None => {}
                }
            }
        }
        sectors
    }
}
