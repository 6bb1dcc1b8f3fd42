//! Where a thread was when something happened. Nothing is resolved or demangled until a finding needs it.

use crate::events::KernelName;
use kokkoscope_callsite::Stack;
use kokkoscope_findings::Location;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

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
