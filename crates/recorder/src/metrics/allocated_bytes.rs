//! The bytes that a frame allocates, in all memory spaces.

use super::meter::Meter;
use kokkoscope_common::Event;
use kokkoscope_profile::{Combine, Metric, Unit};

pub const METER: Meter = Meter {
    metric: Metric::new("allocated_bytes", "allocated", Unit::Bytes, Combine::Sum, Combine::Sum),
    measure: |event| if let Event::Allocate(view) = event { Some(view.bytes) } else { None },
    of_mpi: |_| None,
};
