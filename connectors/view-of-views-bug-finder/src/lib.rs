//! Finds views that are made or freed inside a host kernel, which hangs Kokkos 4.4 and later.
//!
//! That happens unseen when a view of views is destroyed while its elements still hold memory, since Kokkos runs their
//! destructors in a kernel.

mod view_event;

use kokkoscope_common::frames::{Follower, Frame, Frames, Stack};
use kokkoscope_common::runtime::{Library, on_own_stack, this_thread};
use kokkoscope_common::{
    Backend, Event, KernelId, Label, Output, Setting, Startup, Tool, export_tool, lock, warnings,
};
use kokkoscope_findings::{Location, Suppressions, suppressions, text};
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::Mutex;
use view_event::ViewEvent;

const MAX_FINDINGS: usize = 100;

struct Finder {
    frames: Frames<Launches>,
    output: Output,
    suppressions: Suppressions,
    /// The kernels that have had their finding.
    reported: Mutex<BTreeSet<Vec<u8>>>,
    /// `omp_get_level`, which tells the workers of a kernel from the program's other threads.
    openmp_level: Option<extern "C" fn() -> c_int>,
}

struct Launches;

impl Follower for Launches {
    type Name = ();
    /// The backend of a kernel, and the thread that has launched it.
    type Note = Option<(Backend, usize)>;

    fn opened(&mut self, frame: &mut Frame<Self::Note>, begin: Event<'_>, _: &mut Stack<Self>) {
        if let Event::BeginKernel(kernel) = begin {
            frame.note = Some((kernel.device.backend(), this_thread()));
        }
    }
}

impl Finder {
    /// The label of the outermost kernel whose body this thread may be running.
    fn running_kernel(&self) -> Option<Vec<u8>> {
        let runs_here = |(backend, launcher)| match backend {
            Backend::Serial => launcher == this_thread(),
            Backend::OpenMP => launcher == this_thread() || self.openmp_level.is_none_or(|level| level() > 0),
            _ => matches!(backend, Backend::Threads | Backend::HPX),
        };
        let mut found = None;
        self.frames.visit(|_, stack| {
            if found.is_none()
                && let Some(frame) = stack.open().iter().find(|it| it.note.is_some_and(runs_here))
            {
                found = Some(stack.labels.label(frame.label).bytes().to_vec());
            }
        });
        found
    }

    /// A finding is printed at once, since the program may be about to hang. Other threads wait until it is out.
    fn check(&self, view_event: ViewEvent<'_>) {
        let Some(kernel) = self.running_kernel() else { return };
        on_own_stack(|| {
            let Some(mut finding) = view_event.finding_inside(Label::new(&kernel)) else { return };
            // A line that hides all findings on this view spares the unwinding.
            if self.suppressions.hide_all(&finding.rule, &finding.label) {
                return;
            }
            let mut reported = lock(&self.reported);
            if reported.len() == MAX_FINDINGS || reported.contains(&kernel) {
                return warnings::count("findings after the first of a kernel are not shown");
            }
            let stack = kokkoscope_callsite::Stack::here();
            finding.locations.push(Location::new(view_event.role(), Some(&stack), None, None));
            if self.suppressions.hide(&mut finding) {
                return;
            }
            reported.insert(kernel);
            let _ = self.output.print_stderr(text::finding(Self::NAME, &finding));
        });
    }
}

impl Tool for Finder {
    const NAME: &str = "view-of-views-bug-finder";
    const ABOUT: &str =
        "Names the line where a view is made or freed inside a host kernel, before that hangs.";
    const SETTINGS: &[Setting] = &[suppressions::FILE];

    #[allow(unsafe_code)]
    fn start(startup: &Startup) -> Self {
        // SAFETY: OpenMP gives the function this type.
        let openmp_level = unsafe { Library::global().function("omp_get_level") };
        Self {
            frames: Frames::new(|_| Launches),
            output: startup.output.clone(),
            suppressions: Suppressions::from_settings_with_warning(),
            reported: Mutex::default(),
            openmp_level,
        }
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        if let Some(view_event) = ViewEvent::of(event) {
            self.check(view_event);
        }
        self.frames.follow(event)
    }
}

// Regions close the kernels whose launch has thrown.
export_tool!(Finder: kernels, regions, memory, fences);
