//! What a bridge needs to know of a profiler.

use kokkoscope_common::{FrameType, Label, Setting};
use std::ffi::CString;
use std::fmt::Display;

pub const GLOBAL_FENCES: Setting = Setting::flag(
    "KOKKOS_TOOLS_GLOBALFENCES",
    "Fence around GPU kernels, so that each range lasts as long as its kernel.",
);

/// Whether a range waits for its GPU kernel.
#[derive(Clone, Copy)]
pub enum Fences {
    Always,
    /// [`GLOBAL_FENCES`] decides, and this is its default.
    ByDefault(bool),
}

/// What a range stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Frame(FrameType),
    /// A profile section, with its id.
    Section(u32),
}

/// A profiler. Its methods are called from any thread.
#[allow(unused_variables, reason = "the parameter names document the calls")]
#[rustfmt::skip]
pub trait Vendor: Sized + Send + Sync + 'static {
    const NAME: &'static str;
    const ABOUT: &'static str;
    /// What the C++ tool calls itself in its first banner, and in its last.
    const TITLES: [&'static str; 2];
    const FENCES: Fences;
    /// Whether a profile section must nest with the frames of its thread, as if it were one.
    const NESTS_SECTIONS: bool = false;

    /// A name is made once for each label, kind and thread.
    type Name: Send + Sync;

    /// The error says what is missing, and how the user can supply it.
    fn attach() -> Result<Self, String>;

    fn name(&self, kind: Kind, label: Label<'_>) -> Self::Name;

    /// Returns what [`end`](Self::end) needs.
    fn begin(&self, kind: Kind, name: &Self::Name) -> u64;

    /// Unless it is a section's, the range is the innermost of this thread.
    fn end(&self, kind: Kind, name: &Self::Name, range: u64);

    /// The application marks a moment, inside this region if any.
    fn mark(&self, label: Label<'_>, region: Option<&Self::Name>) {}

    /// Kokkos has ended.
    fn finish(&self) {}
}

/// A label is printed with escapes, so it holds no zero byte.
pub fn c_string(text: impl Display) -> CString {
    CString::new(text.to_string()).unwrap_or_default()
}

/// `ParallelFor.LABEL`, for the profilers that give each kernel a domain of its own.
pub fn domain_name(kind: Kind, label: Label<'_>) -> CString {
    let pattern = match kind {
        Kind::Frame(FrameType::For) => "ParallelFor",
        Kind::Frame(FrameType::Reduce) => "ParallelReduce",
        Kind::Frame(FrameType::Scan) => "ParallelScan",
        _ => "Kernel",
    };
    c_string(format_args!("{pattern}.{label}"))
}
