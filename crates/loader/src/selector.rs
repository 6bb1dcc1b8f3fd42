//! Selectors, and how one loader asks another library for its verdicts.

use kokkoscope_common::{FrameType, Label, Tool};
use std::ffi::{CStr, c_char};

/// The frames that have an id. The rest of the crate names one by its position here.
pub const FRAME_TYPES: [FrameType; 5] =
    [FrameType::For, FrameType::Reduce, FrameType::Scan, FrameType::Single, FrameType::Fence];

/// A tool that decides which kernels reach the libraries to its right.
pub trait Selector: Tool {
    /// The name under which a profile records that this selector has held back kernels.
    const KIND: &CStr;

    /// Whether this launch goes on.
    fn admits(&self, kind: FrameType, label: Label<'_>) -> bool;

    /// Whether to fence around admitted kernels even if no tool behind the selector asks for it.
    fn fences_admitted(&self) -> bool {
        false
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Verdicts {
    /// Takes a position in `FRAME_TYPES` and a label.
    pub rejects: unsafe extern "C" fn(usize, *const c_char) -> bool,
    pub fences_admitted: extern "C" fn() -> bool,
    pub kind: extern "C" fn() -> *const c_char,
}

/// What `kokkoscope_join_v2` returns. A change to it needs a new symbol name.
#[repr(C, u8)]
#[derive(Clone, Copy)]
pub enum Role {
    Chain,
    Selector(Verdicts),
}
