//! One piece of work that a GPU did.

use kokkoscope_common::Label;

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationKind {
    Kernel,
    Copy,
    Fill,
}

/// How a kernel was launched.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    pub blocks: u64,
    /// The threads and the shared bytes of one block.
    pub threads: u32,
    pub shared_bytes: u32,
    /// The registers of one thread.
    pub registers: u16,
}

/// `N` is the name: a kernel's symbol, or words such as `memcpy host to device`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operation<N> {
    pub name: N,
    pub kind: OperationKind,
    /// Whether the operation ran as part of a CUDA graph.
    pub in_graph: bool,
    pub device: u32,
    pub stream: u32,
    /// The id of the driver call that launched the operation or its graph.
    pub correlation: u32,
    pub start_unix_ns: u64,
    pub end_unix_ns: u64,
    /// The size of a copy or fill.
    pub bytes: u64,
    /// Whether an end of a copy is host memory that is not pinned.
    pub is_pageable: bool,
    pub shape: Shape,
}

impl<N> Operation<N> {
    pub fn duration_ns(&self) -> u64 {
        self.end_unix_ns.saturating_sub(self.start_unix_ns)
    }

    pub(crate) fn named<M>(&self, name: M) -> Operation<M> {
        let &Self { kind, in_graph, device, stream, correlation, start_unix_ns, end_unix_ns, .. } = self;
        let &Self { bytes, is_pageable, shape, .. } = self;
        Operation {
            name,
            kind,
            in_graph,
            device,
            stream,
            correlation,
            start_unix_ns,
            end_unix_ns,
            bytes,
            is_pageable,
            shape,
        }
    }
}

impl Operation<Label<'_>> {
    /// The name to show where no Kokkos label applies. This demangles, so call it once for each name.
    pub fn own_name(&self) -> String {
        let name = self.name.name();
        format!(
            "{}{}",
            if self.in_graph { "[graph] " } else { "" },
            functor_and_policy(&name).unwrap_or(&name)
        )
    }
}

/// Every Kokkos kernel is `cuda_parallel_launch_*<ParallelFor<FUNCTOR, POLICY, ..>>(..)` or the
/// like. What is inside is all that tells them apart.
fn functor_and_policy(name: &str) -> Option<&str> {
    let inside = name.strip_prefix("void Kokkos::Impl::cuda_parallel_launch_")?.splitn(3, '<').nth(2)?;
    let mut depth = 1;
    let end = inside.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    })?;
    Some(inside[..end].trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kokkos_kernel_is_named_by_its_functor() {
        let driver = "Kokkos::Impl::ParallelFor<Pair<int>, Kokkos::RangePolicy<Tag> >";
        let name = format!("void Kokkos::Impl::cuda_parallel_launch_local_memory<{driver} >({driver})");
        assert_eq!(functor_and_policy(&name), Some("Pair<int>, Kokkos::RangePolicy<Tag>"));
        assert_eq!(functor_and_policy("void gemm<Tile<8> >(int)"), None);
    }
}
