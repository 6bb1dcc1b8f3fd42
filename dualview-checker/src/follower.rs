//! Follows one thread's kernels and regions, and takes its other events to the rules.

use crate::guard::{Guard, GuardedCopy};
use crate::rules::{KernelKind, NoGuard, Rules, Thread, name_next_kernel};
use crate::shared::{Shared, State};
use crate::tracker::Id;
use kokkoscope_common::frames::{Ending, Follower, Frame, Stack};
use kokkoscope_common::{Event, FrameType, KernelId, Label, lock};
use std::sync::Arc;

pub struct ThreadChecker {
    shared: Arc<Shared<Guard>>,
    pub thread: Thread,
    guarded_copy: GuardedCopy,
}

impl ThreadChecker {
    pub fn new(shared: Arc<Shared<Guard>>) -> Self {
        Self { shared, thread: Thread::default(), guarded_copy: GuardedCopy::default() }
    }
}

/// What a thread caches for one label. Each id is 0 until it is needed.
#[derive(Default)]
pub struct Name {
    kind: KernelKind,
    kernel: Id,
    /// The region that the label last opened, and the region around that one.
    region: Id,
    parent_region: Id,
    launches: u32,
}

impl Name {
    /// The first two launches of each kernel are sampled, and then ever fewer: the 4th, the 16th, the 64th.
    fn is_sampled(&self) -> bool {
        self.kind == KernelKind::Application
            && (self.launches == 2
                || self.launches.is_power_of_two() && self.launches.ilog2().is_multiple_of(2))
    }
}

impl Follower for ThreadChecker {
    type Name = Name;
    /// A frame notes the region that was open before it.
    type Note = Id;

    fn name(&mut self, _: FrameType, label: Label<'_>) -> Name {
        Name { kind: KernelKind::of(label), ..Name::default() }
    }

    fn opened(&mut self, frame: &mut Frame<Id>, begin: Event<'_>, stack: &mut Stack<Self>) {
        let (Self { shared, thread, guarded_copy }, name) = (&mut *self, stack.labels.value_mut(frame.label));
        frame.note = thread.scope.region;
        match begin {
            Event::BeginKernel(_) if name.kind == KernelKind::ViewCopy && !thread.copy.is_open => {
                thread.recent.note_resize()
            }
            Event::BeginKernel(kernel) if name.kind == KernelKind::Application => {
                if name.kernel == 0 || frame.is_folded {
                    name.kernel = lock(&shared.names).kernels.id(kernel.label.bytes());
                }
                if !thread.just_marked.is_empty() {
                    shared.with_state(|state| name_next_kernel(&mut state.tracker, thread, name.kernel));
                }
                (thread.scope.kernel, thread.scope.in_kernel) = (name.kernel, true);
            }
            Event::PushRegion(label) if !frame.is_folded => {
                if name.region == 0 || name.parent_region != frame.note {
                    let names = &mut *lock(&shared.names);
                    let label = names.region_labels.id(label.bytes());
                    (name.parent_region, name.region) = (frame.note, names.region(frame.note, label));
                }
                thread.scope.region = name.region;
            }
            _ => {}
        }
        if matches!(begin, Event::BeginKernel(_)) {
            shared.with_guard(|guard, tracker| {
                name.launches = name.launches.wrapping_add(1);
                guard.begin_kernel(tracker, thread, guarded_copy, name.kind, name.is_sampled());
            });
        }
    }

    fn closed(&mut self, frame: Frame<Id>, _: Ending, stack: &mut Stack<Self>) {
        let name = stack.labels.value(frame.label);
        match frame.kind {
            FrameType::Region if frame.is_folded => {}
            FrameType::Region => self.thread.scope.region = frame.note,
            _ => {
                self.thread.scope.in_kernel &= name.kind != KernelKind::Application;
                self.shared.with_guard(|guard, tracker| guard.end_kernel(tracker, name.is_sampled()));
            }
        }
    }

    #[inline(always)]
    fn happened(&mut self, event: Event<'_>, _: &mut Stack<Self>) -> KernelId {
        let Self { shared, thread, guarded_copy } = self;
        if let Event::EndCopy = event {
            // The rules only time the copy, which takes no lock.
            if thread.copy.end() {
                shared.with_guard(|guard, tracker| guard.end_copy(tracker, &thread.copy, guarded_copy));
            }
        } else {
            shared.with_state(|State { tracker, guard }| match guard {
                None => Rules { tracker, thread, guard: NoGuard }.apply(event),
                Some(guard) => guard.apply_rules(tracker, thread, guarded_copy, event),
            });
        }
        KernelId::default()
    }

    fn thread_replaced(&mut self) {
        (self.thread, self.guarded_copy) = Default::default();
    }
}
