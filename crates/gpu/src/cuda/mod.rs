//! NVIDIA's libraries: the driver, CUPTI and NVML. All are found at run time, so one build serves machines
//! without them too.

pub mod cupti;
pub mod driver;
pub mod energy;
pub mod locate;
pub mod occupancy;
pub mod records;
