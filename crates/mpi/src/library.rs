//! The MPI that the application has loaded, whichever of the three ABIs it has.

#![allow(unsafe_code)]

use kokkoscope_common::boundary::{Library, Notice, enter, owner};
use kokkoscope_common::process;
use std::ffi::{CStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::null_mut;

/// A pointer in Open MPI and the MPI 5 ABI, an `int` in MPICH. Either travels in one register,
/// and an `int` written over a zeroed handle lands in its low half.
#[repr(transparent)]
#[derive(Clone, Copy, Default)]
pub struct Handle(usize);

const _: () = assert!(cfg!(target_endian = "little"));

/// Larger than `MPI_Status` in every ABI.
type Status = [u64; 16];
pub type AtFinalize = extern "C" fn(Handle, c_int, *mut c_void, *mut c_void) -> c_int;
type CopyAttribute = extern "C" fn(Handle, c_int, *mut c_void, *mut c_void, *mut c_void, &mut c_int) -> c_int;
type Transfer = unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, c_int, Handle, *mut Handle) -> c_int;

pub struct Mpi {
    world: Handle,
    this_process: Handle,
    byte: Handle,
    initialized: extern "C" fn(&mut c_int) -> c_int,
    finalized: extern "C" fn(&mut c_int) -> c_int,
    is_thread_main: unsafe extern "C" fn(&mut c_int) -> c_int,
    comm_rank: unsafe extern "C" fn(Handle, &mut c_int) -> c_int,
    comm_size: unsafe extern "C" fn(Handle, &mut c_int) -> c_int,
    create_keyval: unsafe extern "C" fn(CopyAttribute, AtFinalize, &mut c_int, *mut c_void) -> c_int,
    set_attr: unsafe extern "C" fn(Handle, c_int, *mut c_void) -> c_int,
    comm_idup: unsafe extern "C" fn(Handle, *mut Handle, *mut Handle) -> c_int,
    comm_free: unsafe extern "C" fn(*mut Handle) -> c_int,
    isend: Transfer,
    irecv: Transfer,
    test: unsafe extern "C" fn(*mut Handle, &mut c_int, &mut Status) -> c_int,
    cancel: unsafe extern "C" fn(*mut Handle) -> c_int,
}

pub enum Absent {
    NotLoaded,
    Unknown,
}

/// The global scope first, where the application's copies of Open MPI's handles are. Python
/// loads its MPI outside that scope. The caller names the function's true type.
unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    let is_mpi = |path: &PathBuf| path.file_name().is_some_and(|file| file.as_bytes().starts_with(b"libmpi"));
    let local = || Library::first_with(name, process::loaded_libraries().into_iter().filter(is_mpi));
    // SAFETY: `F` is its type.
    unsafe { Library::global().function(name).or_else(|| local()?.function(name)) }
}

fn symbol(name: &str) -> Option<usize> {
    // SAFETY: any symbol has an address.
    unsafe { function::<*mut c_void>(name) }.map(|address| address.addr())
}

/// Has every tool report when the application calls `MPI_Abort`, after which no exit handler runs.
pub fn report_at_abort() {
    type Abort = extern "C" fn(Handle, c_int) -> c_int;
    /// Fortran's bindings call the second.
    const NAMES: [&str; 2] = ["MPI_Abort", "PMPI_Abort"];
    extern "C" fn abort<const NAME: usize>(communicator: Handle, code: c_int) -> c_int {
        enter(|| (owner().end)(Notice::MpiAbort));
        // SAFETY: the standard gives it this signature.
        unsafe { function::<Abort>(NAMES[NAME]) }.map_or(0, |real| real(communicator, code))
    }
    let ours: [Abort; 2] = [abort::<0>, abort::<1>];
    let target = |name: &str, _| Some(ours[NAMES.iter().position(|it| *it == name)?] as *mut c_void);
    let users = process::loaded_libraries().into_iter().filter_map(|it| Library::first_with(NAMES[0], [it]));
    // SAFETY: ours have the signature of the standard.
    users.chain([Library::global()]).for_each(|it| _ = unsafe { kokkoscope_relink::redirect(it, target) });
}

/// `MPI_COMM_WORLD`, `MPI_COMM_SELF` and `MPI_BYTE`.
fn constants() -> Option<[usize; 3]> {
    // SAFETY: these two have the standard's signatures, and may be called before `MPI_Init`.
    unsafe {
        let (mut major, mut minor) = (-1, -1);
        if let Some(abi_version) =
            function::<extern "C" fn(&mut c_int, &mut c_int) -> c_int>("MPI_Abi_get_version")
        {
            abi_version(&mut major, &mut minor);
        }
        if major >= 1 {
            return Some([0x101, 0x102, 0x247]);
        }
        if let Some(world) = symbol("ompi_mpi_comm_world") {
            return Some([world, symbol("ompi_mpi_comm_self")?, symbol("ompi_mpi_byte")?]);
        }
        let (mut version, mut length) = (vec![0_u8; 1 << 16], 0);
        function::<extern "C" fn(*mut u8, &mut c_int) -> c_int>("MPI_Get_library_version")?(
            version.as_mut_ptr(),
            &mut length,
        );
        let version = CStr::from_bytes_until_nul(&version).ok()?.to_string_lossy();
        let is_mpich_family = ["MPICH", "MVAPICH", "Intel(R) MPI"].iter().any(|name| version.contains(name));
        is_mpich_family.then_some([0x4400_0000, 0x4400_0001, 0x4c00_010d])
    }
}

impl Mpi {
    pub fn find() -> Result<Self, Absent> {
        symbol("MPI_Initialized").ok_or(Absent::NotLoaded)?;
        Self::resolve().ok_or(Absent::Unknown)
    }

