//! Copies to and from CUDA's memory, on a stream of our own.

use super::kernels;
use crate::tracker::{AnyAddress, Block, BlockKind};
use kokkoscope_common::{functions, runtime::Library};
use kokkoscope_relink::with_loaded;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const NON_BLOCKING: u32 = 1;
/// In this mode a thread's calls do not break a graph capture.
const CAPTURE_MODE_RELAXED: c_int = 2;

functions!(Driver {
    current_context = "cuCtxGetCurrent": extern "C" fn(&mut usize) -> c_int,
    push_context = "cuCtxPushCurrent_v2": unsafe extern "C" fn(usize) -> c_int,
    pop_context = "cuCtxPopCurrent_v2": extern "C" fn(&mut usize) -> c_int,
    swap_capture_mode = "cuThreadExchangeStreamCaptureMode": extern "C" fn(&mut c_int) -> c_int,
    create_stream = "cuStreamCreate": extern "C" fn(&mut usize, u32) -> c_int,
    wait = "cuStreamSynchronize": unsafe extern "C" fn(usize) -> c_int,
    download = "cuMemcpyDtoHAsync_v2": unsafe extern "C" fn(*mut c_void, usize, usize, usize) -> c_int,
    upload = "cuMemcpyHtoDAsync_v2": unsafe extern "C" fn(usize, *const c_void, usize, usize) -> c_int,
    allocate = "cuMemAlloc_v2": extern "C" fn(&mut usize, usize) -> c_int,
    free = "cuMemFree_v2": unsafe extern "C" fn(usize) -> c_int,
});

static CALLS_UNDER_WAY: AtomicU32 = AtomicU32::new(0);

pub(super) struct Gpu {
    driver: Driver,
    /// The context of the first DualView, which reaches the memory of the others too.
    pub context: usize,
    stream: usize,
}

impl Gpu {
    pub fn get() -> Option<&'static Self> {
        static GPU: OnceLock<Option<Gpu>> = OnceLock::new();
        let open = || {
            let driver = Driver::resolve(Library::loaded("libcuda.so.1".as_ref())?).ok()?;
            let (mut context, mut stream) = (0, 0);
            let is_ready = (driver.current_context)(&mut context) == 0
                && (driver.create_stream)(&mut stream, NON_BLOCKING) == 0;
            is_ready.then_some(Self { driver, context, stream })
        };
        GPU.get_or_init(open).as_ref()
    }

    /// Makes one call from any thread, and waits for its work. Returns whether it has succeeded.
    fn run(&self, call: impl FnOnce(&Driver, usize) -> c_int) -> bool {
        let (driver, mut mode) = (&self.driver, CAPTURE_MODE_RELAXED);
        // SAFETY: the context and the stream are the driver's own.
        let run = || unsafe {
            if (driver.push_context)(self.context) != 0 {
                return false;
            }
            (driver.swap_capture_mode)(&mut mode);
            let has_worked = call(driver, self.stream) == 0 && (driver.wait)(self.stream) == 0;
            (driver.swap_capture_mode)(&mut mode);
            (driver.pop_context)(&mut 0);
            has_worked
        };
        CALLS_UNDER_WAY.fetch_add(1, Relaxed);
        let outcome = run();
        CALLS_UNDER_WAY.fetch_sub(1, Relaxed);
        outcome
    }
}

/// A fault can come from the driver's own copy of a host side, and the driver then holds its locks.
/// A call of ours would wait for those for ever.
fn is_inside_driver() -> bool {
    let mut is_inside = false;
    with_loaded(|all| {
        let Some(driver) = all.iter().find(|it| it.is_named(&["libcuda.so"])) else { return };
        kokkoscope_callsite::walk(|address| {
            is_inside = driver.contains(address as *const c_void);
            !is_inside
        });
    });
    is_inside
}

/// Whether a call of ours may be waiting for the driver's locks, which this thread holds.
pub fn is_waiting_for_this_thread() -> bool {
    CALLS_UNDER_WAY.load(Relaxed) > 0 && is_inside_driver()
}

/// Live memory of a GPU.
#[derive(Clone)]
pub struct DeviceMemory(pub(super) Range<usize>);

impl DeviceMemory {
    /// The data of a view. The guard drops the result at the allocation's free event.
    pub fn of(block: &Block, header_bytes: usize) -> Option<Self> {
        let start = block.header().bytes_past(AnyAddress::new(0))?.checked_add(header_bytes)?;
        (block.kind == BlockKind::Cuda).then_some(Self(start..start.checked_add(block.bytes as usize)?))
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// `T` is plain data, and `first` counts such elements. Returns whether the read has succeeded.
    #[must_use]
    pub fn read<T: Copy>(&self, first: usize, into: &mut [T]) -> bool {
        let (start, bytes) = (self.0.start + first * size_of::<T>(), size_of_val(into));
        let Some(gpu) = Gpu::get().filter(|_| start + bytes <= self.0.end && !is_inside_driver()) else {
            return false;
        };
        // SAFETY: both ends are live and this long.
        gpu.run(|driver, stream| unsafe { (driver.download)(into.as_mut_ptr().cast(), start, bytes, stream) })
    }
}

/// Memory of our own on the GPU, the only kind that we write.
pub struct Scratch(pub DeviceMemory);

impl Scratch {
    pub fn new(bytes: usize) -> Option<Self> {
        let mut start = 0;
        let has_worked = Gpu::get()?.run(|driver, _| (driver.allocate)(&mut start, bytes));
        has_worked.then(|| Self(DeviceMemory(start..start + bytes)))
    }

    /// Returns whether the write has succeeded.
    #[must_use]
    pub fn write<T: Copy>(&self, data: &[T]) -> bool {
        let (start, bytes) = (self.0.0.start, size_of_val(data));
        let Some(gpu) = Gpu::get().filter(|_| bytes <= self.0.bytes()) else { return false };
        // SAFETY: both ends are live and this long.
        gpu.run(|driver, stream| unsafe { (driver.upload)(start, data.as_ptr().cast(), bytes, stream) })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Where freeing is not safe, the memory is left to the end of the process.
        if let Some(gpu) = Gpu::get()
            && !is_inside_driver()
            && !kernels::watches_another_thread()
        {
            // SAFETY: the memory came from `allocate`.
            gpu.run(|driver, _| unsafe { (driver.free)(self.0.0.start) });
        }
    }
}
