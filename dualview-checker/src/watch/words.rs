//! Reads and changes the tags of a watch's words.

use super::half::Half;
use super::{Remote, Tag, Watch};
use crate::state::{BySide, Side};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

const CHUNK_WORDS: usize = 256;

impl Watch {
    /// Brings the zones' summaries in line with the tags.
    pub fn summarize(&mut self, words: &Range<usize>) {
        self.remote.iter_mut().for_each(|remote| remote.is_dirty = true);
        for side in Side::BOTH {
            let Some(half) = &mut self.halves[side] else { continue };
            for zone in half.zones_over(words) {
                let all = self.tags[half.words_of(zone)].iter().fold(0, |all, tag| all | tag);
                half.zones[zone].has_stale = Tag(all).is_stale(side);
            }
        }
    }

    pub(super) fn note_write(&mut self, side: Side, words: &Range<usize>) {
        self.summarize(words);
        self.remote.iter_mut().filter(|_| side == Side::Host).for_each(Remote::turns_stale);
        if let Some(other) = &mut self.halves[side.other()] {
            for zone in other.zones_over(words) {
                (other.zones[zone].is_relaxed, other.zones[zone].is_compared) = (false, false);
            }
        }
    }

    /// Each of these words is written, whatever it held.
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

    /// The words in which the sides differ now are this side's.
    pub fn tag_differences(&mut self, side: Side, writer: Tag) {
        self.overwrite(side, self.all_words(), writer);
        self.compare(self.all_words(), false);
    }

    /// Both sides' words, where both can be read.
    fn both<'a>(
        halves: &'a mut BySide<Option<Half>>,
        remote: &'a Option<Remote>,
        words: Range<usize>,
    ) -> Option<[&'a [u32]; 2]> {
        let [Some(host), device] = &mut halves.0 else { return None };
        let readable = |half: &'a mut Half| {
            half.make_readable(&words);
            &half.memory.words()[words.clone()]
        };
        let device = device.as_mut().map(readable).or_else(|| Some(&remote.as_ref()?.seen[words.clone()]))?;
        Some([readable(host), device])
    }

    /// Drops the tags of words that are the same on both sides. Returns whether all are, if that can be seen.
    pub fn compare(&mut self, words: Range<usize>, even_assumed: bool) -> Option<bool> {
        let [host, device] = Self::both(&mut self.halves, &self.remote, words.clone())?;
        for ((tag, host), device) in self.tags[words.clone()].iter_mut().zip(host).zip(device) {
            let stays = (host != device) | Tag(*tag).is_lost() | Tag(*tag).is_assumed() & !even_assumed;
            *tag = if stays { *tag } else { 0 };
        }
        let are_equal = host == device;
        self.summarize(&words);
        Some(are_equal)
    }

    /// The first of these words that is stale on this side.
    pub fn first_stale(&mut self, side: Side, words: Range<usize>) -> Option<Tag> {
        if side == Side::Device && self.remote.is_some() {
            self.compare(words.clone(), false);
        }
        for zone in self.half(side).map_or(0..0, |half| half.zones_over(&words)) {
            let half = self.halves[side].as_mut()?;
            if half.zones[zone].has_stale && !std::mem::replace(&mut half.zones[zone].is_compared, true) {
                let words = half.words_of(zone);
                self.compare(words, false);
            }
        }
        self.first(words, |tag| tag.is_stale(side))
    }

    /// Whether fewer bytes than a word, at this offset, are the same on both sides.
    pub fn agrees_within_word(&mut self, offset: usize, bytes: usize) -> bool {
        let (word, within) = (offset / 4, offset % 4..offset % 4 + bytes);
        let both = (bytes < 4 && within.end <= 4)
            .then(|| Self::both(&mut self.halves, &self.remote, word..word + 1))
            .flatten();
        both.is_some_and(|[host, device]| {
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

    /// The words must be held.
    pub fn digest(&self, side: Side, words: Range<usize>) -> Option<u64> {
        static HASHER: LazyLock<hashbrown::DefaultHashBuilder> = LazyLock::new(Default::default);
        self.half(side).map(|half| HASHER.hash_one(&half.memory.words()[words]))
    }

    /// One side was copied to the other. `lose` gives the new tag of a word that was newer on `to`.
    /// A strided copy reports its whole span, so only the words that are now the same count.
    pub fn cross(&mut self, to: Side, words: Range<usize>, mut lose: impl FnMut(Tag) -> Tag) {
        if to == Side::Device {
            self.accept_remote();
        }
        let is_plain = self.first(words.clone(), |tag| tag.is_stale(to.other())).is_none();
        let unequal =
            Self::both(&mut self.halves, &self.remote, words.clone()).filter(|[host, device]| host != device);
        let (tags, mut last) = (&mut self.tags[words.clone()], (Tag(0), Tag(0)));
        if is_plain && unequal.is_none() {
            tags.fill(0);
        } else {
            for (index, tag) in tags.iter_mut().enumerate() {
                if Tag(*tag).is_lost() || unequal.is_some_and(|[host, device]| host[index] != device[index]) {
                    continue;
                }
                if Tag(*tag) != last.0 {
                    last = (Tag(*tag), if Tag(*tag).is_newer_on(to) { lose(Tag(*tag)) } else { Tag(0) });
                }
                *tag = last.1.0;
            }
        }
        self.is_uncertain &= words != self.all_words();
        self.accept(to, &words);
        self.summarize(&words);
    }
}
