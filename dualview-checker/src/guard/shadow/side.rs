//! The shadow of one side in host memory: its page groups, their protection, and their contents when they were opened.

use super::Tag;
use crate::guard::memory::{HostMemory, Pages, Rights, Zeroed};
use std::ops::Range;

#[derive(Clone, Copy, Default)]
pub struct PageGroup {
    /// How many pins keep the group writable.
    pub write_pins: u32,
    /// How many pins keep the group readable.
    pub read_pins: u32,
    /// The tag that a changed word will get. The group is *open* while it has a writer.
    pub writer: Option<Tag>,
    pub has_stale: bool,
    /// The group is readable, although it has stale words.
    pub allows_stale_reads: bool,
    /// The group's stale words are known to differ from the other side's.
    pub is_compared: bool,
}

impl PageGroup {
    /// A group that is open and pinned cannot be closed, so it may change at any time without a fault.
    pub fn may_change_silently(&self) -> bool {
        self.writer.is_some() && self.write_pins > 0
    }

    pub fn rights(&self, is_other_dirty: bool) -> Rights {
        if self.write_pins > 0 || self.writer.is_some() {
            Rights::Write
        } else if self.read_pins == 0 && (is_other_dirty || self.has_stale && !self.allows_stale_reads) {
            Rights::None
        } else {
            Rights::Read
        }
    }
}

pub struct SideShadow {
    pub memory: HostMemory,
    pub pages: Pages,
    /// The first and the last group are the *edges*, which share their pages with other data and are pinned for good.
    pub groups: Vec<PageGroup>,
    /// The contents of each open group, as they were last seen.
    pub last_seen: Zeroed<u32>,
    unknown_writer: Tag,
    /// The words that lie on the protected pages.
    protected: Range<usize>,
}

impl SideShadow {
    pub fn new(memory: HostMemory, unknown_writer: Tag) -> Option<Self> {
        let word = |address: usize| ((address - memory.start) / 4).min(memory.words().len());
        let (pages, last_seen) = (Pages::new(memory.pages())?, Zeroed::new(memory.words().len())?);
        let (groups, protected) = (
            vec![PageGroup::default(); pages.groups() + 2],
            word(memory.pages().start)..word(memory.pages().end),
        );
        let mut own = Self { memory, pages, groups, last_seen, unknown_writer, protected };
        for edge in own.edges() {
            own.groups[edge].write_pins = 1;
            own.open(edge..edge + 1, unknown_writer);
        }
        Some(own)
    }

    /// The edges that hold data.
    pub fn edges(&self) -> impl Iterator<Item = usize> + use<> {
        let last = self.groups.len() - 1;
        let edges = [0, last].map(|edge| (!self.words_of(edge).is_empty()).then_some(edge));
        edges.into_iter().flatten()
    }

    pub fn words_of(&self, group: usize) -> Range<usize> {
        let start = |group: usize| match group {
            0 => 0,
            _ if group == self.groups.len() => self.last_seen.len(),
            _ => (self.protected.start + (group - 1) * self.pages.group_bytes / 4).min(self.protected.end),
        };
        start(group)..start(group + 1)
    }

    /// The group of an address on the protected pages. The address may lie past the data.
    pub fn group_at(&self, address: usize) -> usize {
        1 + (address - self.memory.pages().start) / self.pages.group_bytes
    }

    pub fn groups_over(&self, words: &Range<usize>) -> Range<usize> {
        let group = |word: usize| {
            if word < self.protected.start {
                0
            } else if word >= self.protected.end {
                self.groups.len() - 1
            } else {
                self.group_at(self.memory.start + 4 * word)
            }
        };
        if words.is_empty() { 0..0 } else { group(words.start)..group(words.end - 1) + 1 }
    }

    /// The words that these addresses touch.
    pub fn words_at(&self, bytes: &Range<usize>) -> Range<usize> {
        let offset = |address: usize| address.saturating_sub(self.memory.start).min(4 * self.last_seen.len());
        offset(bytes.start) / 4..offset(bytes.end).div_ceil(4)
    }

    /// The groups to open for a write to this one. A writer that sweeps the view gets as many again as it
    /// has passed, short of any with stale words.
    pub fn run_ahead(&self, group: usize, writer: Tag) -> Range<usize> {
        let passed = self.groups[1..group].iter().rev().take_while(|it| it.writer == Some(writer)).count();
        let ahead = self.groups[group + 1..self.groups.len() - 1].iter().take(passed);
        group..group + 1 + ahead.take_while(|it| !it.has_stale).count()
    }

    /// From now on, a change in these groups is this writer's.
    pub fn open(&mut self, groups: Range<usize>, writer: Tag) {
        // Another thread may write as soon as it can, so the old contents are taken before that.
        self.allow(&groups, Rights::Read);
        for group in groups.clone() {
            if self.groups[group].writer.is_none() {
                self.groups[group].writer = Some(writer);
                self.accept_contents(self.words_of(group));
            }
        }
        self.allow(&groups, Rights::Write);
    }

    fn allow(&mut self, groups: &Range<usize>, rights: Rights) {
        self.pages.set(|it, now| if groups.contains(&(it + 1)) { now.max(rights) } else { now });
    }

    /// No fault tells who writes the edges, so their writer is taken to be whoever writes the rest.
    pub fn set_edge_writer(&mut self, writer: Option<Tag>) {
        for edge in self.edges() {
            self.groups[edge].writer = writer.or(Some(self.unknown_writer));
        }
    }

    /// Takes the present contents as seen. The words must be readable.
    pub fn accept_contents(&mut self, words: Range<usize>) {
        self.last_seen[words.clone()].copy_from_slice(&self.memory.words()[words]);
    }

    /// The words stay readable until the next `protect`.
    pub fn make_readable(&mut self, words: &Range<usize>) {
        self.allow(&self.groups_over(words), Rights::Read);
    }

    /// Whether a group is open that collecting its writes would close.
    pub fn is_dirty(&self) -> bool {
        self.groups.iter().any(|group| group.writer.is_some() && group.write_pins == 0)
    }

    pub fn may_change_silently(&self) -> bool {
        self.groups.iter().any(PageGroup::may_change_silently)
    }

    pub fn protect(&mut self, is_other_dirty: bool) {
        let groups = &self.groups;
        self.pages.set(|it, _| groups[it + 1].rights(is_other_dirty));
    }
}
