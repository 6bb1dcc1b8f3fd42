//! One thread's ranges, which only that thread may end, and only the innermost first.

use crate::vendor::{Kind, Vendor};
use kokkoscope_common::frames::{Ending, Follower, Frame, Stack};
use kokkoscope_common::{Event, FrameType, KernelId};
use std::sync::Arc;

struct Range<N> {
    kind: Kind,
    /// The id of the range's frame.
    id: u64,
    name: Arc<N>,
    vendors_id: u64,
    is_due_to_end: bool,
}

pub struct Ranges<V: Vendor> {
    vendor: &'static V,
    open: Vec<Range<V::Name>>,
    has_due_ends: bool,
}

impl<V: Vendor> Ranges<V> {
    pub fn new(vendor: &'static V) -> Self {
        Self { vendor, open: Vec::new(), has_due_ends: false }
    }

    pub fn begin(&mut self, kind: Kind, id: u64, name: Arc<V::Name>) {
        self.end_what_is_due();
        let vendors_id = self.vendor.begin(kind, &name);
        self.open.push(Range { kind, id, name, vendors_id, is_due_to_end: false });
    }

    /// Marks a range to be ended by its own thread. Any thread may call this.
    pub fn set_due(&mut self, kind: Kind, id: u64) {
        let is_meant =
            |range: &&mut Range<_>| (range.kind, range.id, range.is_due_to_end) == (kind, id, false);
        if let Some(range) = self.open.iter_mut().rfind(is_meant) {
            (range.is_due_to_end, self.has_due_ends) = (true, true);
        }
    }

    /// Ends the marked ranges. A range that outlasts the one around it ends with that, and begins again.
    pub fn end_what_is_due(&mut self) {
        if !std::mem::take(&mut self.has_due_ends) {
            return;
        }
        let first = self.open.iter().position(|range| range.is_due_to_end).unwrap_or(self.open.len());
        for range in self.open[first..].iter().rev() {
            self.vendor.end(range.kind, &range.name, range.vendors_id);
        }
        self.open.retain(|range| !range.is_due_to_end);
        for range in &mut self.open[first..] {
            range.vendors_id = self.vendor.begin(range.kind, &range.name);
        }
    }
}

impl<V: Vendor> Follower for Ranges<V> {
    /// A label has a name for each kind of frame that has had it.
    type Name = Vec<(FrameType, Arc<V::Name>)>;
    type Note = ();

    fn opened(&mut self, frame: &mut Frame<()>, _: Event<'_>, stack: &mut Stack<Self>) {
        if frame.is_folded {
            return;
        }
        let known = stack.labels.value(frame.label).iter().find(|(kind, _)| *kind == frame.kind);
        let name = known.map(|(_, name)| Arc::clone(name)).unwrap_or_else(|| {
            let name = Arc::new(self.vendor.name(Kind::Frame(frame.kind), stack.labels.label(frame.label)));
            stack.labels.value_mut(frame.label).push((frame.kind, Arc::clone(&name)));
            name
        });
        self.begin(Kind::Frame(frame.kind), frame.id, name);
    }

    fn closed(&mut self, frame: Frame<()>, ending: Ending, _: &mut Stack<Self>) {
        self.set_due(Kind::Frame(frame.kind), frame.id);
        if ending.is_on_own_thread {
            self.end_what_is_due();
        }
    }

    fn happened(&mut self, event: Event<'_>, _: &mut Stack<Self>) -> KernelId {
        if let Event::Mark(label) = event {
            self.end_what_is_due();
            let is_region = |kind| matches!(kind, Kind::Frame(FrameType::Region) | Kind::Section(_));
            let region = self.open.last().filter(|range| is_region(range.kind));
            self.vendor.mark(label, region.map(|range| &*range.name));
        }
        KernelId::default()
    }

    fn thread_replaced(&mut self) {
        self.open.clear();
    }
}
