//! The events that a [`Tool`](crate::Tool) receives. They borrow from Kokkos for the call only.

use crate::{Address, DeviceId, FrameType, Label, SpaceHandle, tuning};
use std::cell::RefCell;

/// One call of Kokkos, as a value. Each variant stands for the like-named method of
/// [`Tool`](crate::Tool), which describes it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Event<'a> {
    BeginKernel(Kernel<'a>),
    EndKernel(FrameType, KernelId),
    PushRegion(Label<'a>),
    PopRegion,
    Allocate(Allocation<'a>),
    Deallocate(Allocation<'a>),
    BeginCopy(DeepCopy<'a>),
    EndCopy,
    BeginFence(Fence<'a>),
    EndFence(KernelId),
    CreateSection(Label<'a>),
    StartSection(u32),
    StopSection(u32),
    DestroySection(u32),
    Mark(Label<'a>),
    DualViewModify(DualViewEvent<'a>),
    DualViewSync(DualViewEvent<'a>),
    Metadata(Label<'a>, Label<'a>),
    DeclareVariable(&'a tuning::Variable),
    BeginContext(usize),
    DeclareGoal(usize, tuning::Goal),
    RequestValues(usize, &'a [tuning::Assignment], &'a RefCell<Vec<tuning::Assignment>>),
    EndContext(usize, Option<&'a tuning::Assignment>),
}

impl<'a> Event<'a> {
    /// The type and label of the frame that it begins, if any. A copy has the label of its destination.
    #[inline(always)]
    pub fn begins(&self) -> Option<(FrameType, Label<'a>)> {
        match *self {
            Self::BeginKernel(kernel) => Some((kernel.kind, kernel.label)),
            Self::BeginFence(fence) => Some((FrameType::Fence, fence.label)),
            Self::PushRegion(label) => Some((FrameType::Region, label)),
            Self::BeginCopy(copy) => Some((FrameType::Copy, copy.to.label)),
            _ => None,
        }
    }

    /// The group that a tool must name in [`export_tool!`](crate::export_tool) to get this event.
    #[inline(always)]
    pub fn group(&self) -> &'static str {
        use Event::*;
        match self {
            BeginKernel(_) | EndKernel(..) => "kernels",
            PushRegion(_) | PopRegion => "regions",
            Allocate(_) | Deallocate(_) => "memory",
            BeginCopy(_) | EndCopy => "copies",
            BeginFence(_) | EndFence(_) => "fences",
            CreateSection(_) | StartSection(_) | StopSection(_) | DestroySection(_) => "sections",
            Mark(_) => "markers",
            DualViewModify(_) | DualViewSync(_) => "dual_views",
            Metadata(..) => "metadata",
            DeclareVariable(_) | BeginContext(_) | DeclareGoal(..) | RequestValues(..) | EndContext(..) => {
                "tuning"
            }
        }
    }
}

/// Pairs the end of a kernel or fence with its begin. It holds 61 bits of the tool's choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelId(pub(crate) u64);

impl KernelId {
    /// The bits above these carry the boundary's own flags from begin to end.
    pub(crate) const BITS: u32 = 61;

    /// The number that the tool chose.
    #[inline]
    pub fn get(self) -> u64 {
        self.0
    }
}

impl From<u64> for KernelId {
    #[inline]
    fn from(number: u64) -> Self {
        Self(number & ((1 << Self::BITS) - 1))
    }
}

/// A kernel launch.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    /// For, reduce, scan or single.
    pub kind: FrameType,
    /// The user's label, or the functor's type name.
    pub label: Label<'a>,
    /// Where it runs.
    pub device: DeviceId,
}

/// A fence of the application or of Kokkos. Fences that tools cause are never reported.
#[derive(Clone, Copy, Debug)]
pub struct Fence<'a> {
    /// The fence's name.
    pub label: Label<'a>,
    /// What it waits for: see [`DeviceId::sync_reason`].
    pub device: DeviceId,
}

/// An allocation or a free. Match the two by space and address: label and size can differ.
#[derive(Clone, Copy, Debug)]
pub struct Allocation<'a> {
    /// The memory space.
    pub space: &'a SpaceHandle,
    /// The view's label.
    pub label: Label<'a>,
    /// The address of the allocation's header, which precedes the data. It can be null.
    pub address: Address,
    /// The size without the header.
    pub bytes: u64,
}

/// One side of a [`DeepCopy`].
#[derive(Clone, Copy, Debug)]
pub struct CopySide<'a> {
    /// The memory space.
    pub space: &'a SpaceHandle,
    /// The view's label.
    pub label: Label<'a>,
    /// The address of the data.
    pub address: Address,
}

/// A call of `Kokkos::deep_copy`.
#[derive(Clone, Copy, Debug)]
pub struct DeepCopy<'a> {
    /// The destination.
    pub to: CopySide<'a>,
    /// The source.
    pub from: CopySide<'a>,
    /// The size that Kokkos reports. See [`bytes_moved`](Self::bytes_moved).
    pub bytes: u64,
}

impl DeepCopy<'_> {
    /// How much is copied. Kokkos reports the full size for a copy of a view to itself, and then skips it.
    #[inline]
    pub fn bytes_moved(&self) -> u64 {
        if self.to.address.opaque() == self.from.address.opaque() { 0 } else { self.bytes }
    }
}

/// One side of a DualView was marked as modified, or overwritten by a sync.
#[derive(Clone, Copy, Debug)]
pub struct DualViewEvent<'a> {
    /// That side's label.
    pub label: Label<'a>,
    /// That side's data, less the size of an allocation header. The variant names the side.
    pub address: Address,
}
