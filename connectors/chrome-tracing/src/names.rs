//! The text for each label, made once and kept in bounded memory.

use crate::events::{Quoted, Subject};
use hashbrown::HashMap;
use kokkoscope_common::{FrameType, Label};
use serde_json::Value;

use std::sync::Arc;

const MAX_BYTES: usize = 4 << 20;
const BYTES_BESIDE_TEXT: usize = 256;

/// Programs repeat their kernels in order. So each name remembers which one followed it, and a
/// look-up is mostly one comparison.
#[derive(Default)]
pub struct Names {
    names: Vec<Name>,
    positions: HashMap<Arc<[u8]>, usize>,
    latest: usize,
    bytes: usize,
}

struct Name {
    label: Arc<[u8]>,
    next: usize,
    quoted: Quoted,
    /// For the type of frame that the label first came with.
    subject: Subject,
    kind: FrameType,
}

impl Names {
    #[inline(always)]
    pub fn with_subject(
        &mut self,
        label: &[u8],
        kind: FrameType,
        args: Option<&Value>,
        write: impl FnOnce(&Subject),
    ) {
        let expected = self.names.get(self.latest).map(|name| name.next);
        self.latest = match expected.filter(|&next| *self.names[next].label == *label) {
            Some(next) => next,
            None => self.find(label, kind),
        };
        let name = &self.names[self.latest];
        let special;
        write(if args.is_none() && name.kind == kind {
            &name.subject
        } else {
            special = Subject::with_args(&name.quoted, kind.name(), args);
            &special
        });
    }

    fn find(&mut self, label: &[u8], kind: FrameType) -> usize {
        let position = self.positions.get(label).copied().unwrap_or_else(|| self.add(label, kind));
        if let Some(previous) = self.names.get_mut(self.latest) {
            previous.next = position;
        }
        position
    }

    #[cold]
    fn add(&mut self, label: &[u8], kind: FrameType) -> usize {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        let text = Label::new(label).name();
        self.bytes += BYTES_BESIDE_TEXT + label.len() + 2 * text.len();
        let (label, position, quoted) = (Arc::from(label), self.names.len(), Quoted::new(&text));
        let subject = Subject::with_args(&quoted, kind.name(), None);
        self.positions.insert(Arc::clone(&label), position);
        self.names.push(Name { label, next: position, quoted, subject, kind });
        position
    }
}
