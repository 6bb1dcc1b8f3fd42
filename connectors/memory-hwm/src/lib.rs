//! Prints the most memory that the process has had resident.

#![forbid(unsafe_code)]

use kokkoscope_common::export_tool;
use kokkoscope_mpi::HighWaterMark;

export_tool!(HighWaterMark<false>: kernels, regions, fences);
