//! Keeps the tags of a shadow's words in step with a side on a CUDA GPU.

use super::{Shadow, Tag};
use crate::guard::cuda::{Scratch, compute_sanitizer};
use crate::tracker::Side;

/// How much is fetched at a time.
const CHUNK_WORDS: usize = 1 << 18;
/// Where writes may be missed, a word that has changed is taken to have had this many written around it.
const BLOCK_WORDS: usize = 1024;

impl Shadow {
    /// Unlike `collect_writes`, this also finds what was written on the GPU without a kernel or a mark.
    pub fn collect_all_writes(&mut self) {
        let will_fetch = self.gpu.as_ref().is_some_and(|gpu| gpu.writer.is_some());
        self.collect_writes();
        if !will_fetch {
            self.collect_gpu_writes();
        }
    }

    /// Tags the words that have changed on the device.
    pub fn collect_gpu_writes(&mut self) {
        let Some(gpu) = &mut self.gpu else { return };
        let (writer, may_miss_writes, mut has_changed) = (gpu.writer.take(), gpu.may_miss_writes(), false);
        gpu.knows_writer = false;
        let mut now = vec![0; CHUNK_WORDS.min(self.tags.len())];
        for first in (0..self.tags.len()).step_by(CHUNK_WORDS) {
            let now = &mut now[..CHUNK_WORDS.min(self.tags.len() - first)];
            if !gpu.memory.read(first, now) {
                return self.fall_back_to_marks();
            }
            let blocks = self.tags[first..]
                .chunks_mut(BLOCK_WORDS)
                .zip(gpu.last_seen[first..].chunks_mut(BLOCK_WORDS));
            for ((tags, old), new) in blocks.zip(now.chunks(BLOCK_WORDS)).filter(|((_, old), new)| old != new)
            {
                for ((tag, old), new) in tags.iter_mut().zip(&*old).zip(new) {
                    // An unknown writer may have come before the host's write or after it.
                    let is_unordered = Tag(*tag).is_stale(Side::Device)
                        && if old == new { may_miss_writes } else { writer.is_none() };
                    *tag = if is_unordered {
                        0
                    } else if old == new {
                        *tag
                    } else {
                        writer.unwrap_or(gpu.unknown_writer).0
                    };
                }
                old.copy_from_slice(new);
                has_changed = true;
            }
        }
        if has_changed {
            (self.lost_mark[Side::Device], self.was_written[Side::Device]) = (None, true);
            self.is_uncertain |= may_miss_writes;
            self.note_write(Side::Device, &self.all_words());
        }
    }

    /// Takes the device's contents as they are, after a change that is accounted for.
    pub fn accept_gpu_contents(&mut self) {
        let Some(gpu) = &mut self.gpu else { return };
        if !gpu.memory.read(0, &mut gpu.last_seen) {
            self.fall_back_to_marks();
        }
    }

    /// From now on only the device's marks are known.
    fn fall_back_to_marks(&mut self) {
        (self.gpu, self.is_uncertain) = (None, true);
        self.overwrite(Side::Host, self.all_words(), Tag::NONE);
    }

    /// The device is being written unseen, perhaps with the values that it had, so none of its words stays stale.
    pub fn forget_stale_on_device(&mut self) {
        if self.first(self.all_words(), |tag| tag.is_stale(Side::Device)).is_some() {
            for tag in self.tags.iter_mut().filter(|tag| Tag(**tag).is_stale(Side::Device)) {
                *tag = 0;
            }
            self.is_uncertain = true;
            self.update_groups(&self.all_words());
        }
    }

    /// Tells the GPU which bytes are stale. Returns whether there are any, or `None` if there was nothing to tell.
    pub fn upload_stale_bytes(&mut self) -> Option<bool> {
        if !self.gpu.as_ref()?.have_tags_changed || !compute_sanitizer::is_working() {
            return None;
        }
        let has_stale =
            |shadow: &Self| shadow.first(shadow.all_words(), |tag| tag.is_stale(Side::Device)).is_some();
        if has_stale(self) {
            self.compare(self.all_words(), false);
        }
        let has_stale = has_stale(self);
        let (gpu, host) = (self.gpu.as_mut()?, self.sides[Side::Host].as_ref()?);
        gpu.have_tags_changed = false;
        if !has_stale {
            gpu.stale_since = None;
            return Some(false);
        }
        let stale_bits = |((&tag, host), device): ((&u16, &u32), &u32)| match Tag(tag) {
            tag if tag.is_lost() || tag.is_stale(Side::Device) && tag.is_assumed() => 15,
            tag if tag.is_stale(Side::Device) => {
                (0..4).map(|at| u8::from((host ^ device).to_ne_bytes()[at] != 0) << at).sum()
            }
            _ => 0,
        };
        let table: Vec<u8> =
            self.tags.iter().zip(host.memory.words()).zip(gpu.last_seen.iter()).map(stale_bits).collect();
        gpu.note_stale();
        gpu.stale_bytes = gpu.stale_bytes.take().or_else(|| Scratch::new(table.len()));
        if !gpu.stale_bytes.as_ref().is_some_and(|on_gpu| on_gpu.write(&table)) {
            (gpu.stale_bytes, gpu.stale_since) = (None, Some(None));
        }
        Some(true)
    }

    /// A watched kernel has written the view, and has cleared the stale bits of the words that it wrote.
    pub fn collect_kernels_writes(&mut self, writer: Tag) {
        let Some(gpu) = &mut self.gpu else { return };
        (gpu.writer, gpu.knows_writer) = (Some(writer), true);
        let Some(on_gpu) = gpu.stale_bytes() else { return };
        let mut table = vec![0_u8; self.tags.len()];
        if !on_gpu.0.read(0, &mut table) {
            self.fall_back_to_marks();
        }
        for (tag, stale_bits) in self.tags.iter_mut().zip(table) {
            if Tag(*tag).is_stale(Side::Device) && stale_bits == 0 {
                *tag = writer.0;
            }
        }
        self.collect_gpu_writes();
        self.note_write(Side::Device, &self.all_words());
    }
}
