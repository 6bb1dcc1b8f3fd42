//! Prints the highest, lowest and mean resident memory of all ranks.

#![forbid(unsafe_code)]

use kokkoscope_common::export_tool;
use kokkoscope_mpi::HighWaterMark;

export_tool!(HighWaterMark<true>: kernels, regions, fences);
