//! Reads and changes the tags of a shadow's words.

use super::side::SideShadow;
use super::{GpuShadow, Shadow, Tag};
use crate::tracker::{BySide, Side};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

const CHUNK_WORDS: usize = 256;

impl Shadow {
    /// Brings `has_stale` of the groups over these words in line with the tags.
    pub fn update_groups(&mut self, words: &Range<usize>) {
        if let Some(gpu) = &mut self.gpu {
            gpu.have_tags_changed = true;
        }
        for side in Side::BOTH {
            let Some(own) = &mut self.sides[side] else { continue };
            for group in own.groups_over(words) {
                let all = self.tags[own.words_of(group)].iter().fold(0, |all, tag| all | tag);
                own.groups[group].has_stale = Tag(all).is_stale(side);
            }
        }
    }

    pub(super) fn note_write(&mut self, side: Side, words: &Range<usize>) {
        self.update_groups(words);
        if side == Side::Host
            && let Some(gpu) = &mut self.gpu
        {
            gpu.note_stale();
        }
        if let Some(other) = &mut self.sides[side.other()] {
            for group in other.groups_over(words) {
                (other.groups[group].allows_stale_reads, other.groups[group].is_compared) = (false, false);
            }
        }
    }

    /// Tags each of these words as written, whatever it held.
    pub fn overwrite(&mut self, side: Side, words: Range<usize>, writer: Tag) {
        self.tags[words.clone()].fill(writer.0);
        self.note_write(side, &words);
    }

    /// Changes the write of each of these words that is newer on this side.
    pub fn retag(&mut self, side: Side, words: Range<usize>, mut change: impl FnMut(Tag) -> Tag) {
        for run in self.tags[words].chunk_by_mut(|a, b| a == b).filter(|run| Tag(run[0]).is_newer_on(side)) {
            run.fill(change(Tag(run[0])).0);
        }
    }

    /// Tags the words in which the sides differ as written on this side.
    pub fn tag_differences(&mut self, side: Side, writer: Tag) {
        self.overwrite(side, self.all_words(), writer);
        self.compare(self.all_words(), false);
    }

    /// Makes these words readable and returns them for both sides, if both can be read.
    fn read_both<'a>(
        sides: &'a mut BySide<Option<SideShadow>>,
        gpu: &'a Option<GpuShadow>,
        words: Range<usize>,
    ) -> Option<[&'a [u32]; 2]> {
        let [Some(host), device] = &mut sides.0 else { return None };
        let readable = |own: &'a mut SideShadow| {
            own.make_readable(&words);
            &own.memory.words()[words.clone()]
        };
        let device = match device {
            Some(device) => readable(device),
            None => &gpu.as_ref()?.last_seen[words.clone()],
        };
        Some([readable(host), device])
    }

    /// Drops the tags of words that are the same on both sides. Returns whether all are, if that can be seen.
    pub fn compare(&mut self, words: Range<usize>, even_assumed: bool) -> Option<bool> {
        let [host, device] = Self::read_both(&mut self.sides, &self.gpu, words.clone())?;
        for ((tag, host), device) in self.tags[words.clone()].iter_mut().zip(host).zip(device) {
            let stays = (host != device) | Tag(*tag).is_lost() | Tag(*tag).is_assumed() & !even_assumed;
            *tag = if stays { *tag } else { 0 };
        }
        let are_equal = host == device;
        self.update_groups(&words);
        Some(are_equal)
    }

    /// The tag of the first of these words that is stale on this side, and differs from the other side.
    pub fn first_stale(&mut self, side: Side, words: Range<usize>) -> Option<Tag> {
        if side == Side::Device && self.gpu.is_some() {
            self.compare(words.clone(), false);
        }
        for group in self.side(side).map_or(0..0, |own| own.groups_over(&words)) {
            let own = self.sides[side].as_mut()?;
            if own.groups[group].has_stale && !own.groups[group].is_compared {
                own.groups[group].is_compared = true;
                let words = own.words_of(group);
                self.compare(words, false);
            }
        }
        self.first(words, |tag| tag.is_stale(side))
    }

    /// Whether fewer bytes than a word, at this offset, are the same on both sides.
    pub fn agrees_within_word(&mut self, offset: usize, bytes: usize) -> bool {
        let (word, within) = (offset / 4, offset % 4..offset % 4 + bytes);
        if bytes >= 4 || within.end > 4 {
            return false;
        }
        Self::read_both(&mut self.sides, &self.gpu, word..word + 1).is_some_and(|[host, device]| {
            host[0].to_ne_bytes()[within.clone()] == device[0].to_ne_bytes()[within]
        })
    }

    pub fn first(&self, words: Range<usize>, wanted: impl Fn(Tag) -> bool) -> Option<Tag> {
        // A test of a whole chunk becomes vector code.
        let has_one = |chunk: &&[u16]| chunk.iter().fold(false, |any, &tag| any | wanted(Tag(tag)));
        self.tags[words]
            .chunks(CHUNK_WORDS)
            .find(has_one)?
            .iter()
            .map(|&tag| Tag(tag))
            .find(|&tag| wanted(tag))
    }

    /// The words must be pinned.
    pub fn digest(&self, side: Side, words: Range<usize>) -> Option<u64> {
        static HASHER: LazyLock<hashbrown::DefaultHashBuilder> = LazyLock::new(Default::default);
        self.side(side).map(|own| HASHER.hash_one(&own.memory.words()[words]))
    }

    /// One side was copied to the other. `lose` gives the new tag of a word that was newer on `to`.
    /// A strided copy reports its whole span, so only the words that are now the same count.
    pub fn apply_copy_between_sides(
        &mut self,
        to: Side,
        words: Range<usize>,
        mut lose: impl FnMut(Tag) -> Tag,
    ) {
        if to == Side::Device {
            self.accept_gpu_contents();
        }
        let is_plain = self.first(words.clone(), |tag| tag.is_stale(to.other())).is_none();
        let unequal = Self::read_both(&mut self.sides, &self.gpu, words.clone())
            .filter(|[host, device]| host != device);
        let (tags, mut last) = (&mut self.tags[words.clone()], (Tag::NONE, Tag::NONE));
        if is_plain && unequal.is_none() {
            tags.fill(0);
        } else {
            for (index, tag) in tags.iter_mut().enumerate() {
                if Tag(*tag).is_lost() || unequal.is_some_and(|[host, device]| host[index] != device[index]) {
                    continue;
                }
                if Tag(*tag) != last.0 {
                    last = (Tag(*tag), if Tag(*tag).is_newer_on(to) { lose(Tag(*tag)) } else { Tag::NONE });
                }
                *tag = last.1.0;
            }
        }
        self.is_uncertain &= words != self.all_words();
        self.accept_contents(to, &words);
        self.update_groups(&words);
    }
}
