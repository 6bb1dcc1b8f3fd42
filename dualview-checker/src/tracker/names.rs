//! Labels and region paths as small numbers that all threads share, in bounded memory.

use hashbrown::HashMap;
use kokkoscope_common::frames::LabelTable;
use kokkoscope_common::runtime::{is_memory_short, table_limit};
use kokkoscope_common::{Label, warnings};

const MAX_ENTRIES: usize = 1 << 16;
const MAX_LABEL_BYTES: usize = 4 << 20;
const TOO_MANY: &str = "[too many labels]";

/// The entries of a table count from 1, and 0 stands for none.
pub type Id = u32;
/// This id stands for all that came after the table was full.
pub const OVERFLOW: Id = Id::MAX;

fn overflow() -> Id {
    if !is_memory_short() {
        warnings::warn(TOO_MANY, format_args!("too many distinct labels; later ones are {TOO_MANY}"));
    }
    OVERFLOW
}

#[derive(Default)]
pub struct Labels(LabelTable<()>);

impl Labels {
    pub fn known(&mut self, label: &[u8]) -> Option<Id> {
        self.0.find(Label::new(label)).map(|id| id + 1)
    }

    pub fn id(&mut self, label: &[u8]) -> Id {
        self.known(label).unwrap_or_else(|| {
            let is_full = self.0.has_reached(MAX_ENTRIES, MAX_LABEL_BYTES);
            if is_full { overflow() } else { self.0.insert(Label::new(label), ()) + 1 }
        })
    }

    pub fn name(&self, id: Id) -> String {
        if [0, OVERFLOW].contains(&id) { TOO_MANY.into() } else { self.0.label(id - 1).name() }
    }
}

/// The kernels and regions of all threads.
#[derive(Default)]
pub struct Names {
    pub kernels: Labels,
    /// Regions have their own table, so that a new region in each step cannot crowd the kernels out.
    pub region_labels: Labels,
    /// For each region, the one around it and its label.
    regions: Vec<(Id, Id)>,
    region_ids: HashMap<(Id, Id), Id>,
}

impl Names {
    pub fn region(&mut self, parent: Id, label: Id) -> Id {
        if self.regions.len() >= table_limit(MAX_ENTRIES) {
            return self.region_ids.get(&(parent, label)).copied().unwrap_or_else(overflow);
        }
        *self.region_ids.entry((parent, label)).or_insert_with(|| {
            self.regions.push((parent, label));
            self.regions.len() as Id
        })
    }

    /// Returns `outer/inner`, or `None` outside all regions.
    pub fn path(&self, mut region: Id) -> Option<String> {
        let mut names = Vec::new();
        while region != 0 {
            let (parent, label) = self.regions.get(region as usize - 1).copied().unwrap_or((0, OVERFLOW));
            names.insert(0, self.region_labels.name(label));
            region = parent;
        }
        (!names.is_empty()).then(|| names.join("/"))
    }
}

/// The region and kernel that a thread was in when something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    pub region: Id,
    /// The application's kernel that was running, or else its last one.
    pub kernel: Id,
    pub in_kernel: bool,
    /// A mark may come before its write, so it names the kernel after it too.
    pub next_kernel: Id,
}
