//! The MPI that the application has loaded, whichever of the three ABIs it has.

#![allow(unsafe_code)]

use crate::abi::Constants;
use kokkoscope_common::runtime::Library;
use kokkoscope_common::{functions, process};
use std::ffi::{CStr, c_int, c_void};

/// A pointer in Open MPI and the MPI 5 ABI, an `int` in MPICH. Either travels in one register,
/// and an `int` written over a zeroed handle lands in its low half.
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Handle(pub(crate) usize);

const _: () = assert!(cfg!(target_endian = "little"));

/// Larger than `MPI_Status` in every ABI.
type Status = [u64; 16];
pub type AtFinalize = extern "C" fn(Handle, c_int, *mut c_void, *mut c_void) -> c_int;
type CopyAttribute = extern "C" fn(Handle, c_int, usize, usize, usize, &mut c_int) -> c_int;
pub type Transfer = unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, c_int, Handle, *mut Handle) -> c_int;

functions!(Functions {
    initialized = "MPI_Initialized": extern "C" fn(&mut c_int) -> c_int,
    finalized = "MPI_Finalized": extern "C" fn(&mut c_int) -> c_int,
    is_thread_main = "MPI_Is_thread_main": unsafe extern "C" fn(&mut c_int) -> c_int,
    query_thread = "MPI_Query_thread": unsafe extern "C" fn(&mut c_int) -> c_int,
    comm_rank = "MPI_Comm_rank": unsafe extern "C" fn(Handle, &mut c_int) -> c_int,
    comm_size = "MPI_Comm_size": unsafe extern "C" fn(Handle, &mut c_int) -> c_int,
    create_keyval = "MPI_Comm_create_keyval": unsafe extern "C" fn(CopyAttribute, AtFinalize, &mut c_int, usize) -> c_int,
    set_attr = "MPI_Comm_set_attr": unsafe extern "C" fn(Handle, c_int, usize) -> c_int,
    pub comm_idup = "MPI_Comm_idup": unsafe extern "C" fn(Handle, *mut Handle, *mut Handle) -> c_int,
    pub comm_free = "MPI_Comm_free": unsafe extern "C" fn(*mut Handle) -> c_int,
    pub isend = "MPI_Isend": Transfer,
    pub irecv = "MPI_Irecv": Transfer,
    pub test = "MPI_Test": unsafe extern "C" fn(*mut Handle, &mut c_int, &mut Status) -> c_int,
    pub cancel = "MPI_Cancel": unsafe extern "C" fn(*mut Handle) -> c_int,
});

pub struct Mpi {
    pub world: Handle,
    this_process: Handle,
    pub byte: Handle,
    pub call: Functions,
}

pub enum Absent {
    NotLoaded,
    Unknown,
}

/// Searches the global scope first, where the application's copies of Open MPI's handles are. Python
/// loads its MPI outside that scope.
pub fn library_with(name: &str) -> Option<Library> {
    // SAFETY: any symbol has an address.
    let global = unsafe { Library::global().function::<*mut c_void>(name) }.map(|_| Library::global());
    global.or_else(|| Library::first_with(name, process::loaded_named("libmpi")))
}

/// The caller names the function's true type.
pub(crate) unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: `F` is its type.
    unsafe { library_with(name)?.function(name) }
}

/// The constants of the MPI that is loaded, if it is one that we know.
pub fn constants() -> Option<Constants> {
    // SAFETY: any symbol has an address.
    let symbol = |name: &str| unsafe { function::<*mut c_void>(name) }.map(|address| address.addr());
    // SAFETY: these two have the standard's signatures, and may be called before `MPI_Init`.
    unsafe {
        let (mut major, mut minor) = (-1, -1);
        let abi_version = function::<extern "C" fn(&mut c_int, &mut c_int) -> c_int>("MPI_Abi_get_version");
        abi_version.map(|get| get(&mut major, &mut minor));
        if major >= 1 {
            return Some(Constants::STANDARD);
        }
        if let Some(constants) = Constants::of_open_mpi(symbol) {
            return Some(constants);
        }
        let (mut version, mut length) = (vec![0_u8; 1 << 16], 0);
        let get_version: extern "C" fn(*mut u8, &mut c_int) -> c_int = function("MPI_Get_library_version")?;
        get_version(version.as_mut_ptr(), &mut length);
        let version = CStr::from_bytes_until_nul(&version).ok()?.to_string_lossy();
        let is_mpich_family = ["MPICH", "MVAPICH", "Intel(R) MPI"].iter().any(|name| version.contains(name));
        is_mpich_family.then_some(Constants::MPICH)
    }
}

