//! What the lanes of a warp ask of memory with one instruction.

use kokkoscope_profile::traffic::SECTOR;

pub struct Request<'a> {
    /// The number and the address of each lane, in the order of the lanes.
    pub lanes: &'a [(usize, usize)],
    /// Of each lane.
    pub bytes: usize,
    /// How many such requests of the run it stands for.
    pub weight: f64,
}

impl Request<'_> {
    /// Fills `sectors` with the number of each, and a bit for each of its bytes that is asked for.
    pub fn find_sectors(&self, sectors: &mut Vec<(usize, u32)>) {
        sectors.clear();
        for &(_, address) in self.lanes {
            let bits = ((1_u64 << self.bytes) - 1) << (address % SECTOR);
            let halves = [(address / SECTOR, bits as u32), (address / SECTOR + 1, (bits >> SECTOR) as u32)];
            sectors.extend(halves.into_iter().filter(|&(_, bits)| bits != 0));
        }
        sectors.sort_unstable();
        sectors.dedup_by(|more, sum| (more.0 == sum.0).then(|| sum.1 |= more.1).is_some());
    }
}
