//! Labels: any bytes, alive for one call.

use crate::{demangle, text};
use hashbrown::HashMap;
use std::fmt;

/// The label of an event, as Kokkos sent it. It prints as one line of [`Label::name`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label<'a>(&'a [u8]);

impl<'a> Label<'a> {
    /// Stands for the empty label in every report.
    pub const UNNAMED: &'static str = "[unnamed]";

    /// A label of these bytes.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes as sent. Compare and hash these on the hot path.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// The readable name: demangled, never empty, with `\xNN` for bytes that are not UTF-8.
    ///
    /// This is slow. Call it in the report, or once per label through a [`LabelMap`].
    pub fn name(self) -> String {
        if self.0.is_empty() {
            return Self::UNNAMED.to_owned();
        }
        demangle(&text::decode(self.0)).into_owned()
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::printable(&self.name()))
    }
}

impl fmt::Debug for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::decode(self.0).fmt(f)
    }
}

/// Remembers what was worked out for each distinct label, in bounded memory.
///
/// It is a cache: a program that makes up labels without end has it start afresh.
pub struct LabelMap<V> {
    positions: HashMap<Box<[u8]>, usize>,
    values: Vec<V>,
    weight: usize,
}

impl<V> LabelMap<V> {
    const MAX_WEIGHT: usize = 4 << 20;
    const ENTRY_WEIGHT: usize = 96;

    /// The value for this label, from `make` if it is new.
    #[inline]
    pub fn get(&mut self, label: Label<'_>, make: impl FnOnce(Label<'_>) -> V) -> &V {
        match self.positions.get(label.0) {
            Some(&position) => &self.values[position],
            None => self.insert(label, make(label)),
        }
    }

    #[cold]
    fn insert(&mut self, label: Label<'_>, value: V) -> &V {
        if self.weight > Self::MAX_WEIGHT {
            *self = Self::default();
        }
        self.weight += Self::ENTRY_WEIGHT + label.0.len();
        self.positions.insert(label.0.into(), self.values.len());
        self.values.push(value);
        &self.values[self.values.len() - 1]
    }
}

impl<V> Default for LabelMap<V> {
    fn default() -> Self {
        Self { positions: HashMap::new(), values: Vec::new(), weight: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_have_a_name() {
        assert_eq!(Label::new(b"").name(), "[unnamed]");
        assert_eq!(Label::new(b"a\xffb").name(), r"a\xffb");
        assert_eq!(Label::new(b"a\n\x1b[2J").to_string(), r"a\x0a\x1b[2J");
    }

    #[test]
    fn a_label_is_worked_out_once_and_endless_labels_stay_bounded() {
        let mut map = LabelMap::default();
        assert_eq!(*map.get(Label::new(b"a"), |_| 1), 1);
        assert_eq!(*map.get(Label::new(b"a"), |_| 2), 1);
        for number in 0..200_000 {
            assert_eq!(*map.get(Label::new(number.to_string().as_bytes()), |_| number), number);
        }
        assert!(map.values.len() < 50_000);
    }
}
