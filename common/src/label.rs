//! Labels: any bytes, alive for one call.

use crate::{demangle, text};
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
    /// Demangling is slow. Call this in the report, or once per label through a [`LabelMap`](crate::LabelMap).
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_have_a_name() {
        assert_eq!(Label::new(b"").name(), "[unnamed]");
        assert_eq!(Label::new(b"a\xffb").name(), r"a\xffb");
        assert_eq!(Label::new(b"a\n\x1b[2J").to_string(), r"a\x0a\x1b[2J");
    }
}
