//! Labels as small numbers, interned by content: Kokkos reuses a label's address for other text.

use crate::Label;
use crate::label_text::LabelText;
use crate::runtime::allocator;
use hashbrown::{DefaultHashBuilder, HashTable};
use std::hash::BuildHasher;

/// A label's position in its [`LabelTable`], from 0.
pub type LabelId = u32;

/// Distinct labels, with a `V` for each.
#[derive(Clone)]
pub struct LabelTable<V> {
    entries: Vec<Entry<V>>,
    text_bytes: usize,
    index: HashTable<LabelId>,
    hasher: DefaultHashBuilder,
    latest: LabelId,
}

#[derive(Clone)]
struct Entry<V> {
    label: LabelText,
    /// The label that last had to be looked up after this one. It is the first guess for the next label.
    successor: LabelId,
    /// Earlier successors, by their length, since many different labels follow that of a fence.
    successors: [LabelId; SUCCESSORS],
    value: V,
}

const SUCCESSORS: usize = 8;

impl<V> LabelTable<V> {
    /// Programs repeat their sequence of events, so one comparison mostly spares the hashing.
    #[inline(always)]
    pub fn find(&mut self, label: Label<'_>) -> Option<LabelId> {
        let latest = self.entries.get(self.latest as usize)?;
        let guesses = [latest.successor, latest.successors[label.bytes().len() % SUCCESSORS]];
        self.latest =
            guesses.into_iter().find(|&id| self.label(id) == label).or_else(|| self.look_up(label))?;
        Some(self.latest)
    }

    #[cold]
    fn look_up(&mut self, label: Label<'_>) -> Option<LabelId> {
        let id = *self.index.find(self.hasher.hash_one(label), |&id| self.label(id) == label)?;
        let Entry { successor, successors, .. } = &mut self.entries[self.latest as usize];
        (*successor, successors[label.bytes().len() % SUCCESSORS]) = (id, id);
        Some(id)
    }

    /// Adds a label that [`find`](Self::find) did not find.
    #[cold]
    pub fn insert(&mut self, label: Label<'_>, value: V) -> LabelId {
        let id = self.entries.len() as LabelId;
        self.text_bytes += label.bytes().len();
        self.entries.push(Entry {
            label: LabelText::new(label),
            successor: id,
            successors: [id; SUCCESSORS],
            value,
        });
        let mut index = std::mem::take(&mut self.index);
        index.insert_unique(self.hasher.hash_one(label), id, |&id| self.hasher.hash_one(self.label(id)));
        (self.index, self.latest) = (index, id);
        id
    }

    /// Whether it has this many labels or this much text, or has enough while memory is short.
    pub fn has_reached(&self, labels: usize, bytes: usize) -> bool {
        self.entries.len() >= allocator::table_limit(labels) || self.text_bytes >= bytes
    }

    /// The length of all labels together.
    pub fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    /// Whether a table that is only a cache should start afresh.
    pub(crate) fn is_full_cache(&self) -> bool {
        self.has_reached(1 << 14, 2 << 20)
    }

    /// The label with this id.
    #[inline(always)]
    pub fn label(&self, id: LabelId) -> Label<'_> {
        self.text(id).label()
    }

    /// The label with this id, in a form that can be kept.
    #[doc(hidden)]
    #[inline(always)]
    pub fn text(&self, id: LabelId) -> &LabelText {
        &self.entries[id as usize].label
    }

    /// The value of the label with this id.
    #[inline(always)]
    pub fn value(&self, id: LabelId) -> &V {
        &self.entries[id as usize].value
    }

    /// The value of the label with this id, to change.
    #[inline(always)]
    pub fn value_mut(&mut self, id: LabelId) -> &mut V {
        &mut self.entries[id as usize].value
    }

    /// All labels and their values, by id.
    pub fn iter(&self) -> impl Iterator<Item = (Label<'_>, &V)> {
        (0..).zip(&self.entries).map(|(id, entry)| (self.label(id), &entry.value))
    }
}

impl<V> Default for LabelTable<V> {
    fn default() -> Self {
        let (entries, text_bytes, index, hasher) = Default::default();
        Self { entries, text_bytes, index, hasher, latest: 0 }
    }
}

/// Remembers what was worked out for each distinct label, in bounded memory.
///
/// The map is a cache, which starts afresh if a program makes up very many labels.
pub struct LabelMap<V>(LabelTable<V>);

impl<V> LabelMap<V> {
    /// The value for this label, from `make` if it is new.
    #[inline]
    pub fn get(&mut self, label: Label<'_>, make: impl FnOnce(Label<'_>) -> V) -> &V {
        let id = self.0.find(label).unwrap_or_else(|| {
            if self.0.is_full_cache() {
                *self = Self::default();
            }
            self.0.insert(label, make(label))
        });
        self.0.value(id)
    }
}

impl<V> Default for LabelMap<V> {
    fn default() -> Self {
        Self(LabelTable::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_worked_out_once_and_endless_labels_stay_bounded() {
        let mut map = LabelMap::default();
        assert_eq!(*map.get(Label::new(b"a"), |_| 1), 1);
        assert_eq!(*map.get(Label::new(b"a"), |_| 2), 1);
        for number in 0..200_000 {
            assert_eq!(*map.get(Label::new(number.to_string().as_bytes()), |_| number), number);
        }
        assert!(map.0.entries.len() < 50_000);
    }
}
