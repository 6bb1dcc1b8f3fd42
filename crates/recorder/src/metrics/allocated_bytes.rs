//! The bytes that a frame allocates, in all memory spaces.

use super::meter::Meter;
use kokkoscope_common::Event;
use kokkoscope_profile::{Metric, Unit};

pub const METER: Meter = Meter {
    metric: Metric::sum("allocated_bytes", "allocated", Unit::Bytes),
    measure: |event| if let Event::Allocate(view) = event { Some(view.bytes) } else { None },
    of_mpi: |_| None,
};
