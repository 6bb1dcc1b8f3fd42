//! The shadow of a side on a CUDA GPU.
//!
//! No fault tells of its use, so any kernel counts as opening it. When the host's side is used next, the GPU's side is
//! fetched and compared with a copy of ours. If a fetch fails, the view falls back to the device's marks.

use super::Tag;
use crate::guard::cuda::{DeviceMemory, Scratch, compute_sanitizer};
use crate::guard::memory::Zeroed;

pub struct GpuShadow {
    pub memory: DeviceMemory,
    /// The contents at the latest fetch.
    pub(super) last_seen: Zeroed<u32>,
    /// The tag that a changed word will get, if there has been a kernel or a mark since the latest fetch.
    pub writer: Option<Tag>,
    /// The writer has marked this view, or was seen to write it.
    pub knows_writer: bool,
    pub(super) unknown_writer: Tag,
    /// While the side may have stale words, this has the count of unwatched work from before the first of them.
    pub(super) stale_since: Option<Option<u64>>,
    /// Tags have changed since `upload_stale_bytes`.
    pub(super) have_tags_changed: bool,
    /// The table that tells watched kernels which bytes are stale.
    pub(super) stale_bytes: Option<Scratch>,
}

impl GpuShadow {
    pub fn new(memory: DeviceMemory, unknown_writer: Tag) -> Option<Self> {
        let mut last_seen = Zeroed::new(memory.bytes() / 4)?;
        if !memory.read(0, &mut last_seen) {
            return None;
        }
        compute_sanitizer::set_view(&memory, true);
        Some(Self {
            memory,
            last_seen,
            writer: None,
            knows_writer: false,
            unknown_writer,
            stale_since: None,
            have_tags_changed: true,
            stale_bytes: None,
        })
    }

    /// Whether a stale word may have been overwritten unseen, with the value that it had.
    pub fn may_miss_writes(&self) -> bool {
        let now = compute_sanitizer::unwatched_work();
        now.is_none() || self.stale_since.is_some_and(|then| then != now)
    }

    pub(super) fn note_stale(&mut self) {
        self.stale_since.get_or_insert_with(compute_sanitizer::unwatched_work);
    }

    pub fn stale_bytes(&self) -> Option<&Scratch> {
        self.stale_bytes.as_ref().filter(|_| self.stale_since.is_some())
    }

    pub fn had_value(&self, word: usize, value: u32) -> bool {
        self.last_seen.get(word) == Some(&value)
    }
}

impl Drop for GpuShadow {
    fn drop(&mut self) {
        compute_sanitizer::set_view(&self.memory, false);
    }
}
