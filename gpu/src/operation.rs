//! One piece of work that a GPU did.

use kokkoscope_common::Label;

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationKind {
    Kernel,
    Copy,
    Fill,
}

/// `N` is the name: a kernel's symbol, or words such as `memcpy host to device`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operation<N> {
    pub name: N,
    pub kind: OperationKind,
    /// Whether it ran as part of a CUDA graph.
    pub in_graph: bool,
    pub device: u32,
    pub stream: u32,
    /// That of the driver call that launched it, or its graph.
    pub correlation: u32,
    pub start_unix_ns: u64,
    pub end_unix_ns: u64,
    /// Of a copy or fill.
    pub bytes: u64,
}

impl<N> Operation<N> {
    pub fn duration_ns(&self) -> u64 {
        self.end_unix_ns.saturating_sub(self.start_unix_ns)
    }

    pub(crate) fn named<M>(&self, name: M) -> Operation<M> {
        let &Self { kind, in_graph, device, stream, correlation, start_unix_ns, end_unix_ns, bytes, .. } =
            self;
        Operation { name, kind, in_graph, device, stream, correlation, start_unix_ns, end_unix_ns, bytes }
    }
}

impl Operation<Label<'_>> {
    /// What to call it where no Kokkos label applies. This demangles, so do it once per name.
    pub fn own_name(&self) -> String {
        format!("{}{}", if self.in_graph { "[graph] " } else { "" }, self.name.name())
    }
}
