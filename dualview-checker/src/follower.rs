//! Follows one thread's kernels and regions, and takes its other events to the tracker.

use crate::guard;
use crate::names::{Id, Names};
use crate::report::Reporter;
use crate::thread::Thread;
use crate::tracker::Tracker;
use kokkoscope_common::frames::{Ending, Follower, Frame, Stack};
use kokkoscope_common::{Event, FrameType, KernelId, Label, lock};
use std::sync::{Arc, Mutex};

/// What all threads share.
pub struct Shared {
    /// Taken before `names` where both are.
    pub tracker: Mutex<Tracker>,
    pub names: Mutex<Names>,
    pub is_guarded: bool,
    pub reporter: Reporter,
}

pub struct ThreadChecker {
    pub shared: Arc<Shared>,
    pub thread: Thread,
}

/// Whose kernel it is. Kokkos's own are known by their labels.
#[derive(Clone, Copy, Default, PartialEq)]
enum Work {
    #[default]
    Application,
    Initialization,
    /// Part of a deep copy or a resize.
    ViewCopy,
    OtherOfKokkos,
}

impl Work {
    fn of(label: Label<'_>) -> Self {
        let Some(rest) = label.bytes().strip_prefix(b"Kokkos::") else { return Self::Application };
        let others: [&[u8]; 3] = [b"View::destruction", b"ViewFill", b"Impl::host_space_deepcopy"];
        match rest {
            _ if rest.starts_with(b"View::initialization") => Self::Initialization,
            _ if rest.starts_with(b"ViewCopy") => Self::ViewCopy,
            _ if others.iter().any(|other| rest.starts_with(other)) => Self::OtherOfKokkos,
            _ => Self::Application,
        }
    }
}

/// A label's ids, each 0 until it is needed.
#[derive(Default)]
pub struct Name {
    work: Work,
    kernel: Id,
    /// The region that it last opened, after the one around that.
    regions: (Id, Id),
}

impl ThreadChecker {
    fn kokkos_kernel(&mut self, work: Work, begins: bool) {
        if work == Work::ViewCopy && !self.thread.copy.is_open {
            self.thread.recent.note_resize();
        }
        if self.shared.is_guarded {
            guard::ignore_reads(begins);
            if work == Work::Initialization {
                lock(&self.shared.tracker).watch_initialization(&self.thread, begins);
            }
        }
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
            Event::BeginKernel(_) if name.work != Work::Application => self.kokkos_kernel(name.work, true),
            Event::BeginKernel(kernel) => {
                if name.kernel == 0 || frame.is_folded {
                    name.kernel = lock(&shared.names).kernels.id(kernel.label.bytes());
                }
                if !thread.just_marked.is_empty() {
                    lock(&shared.tracker).name_next_kernel(thread, name.kernel);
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
    }

    fn closed(&mut self, frame: Frame<Id>, _: Ending, stack: &mut Stack<Self>) {
        match (frame.kind, stack.labels.value(frame.label).work) {
            (FrameType::Region, _) if frame.is_folded => {}
            (FrameType::Region, _) => self.thread.site.region = frame.note,
            (_, Work::Application) => self.thread.site.in_kernel = false,
            (_, work) => self.kokkos_kernel(work, false),
        }
    }

    #[inline(always)]
    fn happened(&mut self, event: Event<'_>, _: &mut Stack<Self>) -> KernelId {
        if !matches!(event, Event::EndCopy) || self.shared.is_guarded {
            let tracker = &mut *lock(&self.shared.tracker);
            tracker.follow(&mut self.thread, event);
            tracker
                .urgent
                .take()
                .inspect(|&group| self.shared.reporter.tell_at_once(group, tracker, &self.shared.names));
        } else {
            self.thread.copy.end();
        }
        KernelId::default()
    }

    fn thread_replaced(&mut self) {
        self.thread = Thread::default();
    }
}
