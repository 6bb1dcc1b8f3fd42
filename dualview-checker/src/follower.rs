//! Follows one thread's kernels and regions, and takes its other events to the tracker.

use crate::names::Id;
use crate::shared::Shared;
use crate::thread::{Thread, Work};
use kokkoscope_common::frames::{Ending, Follower, Frame, Stack};
use kokkoscope_common::{Event, FrameType, KernelId, Label, lock};
use std::sync::Arc;

pub struct ThreadChecker {
    pub shared: Arc<Shared>,
    pub thread: Thread,
}

/// A label's ids, each 0 until it is needed.
#[derive(Default)]
pub struct Name {
    work: Work,
    kernel: Id,
    /// The region that it last opened, after the one around that.
    regions: (Id, Id),
    launches: u32,
}

impl Name {
    /// The first two launches of each kernel, and then ever fewer: the 4th, the 16th, the 64th.
    fn is_sampled(&self) -> bool {
        self.work == Work::Application
            && (self.launches == 2
                || self.launches.is_power_of_two() && self.launches.ilog2().is_multiple_of(2))
    }
}

impl Follower for ThreadChecker {
    type Name = Name;
    /// The region that was open before it.
    type Note = Id;

    fn name(&mut self, _: FrameType, label: Label<'_>) -> Name {
        Name { work: Work::of(label), ..Name::default() }
    }

    fn opened(&mut self, frame: &mut Frame<Id>, begin: Event<'_>, stack: &mut Stack<Self>) {
        let (Self { shared, thread }, name) = (&mut *self, stack.labels.value_mut(frame.label));
        frame.note = thread.site.region;
        match begin {
            Event::BeginKernel(_) if name.work == Work::ViewCopy && !thread.copy.is_open => {
                thread.recent.note_resize()
            }
            Event::BeginKernel(kernel) if name.work == Work::Application => {
                if name.kernel == 0 || frame.is_folded {
                    name.kernel = lock(&shared.names).kernels.id(kernel.label.bytes());
                }
                if !thread.just_marked.is_empty() {
                    shared.with_tracker(|tracker| tracker.name_next_kernel(thread, name.kernel));
                }
                (thread.site.kernel, thread.site.in_kernel) = (name.kernel, true);
            }
            Event::PushRegion(label) if !frame.is_folded => {
                if name.regions.1 == 0 || name.regions.0 != frame.note {
                    let names = &mut *lock(&shared.names);
                    let label = names.region_labels.id(label.bytes());
                    name.regions = (frame.note, names.region(frame.note, label));
                }
                thread.site.region = name.regions.1;
            }
            _ => {}
        }
        if shared.is_guarded() && matches!(begin, Event::BeginKernel(_)) {
            name.launches = name.launches.wrapping_add(1);
            shared.with_tracker(|tracker| tracker.kernel_begins(thread, name.work, name.is_sampled()));
        }
    }

    fn closed(&mut self, frame: Frame<Id>, _: Ending, stack: &mut Stack<Self>) {
        let name = stack.labels.value(frame.label);
        match frame.kind {
            FrameType::Region if frame.is_folded => {}
            FrameType::Region => self.thread.site.region = frame.note,
            _ => {
                self.thread.site.in_kernel &= name.work != Work::Application;
                if self.shared.is_guarded() {
                    self.shared.with_tracker(|tracker| tracker.kernel_ends(name.is_sampled()));
                }
            }
        }
    }

    #[inline(always)]
    fn happened(&mut self, event: Event<'_>, _: &mut Stack<Self>) -> KernelId {
        if !matches!(event, Event::EndCopy) || self.shared.is_guarded() {
            self.shared.with_tracker(|tracker| tracker.follow(&mut self.thread, event));
        } else {
            self.thread.copy.end();
        }
        KernelId::default()
    }

    fn thread_replaced(&mut self) {
        self.thread = Thread::default();
    }
}
