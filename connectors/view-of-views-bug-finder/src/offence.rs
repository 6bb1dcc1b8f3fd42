//! What must not happen inside a host kernel, in the words of the C++ tool.

use kokkoscope_common::{Event, Label};

/// Kokkos makes these around the destructors of a view's elements.
const HARMLESS_FENCES: [&[u8]; 2] = [
    b"Kokkos::Impl::ViewValueFunctor: View init/destroy fence",
    b"Kokkos::ThreadsInternal::fence: Unnamed Instance Fence",
];
const CLEAR_FIRST: &str = "assign an empty view to each element, in a plain loop, before the outer view goes; \
                           or allocate it with Kokkos::SequentialHostInit";
const MOVE_OUT: &str = "make and free the view outside the kernel, in a plain loop";

#[derive(Clone, Copy)]
pub enum Offence<'a> {
    Constructs(Label<'a>),
    Allocates(Label<'a>),
    Frees(Label<'a>),
    Fences(Label<'a>),
}

/// The label in the name of one of Kokkos's own kernels.
fn view_in<'a>(kernel: Label<'a>, start: &str) -> Option<Label<'a>> {
    let rest = kernel.bytes().strip_prefix(start.as_bytes())?;
    Some(Label::new(&rest[..rest.iter().rposition(|&byte| byte == b']')?]))
}

impl<'a> Offence<'a> {
    /// What the event would be inside a kernel.
    pub fn of(event: Event<'a>) -> Option<Self> {
        // A launch resizes Kokkos's own scratch buffers.
        let is_the_programs = |label: &Label<'_>| !label.bytes().starts_with(b"Kokkos::");
        match event {
            Event::BeginKernel(it) => {
                view_in(it.label, "Kokkos::View::initialization [").map(Self::Constructs)
            }
            Event::Allocate(view) => Some(view.label).filter(is_the_programs).map(Self::Allocates),
            Event::Deallocate(view) => Some(view.label).filter(is_the_programs).map(Self::Frees),
            Event::BeginFence(it) if !HARMLESS_FENCES.contains(&it.label.bytes()) => {
                Some(Self::Fences(it.label))
            }
            _ => None,
        }
    }

    /// The finding and its fix, unless this kernel may do it.
    pub fn inside(self, kernel: Label<'_>) -> Option<(String, &'static str)> {
        let outer = view_in(kernel, "Kokkos::View::destruction [");
        let finding = match self {
            Self::Constructs(view) => {
                format!("constructing view \"{view}\" within a parallel region \"{kernel}\"")
            }
            Self::Allocates(view) => format!("allocating \"{view}\" within parallel region \"{kernel}\""),
            Self::Frees(view) => format!("deallocating \"{view}\" within parallel region \"{kernel}\""),
            Self::Fences(fence) => {
                format!(
                    "view of views \"{}\" not properly cleared this fence labelled \"{fence}\" will hang",
                    outer?
                )
            }
        };
        Some((finding, if outer.is_some() { CLEAR_FIRST } else { MOVE_OUT }))
    }
}