impl Mpi {
    pub fn find() -> Result<Self, Absent> {
        let call = Functions::resolve(library_with("MPI_Initialized").ok_or(Absent::NotLoaded)?);
        let Constants { comm_world, comm_self, byte, .. } = constants().ok_or(Absent::Unknown)?;
        let [world, this_process, byte] = [comm_world, comm_self, byte].map(Handle);
        Ok(Self { world, this_process, byte, call: call.or(Err(Absent::Unknown))? })
    }

    /// The standard lets any thread ask this at any time.
    pub fn is_running(&self) -> bool {
        let (mut initialized, mut finalized) = (0, 0);
        (self.call.initialized)(&mut initialized);
        (self.call.finalized)(&mut finalized);
        initialized != 0 && finalized == 0
    }

    /// Whether this thread may call MPI now. `None` unless MPI is running.
    ///
    /// The standard lets any thread ask these two questions too.
    pub fn allows_this_thread(&self) -> Option<bool> {
        /// The value of `MPI_THREAD_SERIALIZED` in Open MPI and MPICH, and in the MPI 5 ABI.
        const THREAD_SERIALIZED: [c_int; 2] = [2, 2048];
        let (mut is_main, mut level) = (0, 0);
        // SAFETY: MPI is running.
        self.is_running().then(|| unsafe {
            (self.call.is_thread_main)(&mut is_main);
            (self.call.query_thread)(&mut level);
            // At that level the program takes turns by a lock of its own, which we do not hold.
            is_main != 0 && !THREAD_SERIALIZED.contains(&level)
        })
    }

    /// Makes `MPI_Finalize` call `callback` while MPI still works. No other rank is involved.
    ///
    /// # Safety
    /// MPI is running, and this thread may call it.
    pub unsafe fn call_at_finalize(&self, callback: AtFinalize) -> bool {
        extern "C" fn never_copy(
            _: Handle,
            _: c_int,
            _: usize,
            _: usize,
            _: usize,
            copy: &mut c_int,
        ) -> c_int {
            *copy = 0;
            0
        }
        let mut key = 0;
        // SAFETY: the caller has promised that.
        unsafe {
            (self.call.create_keyval)(never_copy, callback, &mut key, 0) == 0
                && (self.call.set_attr)(self.this_process, key, 0) == 0
        }
    }

    /// # Safety
    /// MPI is running or in that callback, and this thread may call it.
    pub unsafe fn rank_and_size(&self) -> (u32, u32) {
        let (mut rank, mut size) = (0, 1);
        // SAFETY: the caller has promised that.
        unsafe {
            ((self.call.comm_rank)(self.world, &mut rank), (self.call.comm_size)(self.world, &mut size))
        };
        (rank as u32, size as u32)
    }
}

/// `Send` for a symbol of `MPI_Send`, and whether it takes large counts. Fortran's bindings call `PMPI_Send`,
/// and may be named `MPI_SEND` themselves, with other arguments.
pub fn function_of(symbol: &str) -> Option<(&str, bool)> {
    let name = symbol.strip_prefix("MPI_").or(symbol.strip_prefix("PMPI_"))?;
    let name = Some(name).filter(|name| name.contains(|it: char| it.is_ascii_lowercase()))?;
    Some(name.strip_suffix("_c").map_or((name, false), |name| (name, true)))
}
