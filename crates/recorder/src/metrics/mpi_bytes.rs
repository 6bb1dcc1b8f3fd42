//! The bytes of a frame's MPI calls.

use super::meter::Meter;
use kokkoscope_profile::{Combine, Metric, Unit};

pub const METER: Meter = Meter {
    metric: Metric::new("mpi_bytes", "MPI bytes", Unit::Bytes, Combine::Sum, Combine::Sum),
    of_mpi: Some,
    measure: |_| None,
};
