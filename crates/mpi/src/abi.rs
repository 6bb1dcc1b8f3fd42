//! The values of MPI's constants, which differ between its three ABIs.

use std::ffi::c_int;

#[derive(Clone, Copy)]
pub struct Constants {
    pub comm_world: usize,
    pub comm_self: usize,
    pub byte: usize,
    pub message_no_proc: usize,
    pub proc_null: c_int,
    pub handle_bytes: usize,
}

impl Constants {
    /// The ABI of MPI 5.
    pub const STANDARD: Self = Self {
        comm_world: 0x101,
        comm_self: 0x102,
        byte: 0x247,
        message_no_proc: 0x129,
        proc_null: -3,
        handle_bytes: size_of::<usize>(),
    };
    pub const MPICH: Self = Self {
        comm_world: 0x4400_0000,
        comm_self: 0x4400_0001,
        byte: 0x4c00_010d,
        message_no_proc: 0x6c00_0000,
        proc_null: -1,
        handle_bytes: size_of::<c_int>(),
    };

    /// Open MPI's handles are the addresses of its variables.
    pub fn of_open_mpi(symbol: impl Fn(&str) -> Option<usize>) -> Option<Self> {
        Some(Self {
            comm_world: symbol("ompi_mpi_comm_world")?,
            comm_self: symbol("ompi_mpi_comm_self")?,
            byte: symbol("ompi_mpi_byte")?,
            message_no_proc: symbol("ompi_message_no_proc")?,
            proc_null: -2,
            handle_bytes: size_of::<usize>(),
        })
    }
}
