//! The events that must not happen inside a host kernel, and their findings, in the words of the C++ tool.

use kokkoscope_common::{Event, Label};
use kokkoscope_findings::{Finding, Severity, short_kernel_name};

const RULE: &str = "view-of-views";
/// Kokkos makes these fences around the destructors of a view's elements.
const HARMLESS_FENCES: [&[u8]; 2] = [
    b"Kokkos::Impl::ViewValueFunctor: View init/destroy fence",
    b"Kokkos::ThreadsInternal::fence: Unnamed Instance Fence",
];
const CLEAR_FIRST: &str = "assign an empty view to each element, in a plain loop, before the outer view goes; \
                           or allocate it with Kokkos::SequentialHostInit";
const MOVE_OUT: &str = "make and free the view outside the kernel, in a plain loop";

/// An event that makes or frees a view. It becomes a [`Finding`] only inside a kernel.
#[derive(Clone, Copy)]
pub enum ViewEvent<'a> {
    Constructs(Label<'a>),
    Allocates(Label<'a>),
    Frees(Label<'a>),
    Fences(Label<'a>),
}

/// The view's label within the name of one of Kokkos's own kernels.
fn view_in<'a>(kernel: Label<'a>, start: &str) -> Option<Label<'a>> {
    let rest = kernel.bytes().strip_prefix(start.as_bytes())?;
    Some(Label::new(&rest[..rest.iter().rposition(|&byte| byte == b']')?]))
}

impl<'a> ViewEvent<'a> {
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

    /// Returns the finding without its location, or `None` if this kernel may send the event.
    /// Users' scripts search for these messages.
    pub fn finding_inside(self, kernel: Label<'_>) -> Option<Finding> {
        let outer = view_in(kernel, "Kokkos::View::destruction [");
        let view = match self {
            Self::Constructs(view) | Self::Allocates(view) | Self::Frees(view) => view.name(),
            Self::Fences(_) => outer?.name(),
        };
        let kernel = short_kernel_name(&kernel.name());
        let message = match self {
            Self::Constructs(_) => {
                format!("constructing view \"{view}\" within a parallel region \"{kernel}\"")
            }
            Self::Allocates(_) => format!("allocating \"{view}\" within parallel region \"{kernel}\""),
            Self::Frees(_) => format!("deallocating \"{view}\" within parallel region \"{kernel}\""),
            Self::Fences(fence) => format!(
                "view of views \"{view}\" not properly cleared this fence labelled \"{}\" will hang",
                fence.name()
            ),
        };
        let fix = if outer.is_some() { CLEAR_FIRST } else { MOVE_OUT };
        Some(Finding::new(RULE, Severity::Error, view, message, fix.into(), Vec::new()))
    }

    /// The role of the event's location in the finding.
    pub fn role(self) -> &'static str {
        match self {
            Self::Constructs(_) => "constructed",
            Self::Allocates(_) => "allocated",
            Self::Frees(_) | Self::Fences(_) => "freed",
        }
    }
}
