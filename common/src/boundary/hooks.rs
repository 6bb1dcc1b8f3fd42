//! Turns the C arguments of each hook into a typed event.
//!
//! Every `unsafe fn` here asks the same of its caller: pointers are null or as Kokkos passes them,
//! valid for the call.

use super::Connector;
use super::fencing::TOOLS_OWN_FENCE;
use crate::{
    Address, Allocation, CopySide, DeepCopy, DeviceId, DualViewEvent, Fence, FrameType, Kernel, Label,
    SpaceHandle, Tool, abi, text,
};
use std::ffi::{CStr, c_char, c_int, c_void};

/// Kokkos's stand-in for "no arguments".
const NO_ARGUMENT: &str = "kokkos_tools_impl_unset_option";

impl Label<'_> {
    /// The label behind a hook's argument. Null counts as empty.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_c(label: *const c_char) -> Self {
        // SAFETY: the caller passes null or a C string.
        Self::new(if label.is_null() { b"" } else { unsafe { CStr::from_ptr(label) }.to_bytes() })
    }
}

#[inline(always)]
unsafe fn store<V>(place: *mut V, value: V) {
    // SAFETY: the caller passes null or a place to write.
    if let Some(place) = unsafe { place.as_mut() } {
        *place = value;
    }
}

/// Where one memory argument of a hook points.
pub type RawPlace<'a> = (&'a SpaceHandle, *const c_char, *const c_void);

#[inline(always)]
unsafe fn place<'a>((space, label, address): RawPlace<'a>) -> CopySide<'a> {
    // SAFETY: see the module's contract.
    let label = unsafe { Label::from_c(label) };
    CopySide { space, label, address: Address::new(address.addr(), !space.is_host()) }
}

fn is_caused_by_a_tool(fence: Label<'_>) -> bool {
    let name = text::decode(fence.bytes());
    name.contains("Kokkos Profile Tool Fence") || name.contains("Tool Requested Fence")
}

impl<T: Tool> Connector<T> {
    pub unsafe fn request_settings(&self, settings: *mut abi::ToolSettings) {
        // SAFETY: see the module's contract. The flag is the first field.
        unsafe { store(settings.cast::<bool>(), false) };
    }

    pub unsafe fn parse_args(&self, count: c_int, words: *mut *mut c_char) {
        let count = if words.is_null() { 0 } else { count.max(0) as usize };
        self.with_tool(|tool| {
            // SAFETY: see the module's contract. There are `count` words.
            let word = |index| text::decode(unsafe { Label::from_c(*words.add(index)) }.bytes()).into_owned();
            tool.arguments(&(0..count).map(word).filter(|word| word != NO_ARGUMENT).collect::<Vec<_>>());
        });
    }

    /// `kind` is a closure so that each hook gets code of its own, with the panic guard inlined.
    #[inline(always)]
    pub unsafe fn begin_kernel(
        &self,
        kind: impl Fn() -> FrameType,
        label: *const c_char,
        device: u32,
        id: *mut u64,
    ) {
        let chosen = self.dispatch(|running| {
            let device = DeviceId(device);
            let notes = running.fencer.before_kernel(device, |backend| running.tool.wants_fences(backend));
            // SAFETY: see the module's contract.
            let label = unsafe { Label::from_c(label) };
            running.tool.begin_kernel(Kernel { kind: kind(), label, device }).get() | notes
        });
        // SAFETY: see the module's contract.
        unsafe { store(id, chosen) };
    }

    #[inline(always)]
    pub fn end_kernel(&self, kind: impl Fn() -> FrameType, id: u64) {
        self.dispatch(|running| {
            running.fencer.after_kernel(id);
            running.tool.end_kernel(kind(), id.into());
        });
    }

    #[inline(always)]
    pub unsafe fn begin_fence(&self, label: *const c_char, device: u32, id: *mut u64) {
        let chosen = self.with_tool(|tool| {
            // SAFETY: see the module's contract.
            let label = unsafe { Label::from_c(label) };
            if is_caused_by_a_tool(label) {
                return TOOLS_OWN_FENCE;
            }
            tool.begin_fence(Fence { label, device: DeviceId(device) }).get()
        });
        // SAFETY: see the module's contract.
        unsafe { store(id, chosen) };
    }

    #[inline(always)]
    pub fn end_fence(&self, id: u64) {
        if id != TOOLS_OWN_FENCE {
            self.with_tool(|tool| tool.end_fence(id.into()));
        }
    }

    /// Dispatches an event at the edge of a region or copy.
    #[inline(always)]
    fn at_edge(&self, work: impl FnOnce(&T)) {
        self.dispatch(|running| {
            running.fencer.at_edge();
            work(&running.tool);
        });
    }

    #[inline(always)]
    pub unsafe fn push_region(&self, label: *const c_char) {
        // SAFETY: see the module's contract.
        self.at_edge(|tool| tool.push_region(unsafe { Label::from_c(label) }));
    }

    #[inline(always)]
    pub fn pop_region(&self) {
        self.at_edge(T::pop_region);
    }

    #[inline(always)]
    pub unsafe fn begin_copy(&self, to: RawPlace<'_>, from: RawPlace<'_>, bytes: u64) {
        // SAFETY: see the module's contract.
        self.at_edge(|tool| tool.begin_copy(unsafe { DeepCopy { to: place(to), from: place(from), bytes } }));
    }

    #[inline(always)]
    pub fn end_copy(&self) {
        self.at_edge(T::end_copy);
    }

    #[inline(always)]
    pub unsafe fn memory(&self, event: impl FnOnce(&T, Allocation<'_>), at: RawPlace<'_>, bytes: u64) {
        self.with_tool(|tool| {
            // SAFETY: see the module's contract.
            let CopySide { space, label, address } = unsafe { place(at) };
            event(tool, Allocation { space, label, address, bytes });
        });
    }

    #[inline(always)]
    pub unsafe fn dual_view(
        &self,
        event: impl FnOnce(&T, DualViewEvent<'_>),
        label: *const c_char,
        address: *const c_void,
        on_device: bool,
    ) {
        self.with_tool(|tool| {
            // SAFETY: see the module's contract.
            let label = unsafe { Label::from_c(label) };
            event(tool, DualViewEvent { label, address: Address::new(address.addr(), on_device) });
        });
    }

    pub unsafe fn create_section(&self, label: *const c_char, id: *mut u32) {
        // SAFETY: see the module's contract.
        unsafe { store(id, self.with_tool(|tool| tool.create_section(Label::from_c(label)))) };
    }

    pub unsafe fn mark(&self, label: *const c_char) {
        // SAFETY: see the module's contract.
        self.with_tool(|tool| tool.mark(unsafe { Label::from_c(label) }));
    }

    pub unsafe fn metadata(&self, key: *const c_char, value: *const c_char) {
        // SAFETY: see the module's contract.
        let decode = |string| text::decode(unsafe { Label::from_c(string) }.bytes());
        self.with_tool(|tool| tool.metadata(&decode(key), &decode(value)));
    }
}
