//! The open regions and kernels, for the partial report of a connector that keeps no call tree.

use kokkoscope_common::{KernelId, Label, PerThread, ThreadFrames, ThreadState, settings};

/// What each thread is inside of. It keeps nothing in a run that cannot give a partial report.
pub struct OpenFrames(Option<PerThread<Frames>>);

#[derive(Default)]
struct Frames {
    open: ThreadFrames<Vec<u8>>,
    /// The labels of closed frames, reused so that an event allocates nothing.
    spare_labels: Vec<Vec<u8>>,
    last_id: u64,
}

/// The rest of a kernel id numbers its thread, so ids differ between threads.
const COUNTER_BITS: u32 = 44;

impl ThreadState for Frames {
    fn new(index: usize) -> Self {
        Self { last_id: (index as u64) << COUNTER_BITS, ..Self::default() }
    }

    fn thread_ended(&mut self) {
        self.open.thread_ended();
    }
}

impl Frames {
    #[inline]
    fn copy_of(&mut self, label: Label<'_>) -> Vec<u8> {
        let mut copy = self.spare_labels.pop().unwrap_or_default();
        copy.clear();
        copy.extend_from_slice(label.bytes());
        copy
    }

    /// False if this thread has no such kernel open.
    #[inline]
    fn end_kernel(&mut self, id: KernelId) -> bool {
        self.open.end_kernel(id).map(|label| self.spare_labels.push(label)).is_some()
    }
}

impl OpenFrames {
    pub fn from_settings() -> Self {
        let is_needed = settings::CATCH_SIGNALS.is_on() || settings::SNAPSHOT_SECONDS.raw().is_some();
        Self(is_needed.then(PerThread::default))
    }

    #[inline]
    fn on_this_thread<R>(&self, work: impl FnOnce(&mut Frames) -> R) -> Option<R> {
        self.0.as_ref()?.with(work)
    }

    fn on_every_thread(&self, work: impl FnMut(&mut Frames)) {
        if let Some(threads) = &self.0 {
            threads.visit(work);
        }
    }

    #[inline]
    pub fn begin_kernel(&self, label: Label<'_>) -> KernelId {
        let id = self.on_this_thread(|frames| {
            frames.last_id += 1;
            let label = frames.copy_of(label);
            frames.open.begin_kernel(frames.last_id, label);
            frames.last_id.into()
        });
        id.unwrap_or_default()
    }

    #[inline]
    pub fn end_kernel(&self, id: KernelId) {
        let began_elsewhere = self.on_this_thread(|frames| !frames.end_kernel(id)) == Some(true);
        if began_elsewhere {
            self.on_every_thread(|frames| _ = frames.end_kernel(id));
        }
    }

    #[inline]
    pub fn push_region(&self, label: Label<'_>) {
        self.on_this_thread(|frames| {
            let label = frames.copy_of(label);
            frames.open.regions.push(label);
        });
    }

    #[inline]
    pub fn pop_region(&self) {
        self.on_this_thread(|frames| frames.spare_labels.extend(frames.open.regions.pop()));
    }

    /// Thread by thread: its regions, outermost first, and then its kernels.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.on_every_thread(|frames| {
            names.extend(frames.open.iter().map(|label| Label::new(label).name()));
        });
        names
    }
}
