//! A call site: the stack, the kernel and the region of a thread at some event.
//!
//! A call site holds only addresses and mangled names. It is resolved to a location when a finding needs one.

use crate::events::KernelName;
use kokkoscope_callsite::Stack;
use kokkoscope_findings::Location;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub(crate) struct CallSite {
    pub stack: Stack,
    pub kernel: Option<Arc<KernelName>>,
    pub region: Option<String>,
}

impl CallSite {
    pub fn location(&self, role: &str) -> Location {
        Location::new(role, Some(&self.stack), self.kernel.as_ref().map(|it| it.short()), self.region.clone())
    }

    /// Whether the stack has a function with this text in its name. This reads debug information.
    pub fn is_within(&self, function: &str) -> bool {
        self.stack.functions().any(|name| name.contains(function))
    }

    /// Whether Kokkos is constructing or destroying the elements of a view.
    pub fn is_in_element_lifecycle(&self) -> bool {
        self.is_within("ViewValueFunctor")
    }

    fn key(&self) -> impl Eq + Hash + '_ {
        (&self.stack.0, self.kernel.as_ref().map(|it| &it.label), &self.region)
    }
}

impl PartialEq for CallSite {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for CallSite {}

impl Hash for CallSite {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}