    fn resolve() -> Option<Self> {
        let [world, this_process, byte] = constants()?.map(Handle);
        // SAFETY: each field has the signature that the standard gives its function.
        unsafe {
            Some(Self {
                world,
                this_process,
                byte,
                initialized: function("MPI_Initialized")?,
                finalized: function("MPI_Finalized")?,
                is_thread_main: function("MPI_Is_thread_main")?,
                comm_rank: function("MPI_Comm_rank")?,
                comm_size: function("MPI_Comm_size")?,
                create_keyval: function("MPI_Comm_create_keyval")?,
                set_attr: function("MPI_Comm_set_attr")?,
                comm_idup: function("MPI_Comm_idup")?,
                comm_free: function("MPI_Comm_free")?,
                isend: function("MPI_Isend")?,
                irecv: function("MPI_Irecv")?,
                test: function("MPI_Test")?,
                cancel: function("MPI_Cancel")?,
            })
        }
    }

    /// Has `MPI_Finalize` call `callback` while MPI still works. Does nothing, and returns false,
    /// unless MPI is running and this is its main thread. No other rank is involved.
    pub fn call_at_finalize(&self, callback: AtFinalize) -> bool {
        extern "C" fn never_copy(
            _: Handle,
            _: c_int,
            _: *mut c_void,
            _: *mut c_void,
            _: *mut c_void,
            copy: &mut c_int,
        ) -> c_int {
            *copy = 0;
            0
        }
        let (mut initialized, mut finalized, mut is_main, mut key) = (0, 0, 0, 0);
        (self.initialized)(&mut initialized);
        (self.finalized)(&mut finalized);
        // SAFETY: MPI is running, and past the first call this thread may use it.
        initialized != 0
            && finalized == 0
            && unsafe {
                (self.is_thread_main)(&mut is_main) == 0
                    && is_main != 0
                    && (self.create_keyval)(never_copy, callback, &mut key, null_mut()) == 0
                    && (self.set_attr)(self.this_process, key, null_mut()) == 0
            }
    }
}

/// A private copy of the world, for use inside the callback of [`Mpi::call_at_finalize`] only.
///
/// Every operation polls, and gives `None` once `keep_waiting` says no. MPI may then still write
/// to its handles and buffers, so those are leaked.
pub struct Channel<'a> {
    mpi: &'a Mpi,
    communicator: &'static mut Handle,
    tag: c_int,
}

type Patience<'a> = &'a dyn Fn() -> bool;

impl Mpi {
    /// The rank and the size.
    pub fn place(&self) -> (u32, u32) {
        let (mut rank, mut size) = (0, 1);
        // SAFETY: only the callback calls this, and MPI works there.
        unsafe {
            (self.comm_rank)(self.world, &mut rank);
            (self.comm_size)(self.world, &mut size);
        }
        (rank as u32, size as u32)
    }

    pub fn open_channel(&self, tag: u16, keep_waiting: Patience<'_>) -> Option<Channel<'_>> {
        let (communicator, mut request) = (Box::leak(Box::<Handle>::default()), Handle::default());
        // SAFETY: as in `place`, and the new handle's place is never freed.
        let started = unsafe { (self.comm_idup)(self.world, communicator, &mut request) } == 0;
        (started && self.complete(&mut request, keep_waiting)).then(|| Channel {
            mpi: self,
            communicator,
            tag: tag.into(),
        })
    }

    fn complete(&self, request: &mut Handle, keep_waiting: Patience<'_>) -> bool {
        let mut done = 0;
        // SAFETY: the request is active.
        while unsafe { (self.test)(request, &mut done, &mut [0; 16]) } == 0 && done == 0 && keep_waiting() {}
        done != 0
    }
}

impl Channel<'_> {
    pub fn send(&self, rank: u32, message: Vec<u8>, keep_waiting: Patience<'_>) -> Option<()> {
        let length = c_int::try_from(message.len()).ok()?;
        self.transfer(self.mpi.isend, rank, length.to_le_bytes().into(), keep_waiting).ok()?;
        self.transfer(self.mpi.isend, rank, message, keep_waiting).ok().map(drop)
    }

    pub fn receive(&self, rank: u32, keep_waiting: Patience<'_>) -> Option<Vec<u8>> {
        let receive = |length| {
            let received = self.transfer(self.mpi.irecv, rank, vec![0; length], keep_waiting);
            // SAFETY: the request is active. `MPI_Finalize` may wait for a receive that is left so.
            received
                .map_err(|request| request.map(|mut request| unsafe { (self.mpi.cancel)(&mut request) }))
                .ok()
        };
        let length = c_int::from_le_bytes(receive(size_of::<c_int>())?.try_into().ok()?);
        receive(length.try_into().ok()?)
    }

    /// The error holds the request, if one is left active.
    fn transfer(
        &self,
        start: Transfer,
        rank: u32,
        mut buffer: Vec<u8>,
        keep_waiting: Patience<'_>,
    ) -> Result<Vec<u8>, Option<Handle>> {
        let (length, mut request) = (buffer.len() as c_int, Handle::default());
        // SAFETY: the buffer has that length, and outlives the request or is leaked.
        if unsafe {
            start(
                buffer.as_mut_ptr(),
                length,
                self.mpi.byte,
                rank as c_int,
                self.tag,
                *self.communicator,
                &mut request,
            )
        } != 0
        {
            return Err(None);
        }
        if self.mpi.complete(&mut request, keep_waiting) {
            return Ok(buffer);
        }
        std::mem::forget(buffer);
        Err(Some(request))
    }

    pub fn close(self) {
        // SAFETY: the communicator is ours, and has no active request.
        unsafe { (self.mpi.comm_free)(self.communicator) };
    }
}
