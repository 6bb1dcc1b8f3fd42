//! The selectors that have kept kernels from a profile.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SelectorKind {
    /// The filter passes all calls of a kernel, or none.
    Filter,
    Sampler,
    /// A tool that is not ours has loaded the recorder, as the C++ filter and sampler do.
    #[serde(other)]
    Other,
}

impl SelectorKind {
    pub const ALL: [Self; 3] = [Self::Filter, Self::Sampler, Self::Other];

    pub fn named(name: &[u8]) -> Self {
        match name {
            b"filter" => Self::Filter,
            b"sampler" => Self::Sampler,
            _ => Self::Other,
        }
    }

    fn in_words(self) -> &'static str {
        ["the kernel filter", "the sampler", "the tool that loaded this one"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldBack(pub BTreeSet<SelectorKind>);

impl HeldBack {
    const TITLE: &str = "Kernels were held back by ";

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether a kernel that the profile has may have had more calls.
    pub fn thins_calls(&self) -> bool {
        self.0.iter().any(|&selector| selector != SelectorKind::Filter)
    }

    /// The sentence that every report of such a profile has.
    pub fn sentence(&self) -> Option<String> {
        let selectors: Vec<_> = self.0.iter().map(|selector| selector.in_words()).collect();
        (!selectors.is_empty()).then(|| {
            format!(
                "{}{}: kernel counts and times are of those that passed.",
                Self::TITLE,
                selectors.join(" and ")
            )
        })
    }

    /// The selectors that a line with that sentence names.
    pub fn in_line(line: &str) -> Self {
        let selectors = line.strip_prefix(Self::TITLE).unwrap_or_default();
        Self(
            SelectorKind::ALL
                .into_iter()
                .filter(|selector| selectors.contains(selector.in_words()))
                .collect(),
        )
    }
}
