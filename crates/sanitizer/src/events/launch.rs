//! A kernel: its name, its launch and its iterations.

use super::asynchronous::Instance;
use kokkoscope_common::Label;
use kokkoscope_findings::short_kernel_name;
use std::ops::Range;

/// A kernel's label, and the mangled types by which Kokkos names it if it has none.
#[derive(PartialEq, Eq, Hash)]
pub struct KernelName {
    pub label: Box<[u8]>,
    pub functor: Box<[u8]>,
    pub tag: Option<Box<[u8]>>,
}

impl KernelName {
    /// Whether this is a kernel by which Kokkos initializes, fills or copies a view.
    pub(crate) fn is_of_kokkos(&self) -> bool {
        self.label.starts_with(b"Kokkos::View")
    }

    pub(crate) fn functor_type(&self) -> String {
        Label::new(&self.functor).name()
    }

    /// Returns the name that a Kokkos tool would get.
    pub fn in_full(&self) -> String {
        match (&self.label[..], &self.tag) {
            ([], None) => self.functor_type(),
            ([], Some(tag)) => format!("{}/{}", self.functor_type(), Label::new(tag).name()),
            (label, _) => Label::new(label).name(),
        }
    }

    pub(crate) fn short(&self) -> String {
        short_kernel_name(&self.in_full())
    }
}

/// Reads up to eight bytes of a kernel's stack.
pub type Peek = fn(Range<usize>) -> u64;

/// A kernel that is running on the fake GPU.
pub struct Launch {
    /// The stack that is the kernel's own.
    pub stack: Range<usize>,
    /// The host's part of the stack, above the kernel's.
    pub host_stack: Range<usize>,
    /// The bytes of the functor as words, any of which may be a pointer.
    pub functor: Vec<usize>,
    pub instance: Instance,
    pub iterations: Iterations,
    pub peek: Peek,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pattern {
    #[default]
    Range,
    /// Each index runs twice, and the second pass is the final one.
    Scan,
    Teams,
}

/// The iterations of a launch. Their *ordinals* count them in the order in which they run.
#[derive(Clone, Debug, Default)]
pub struct Iterations {
    pub pattern: Pattern,
    /// The fastest dimension comes last, unless `first_is_fastest`.
    pub ranges: Vec<Range<i64>>,
    pub first_is_fastest: bool,
    pub threads: usize,
    pub lanes: usize,
    pub is_reduction: bool,
    /// The tile of an MDRange. It is empty unless the program has chosen one.
    pub tile: Vec<u64>,
    /// The version in the form of `KOKKOS_VERSION`.
    pub kokkos_version: u32,
}

fn length(range: &Range<i64>) -> u64 {
    range.end.saturating_sub(range.start).max(0) as u64
}

impl Iterations {
    pub fn lengths(&self) -> Vec<u64> {
        self.ranges.iter().map(length).collect()
    }

    pub(crate) fn indices(&self) -> u64 {
        self.ranges.iter().map(length).fold(1, u64::saturating_mul)
    }

    pub(crate) fn count(&self) -> u64 {
        self.indices().saturating_mul(if self.pattern == Pattern::Scan { 2 } else { 1 })
    }

    /// Returns a name such as `iteration (3, 4)` or `team 2`.
    pub(crate) fn name(&self, ordinal: u64) -> String {
        let (mut rest, mut indices) = (ordinal, vec![String::new(); self.ranges.len()]);
        let mut order = Vec::from_iter(0..indices.len());
        if !self.first_is_fastest {
            order.reverse();
        }
        for at in order {
            let (range, length) = (&self.ranges[at], length(&self.ranges[at]).max(1));
            indices[at] = (range.start + (rest % length) as i64).to_string();
            rest /= length;
        }
        match (self.pattern, &indices[..]) {
            (Pattern::Teams, [index]) => format!("team {index}"),
            (Pattern::Scan, [index]) => format!("iteration {index} (with final = {})", rest > 0),
            (_, [index]) => format!("iteration {index}"),
            _ => format!("iteration ({})", indices.join(", ")),
        }
    }
}

#[test]
fn an_ordinal_gives_the_indices_in_either_order() {
    let of = |pattern, ranges: &[Range<i64>], first_is_fastest| Iterations {
        pattern,
        ranges: ranges.into(),
        first_is_fastest,
        ..Default::default()
    };
    assert_eq!(of(Pattern::Range, &[1..4, -2..3], true).name(7), "iteration (2, 0)");
    assert_eq!(of(Pattern::Range, &[1..4, -2..3], false).name(6), "iteration (2, -1)");
    assert_eq!(
        of(Pattern::Scan, &[Range { start: 5, end: 8 }], false).name(4),
        "iteration 6 (with final = true)"
    );
}
