//! Notices a program that runs on the fake GPU without the sanitizer, so that its run is not called clean.

use kokkoscope_common::{Backend, DeviceId, Event};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The memory space of the fake GPU, and of `kokkoscope/fake_device.hpp`.
pub const FAKE_GPU_SPACE: &[u8] = b"KokkoscopeFakeDevice";

pub(crate) const NOT_CHECKED: &str = "the program runs on the fake GPU, but the sanitizer does not check it; rebuild it with \
    this version's `kokkoscope cmake` or `fake-kokkos`, without -DKOKKOSCOPE_SANITIZE=OFF or another sanitizer, \
    and run it without KOKKOSCOPE_SANITIZE=0 and without the tool traffic";

/// Learns from the events that a program runs on the fake GPU. Use it where [`hand_over`] has failed.
#[derive(Default)]
pub struct Unchecked {
    has_unknown_backend: AtomicBool,
    /// The space alone proves nothing, since `fake_device.hpp` has the same space under a host backend.
    has_fake_gpu_space: AtomicBool,
}

impl Unchecked {
    /// The tool must export the event groups `kernels`, `fences` and `memory`.
    #[inline(always)]
    pub fn observe(&self, event: Event<'_>) {
        match event {
            Event::BeginKernel(kernel) => self.note_backend(kernel.device),
            Event::BeginFence(fence) => self.note_backend(fence.device),
            Event::Allocate(view) if view.space.is_named(FAKE_GPU_SPACE) => {
                self.has_fake_gpu_space.store(true, Relaxed)
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn note_backend(&self, device: DeviceId) {
        if matches!(device.backend(), Backend::Unknown(_)) {
            self.has_unknown_backend.store(true, Relaxed);
        }
    }

    /// What to tell the user, if the program runs on the fake GPU.
    pub fn why(&self) -> Option<&'static str> {
        (self.has_unknown_backend.load(Relaxed) && self.has_fake_gpu_space.load(Relaxed))
            .then_some(NOT_CHECKED)
    }
}
