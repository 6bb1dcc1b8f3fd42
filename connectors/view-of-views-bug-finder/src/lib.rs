//! Finds views that are made or freed inside a host kernel, which hangs Kokkos 4.4 and later.

mod offence;

use kokkoscope_common::frames::{Follower, Frame, Frames, Stack};
use kokkoscope_common::runtime::{Library, on_own_stack, this_thread};
use kokkoscope_common::{
    Backend, Event, KernelId, Label, Output, Setting, Startup, Tool, export_tool, lock, warnings,
};
use kokkoscope_findings::{Location, Suppressions, suppressions, text};
use offence::Offence;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::sync::Mutex;

const MOST_FINDINGS: usize = 100;

struct Finder {
    frames: Frames<Launches>,
    output: Output,
    suppressions: Suppressions,
    /// The kernels that have had their finding.
    told: Mutex<BTreeSet<Vec<u8>>>,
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
            let kernel = stack.open().iter().find(|frame| frame.note.is_some_and(runs_here));
            found = found.take().or(kernel.map(|frame| stack.labels.label(frame.label).bytes().to_vec()));
        });
        found
    }

    /// A finding is printed at once, since the program may be about to hang. Other threads wait for that.
    fn check(&self, offence: Offence<'_>) {
        let Some(kernel) = self.running_kernel() else { return };
        on_own_stack(|| {
            let Some(mut finding) = offence.inside(Label::new(&kernel)) else { return };
            // The line that hides a whole kernel spares the unwinding.
            if self.suppressions.hide_all(&finding.rule, &finding.label) {
                return;
            }
            let mut told = lock(&self.told);
            if told.len() == MOST_FINDINGS || told.contains(&kernel) {
                return warnings::count("findings after the first of a kernel are not shown");
            }
            let stack = kokkoscope_callsite::Stack::here();
            finding.places.push(Location::new(offence.role(), Some(&stack), None, None));
            if self.suppressions.hide(&mut finding) {
                return;
            }
            told.insert(kernel);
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
            told: Mutex::default(),
            openmp_level,
        }
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        if let Some(offence) = Offence::of(event) {
            self.check(offence);
        }
        self.frames.follow(event)
    }
}

// Regions close the kernels whose launch has thrown.
export_tool!(Finder: kernels, regions, memory, fences);
