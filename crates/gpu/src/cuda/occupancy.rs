//! How much of a GPU a launch can keep in use.

use super::driver::Driver;
use crate::Shape;

const WARP: u64 = 32;
/// A warp gets its registers in units of this many, from one quarter of a multiprocessor's.
const REGISTER_UNIT: u64 = 256;
const REGISTER_FILES: u64 = 4;

/// The number of a GPU's multiprocessors, and what each of them holds.
#[derive(Clone, Copy)]
pub struct Capacity {
    multiprocessors: u64,
    warps: u64,
    blocks: u64,
    registers: u64,
    shared_bytes: u64,
    /// The shared bytes that the driver takes for each block, and the unit that a block's are rounded up to.
    reserved_bytes: u64,
    shared_unit: u64,
}

impl Capacity {
    pub fn of(gpu: u32) -> Option<Self> {
        let driver = Driver::loaded()?;
        // The numbers are those of `CUdevice_attribute`.
        let attribute = |number| driver.attribute(gpu, number).map(u64::from);
        Some(Self {
            multiprocessors: attribute(16)?.max(1),
            warps: (attribute(39)? / WARP).max(1),
            blocks: attribute(106)?,
            registers: attribute(82)?,
            shared_bytes: attribute(81)?,
            reserved_bytes: attribute(111)?,
            shared_unit: if attribute(75)? >= 8 { 128 } else { 256 },
        })
    }

    fn resident_blocks(&self, shape: Shape) -> u64 {
        let registers = (WARP * u64::from(shape.registers.max(1))).next_multiple_of(REGISTER_UNIT);
        let warps = self.warps.min(self.registers / REGISTER_FILES / registers * REGISTER_FILES);
        let shared = (u64::from(shape.shared_bytes) + self.reserved_bytes).next_multiple_of(self.shared_unit);
        (warps / warps_per_block(shape)).min(self.blocks).min(self.shared_bytes / shared.max(1))
    }

    /// The share of a multiprocessor's threads that the kernel can have running at once.
    pub fn occupancy(&self, shape: Shape) -> f64 {
        (self.resident_blocks(shape) * warps_per_block(shape)) as f64 / self.warps as f64
    }

    /// The occupancy of the whole GPU, which a small grid cannot fill.
    pub fn fill(&self, shape: Shape) -> f64 {
        let blocks = shape.blocks.min(self.resident_blocks(shape) * self.multiprocessors);
        (blocks * warps_per_block(shape)) as f64 / (self.warps * self.multiprocessors) as f64
    }
}

fn warps_per_block(shape: Shape) -> u64 {
    u64::from(shape.threads).div_ceil(WARP).max(1)
}
