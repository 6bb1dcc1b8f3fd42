//! The begin or end of a kernel, fence or region, as a tool's fast path gets it.

#![allow(missing_docs)]

use crate::label_text::UnmeasuredLabel;
use crate::{DeviceId, FrameType};

#[derive(Clone, Copy)]
pub enum FastEvent<'a> {
    Begin(FrameType, UnmeasuredLabel<'a>, DeviceId),
    /// A kernel or fence ends with the id that Kokkos has kept. A region has no id.
    End(FrameType, Option<u64>),
}
