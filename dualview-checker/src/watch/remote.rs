//! A side that lies on a real GPU. No fault tells of its use, so any kernel may have written it, and
//! it is compared with a copy of ours whenever the host's side is used next.

use super::{Tag, Watch};
use crate::cuda::{DeviceMemory, Scratch, sanitizer};
use crate::guard::Zeroed;
use crate::state::Side;

/// How much is fetched at a time.
const CHUNK_WORDS: usize = 1 << 18;
/// Without a sight of the kernel, a word that has changed is taken to have had this many written around it.
const BLOCK_WORDS: usize = 1024;

pub struct Remote {
    pub memory: DeviceMemory,
    /// The contents at the latest look.
    pub(super) seen: Zeroed<u32>,
    /// What a changed word becomes, if there has been a kernel or a mark since then.
    pub writer: Option<Tag>,
    /// That writer has marked this view, or was seen to write it.
    pub knows_writer: bool,
    unknown_writer: Tag,
    /// While it may have stale words: how much unseen work there had been before the first.
    stale_since: Option<Option<u64>>,
    /// Tags have changed since `refresh_stale`.
    pub(super) is_dirty: bool,
    /// The stale bytes, for the kernels that are watched.
    marks: Option<Scratch>,
}

impl Remote {
    pub fn new(memory: DeviceMemory, unknown_writer: Tag) -> Option<Self> {
        let mut seen = Zeroed::new(memory.bytes() / 4)?;
        memory.read(0, &mut seen)?;
        sanitizer::set_view(&memory, true);
        Some(Self {
            memory,
            seen,
            writer: None,
            knows_writer: false,
            unknown_writer,
            stale_since: None,
            is_dirty: true,
            marks: None,
        })
    }

    /// A stale word may have been overwritten unseen, with the value that it had.
    pub fn is_blind(&self) -> bool {
        let now = sanitizer::unseen_work();
        now.is_none() || self.stale_since.is_some_and(|then| then != now)
    }

    pub(super) fn turns_stale(&mut self) {
        self.stale_since.get_or_insert_with(sanitizer::unseen_work);
    }

    pub fn stale_marks(&self) -> Option<&Scratch> {
        self.marks.as_ref().filter(|_| self.stale_since.is_some())
    }

    pub fn had_value(&self, word: usize, value: u32) -> bool {
        self.seen.get(word) == Some(&value)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        sanitizer::set_view(&self.memory, false);
    }
}

impl Watch {
    /// Also finds what has been written there without a kernel or a mark.
    pub fn settle_and_look(&mut self) {
        let is_due = self.remote.as_ref().is_some_and(|remote| remote.writer.is_some());
        self.settle();
        if !is_due {
            self.look();
        }
    }

    /// Tags the words that have changed on the device.
    pub fn look(&mut self) {
        let Some(remote) = &mut self.remote else { return };
        let (writer, is_blind, mut has_changed) = (remote.writer.take(), remote.is_blind(), false);
        remote.knows_writer = false;
        let mut now = vec![0; CHUNK_WORDS.min(self.tags.len())];
        for first in (0..self.tags.len()).step_by(CHUNK_WORDS) {
            let now = &mut now[..CHUNK_WORDS.min(self.tags.len() - first)];
            if remote.memory.read(first, now).is_none() {
                return self.lose_sight();
            }
            let blocks =
                self.tags[first..].chunks_mut(BLOCK_WORDS).zip(remote.seen[first..].chunks_mut(BLOCK_WORDS));
            for ((tags, old), new) in blocks.zip(now.chunks(BLOCK_WORDS)).filter(|((_, old), new)| old != new)
            {
                for ((tag, old), new) in tags.iter_mut().zip(&*old).zip(new) {
                    // An unknown writer may have come before the host's write or after it.
                    let is_unordered = Tag(*tag).is_stale(Side::Device)
                        && if old == new { is_blind } else { writer.is_none() };
                    *tag = if is_unordered {
                        0
                    } else if old == new {
                        *tag
                    } else {
                        writer.unwrap_or(remote.unknown_writer).0
                    };
                }
                old.copy_from_slice(new);
                has_changed = true;
            }
        }
        if has_changed {
            (self.dropped[Side::Device], self.was_written[Side::Device]) = (None, true);
            self.is_uncertain |= is_blind;
            self.note_write(Side::Device, &self.all_words());
        }
    }

    /// Takes the device's contents as they are, after a change that is accounted for.
    pub fn accept_remote(&mut self) {
        if self.remote.as_mut().is_some_and(|remote| remote.memory.read(0, &mut remote.seen).is_none()) {
            self.lose_sight();
        }
    }

    /// From now on only the device's marks are known.
    fn lose_sight(&mut self) {
        (self.remote, self.is_uncertain) = (None, true);
        self.overwrite(Side::Host, self.all_words(), Tag(0));
    }

    /// For a device that is being written, as far as that may leave values as they were.
    pub fn forget_stale_on_device(&mut self) {
        if self.first(self.all_words(), |tag| tag.is_stale(Side::Device)).is_some() {
            self.tags.iter_mut().filter(|tag| Tag(**tag).is_stale(Side::Device)).for_each(|tag| *tag = 0);
            self.is_uncertain = true;
            self.summarize(&self.all_words());
        }
    }

    /// Tells the GPU which bytes are stale. Returns whether there are any, if that may have changed.
    pub fn refresh_stale(&mut self) -> Option<bool> {
        self.remote.as_ref().filter(|remote| remote.is_dirty && sanitizer::is_working())?;
        let has_stale =
            |watch: &Self| watch.first(watch.all_words(), |tag| tag.is_stale(Side::Device)).is_some();
        if has_stale(self) {
            self.compare(self.all_words(), false);
        }
        let has_stale = has_stale(self);
        let (remote, host) = (self.remote.as_mut()?, self.halves[Side::Host].as_ref()?);
        remote.is_dirty = false;
        if !has_stale {
            remote.stale_since = None;
            return Some(false);
        }
        let stale_bytes = |((&tag, host), device): ((&u16, &u32), &u32)| match Tag(tag) {
            tag if tag.is_lost() || tag.is_stale(Side::Device) && tag.is_assumed() => 15,
            tag if tag.is_stale(Side::Device) => {
                (0..4).map(|at| u8::from((host ^ device).to_ne_bytes()[at] != 0) << at).sum()
            }
            _ => 0,
        };
        let marks: Vec<u8> =
            self.tags.iter().zip(host.memory.words()).zip(remote.seen.iter()).map(stale_bytes).collect();
        remote.turns_stale();
        remote.marks =
            remote.marks.take().or_else(|| Scratch::new(marks.len())).filter(|it| it.write(&marks).is_some());
        if remote.marks.is_none() {
            remote.stale_since = Some(None);
        }
        Some(true)
    }

    /// A watched kernel has written the view, and has cleared the marks of the stale words among those.
    pub fn take_kernels_writes(&mut self, writer: Tag) -> Option<()> {
        let remote = self.remote.as_mut()?;
        (remote.writer, remote.knows_writer) = (Some(writer), true);
        let mut marks = vec![0_u8; remote.stale_marks().map(|_| self.tags.len())?];
        let is_read = remote.stale_marks()?.0.read(0, &mut marks).is_some();
        if !is_read {
            self.lose_sight();
        }
        for (tag, _) in self
            .tags
            .iter_mut()
            .zip(marks)
            .filter(|(tag, mark)| Tag(**tag).is_stale(Side::Device) && *mark == 0)
        {
            *tag = writer.0;
        }
        self.look();
        self.note_write(Side::Device, &self.all_words());
        Some(())
    }
}
