//! Where a thread was when something happened. Nothing is resolved or demangled until a finding needs it.

use kokkoscope_callsite::Stack;
use kokkoscope_common::Label;
use kokkoscope_findings::{Location, short_kernel_name};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A kernel's label, and the mangled types by which Kokkos names it if it has none.
#[derive(PartialEq, Eq, Hash)]
pub struct KernelName {
    pub label: Box<[u8]>,
    pub functor: Box<[u8]>,
    pub tag: Option<Box<[u8]>>,
}

impl KernelName {
    /// Whether Kokkos initializes, fills or copies a view with it.
    pub(crate) fn is_of_kokkos(&self) -> bool {
        self.label.starts_with(b"Kokkos::View")
    }

    pub(crate) fn functor_type(&self) -> String {
        Label::new(&self.functor).name()
    }

    /// As a tool of Kokkos gets it.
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

pub(crate) struct Site {
    pub stack: Stack,
    pub kernel: Option<Arc<KernelName>>,
    pub region: Option<String>,
}

impl Site {
    pub fn location(&self, role: &str) -> Location {
        Location::new(role, Some(&self.stack), self.kernel.as_ref().map(|it| it.short()), self.region.clone())
    }

    fn key(&self) -> impl Eq + Hash + '_ {
        (&self.stack.0, self.kernel.as_ref().map(|it| &it.label), &self.region)
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Site {}

impl Hash for Site {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}
