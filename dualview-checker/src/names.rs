//! Labels and region paths as small numbers, in bounded memory.

use hashbrown::HashMap;
use kokkoscope_common::{Label, warnings};
use std::hash::Hash;

const MAX_ENTRIES: usize = 1 << 16;
const MAX_LABEL_BYTES: usize = 4 << 20;
const TOO_MANY: &str = "[too many labels]";

/// An entry of a table. 0 stands for none.
pub type Id = u32;
/// Stands for all that came after the table was full.
pub const OVERFLOW: Id = Id::MAX;

#[derive(Default)]
struct Table<K> {
    ids: HashMap<K, Id>,
    keys: Vec<K>,
}

impl<K: Clone + Eq + Hash> Table<K> {
    #[cold]
    fn add(&mut self, key: K, fits: bool) -> Id {
        if !fits || self.keys.len() == MAX_ENTRIES {
            warnings::warn(TOO_MANY, format_args!("too many distinct labels; later ones are {TOO_MANY}"));
            return OVERFLOW;
        }
        self.keys.push(key.clone());
        self.ids.insert(key, self.keys.len() as Id);
        self.keys.len() as Id
    }

    fn get(&self, id: Id) -> Option<&K> {
        self.keys.get((id as usize).checked_sub(1)?)
    }
}

#[derive(Default)]
pub struct Labels {
    table: Table<Box<[u8]>>,
    bytes: usize,
}

impl Labels {
    pub fn known(&self, label: &[u8]) -> Option<Id> {
        self.table.ids.get(label).copied()
    }

    pub fn id(&mut self, label: &[u8]) -> Id {
        self.known(label).unwrap_or_else(|| {
            self.bytes = self.bytes.saturating_add(label.len());
            self.table.add(label.into(), self.bytes <= MAX_LABEL_BYTES)
        })
    }

    pub fn name(&self, id: Id) -> String {
        self.table.get(id).map_or_else(|| TOO_MANY.to_owned(), |label| Label::new(label).name())
    }
}

/// The kernels and regions of all threads.
#[derive(Default)]
pub struct Frames {
    pub labels: Labels,
    /// The enclosing region and the label.
    regions: Table<(Id, Id)>,
}

impl Frames {
    pub fn region(&mut self, parent: Id, label: Id) -> Id {
        let known = self.regions.ids.get(&(parent, label)).copied();
        known.unwrap_or_else(|| self.regions.add((parent, label), true))
    }

    /// `outer/inner`, or `None` outside all regions.
    pub fn path(&self, mut region: Id) -> Option<String> {
        let mut names = Vec::new();
        while region != 0 {
            let (parent, label) = self.regions.get(region).copied().unwrap_or((0, OVERFLOW));
            names.push(self.labels.name(label));
            region = parent;
        }
        names.reverse();
        (!names.is_empty()).then(|| names.join("/"))
    }
}

/// Where a thread was when something happened.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    pub region: Id,
    /// The application's kernel that was running, or else its last one.
    pub kernel: Id,
    pub in_kernel: bool,
    /// For a mark, which may come before its write.
    pub next_kernel: Id,
}
