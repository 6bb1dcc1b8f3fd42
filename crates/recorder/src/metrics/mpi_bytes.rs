//! The bytes of a frame's MPI calls.

use super::meter::Meter;
use kokkoscope_profile::{Metric, Unit};

pub const METER: Meter =
    Meter { metric: Metric::sum("mpi_bytes", "MPI bytes", Unit::Bytes), of_mpi: Some, measure: |_| None };
