//! The `Tool` that every view of a profile shares.

mod oddities;
mod region_levels;
mod selectors;

use crate::recorder::Recorder;
use kokkoscope_common::frames::FastEvent;
use kokkoscope_common::runtime::is_worker;
use kokkoscope_common::{Backend, Event, FrameType, KernelId, Occasion, Output, Setting, Startup, Tool};
use kokkoscope_common::{process, settings, warnings};
use kokkoscope_gpu::Consumer;
use kokkoscope_mpi::{Participant, RankMerge, world};
use kokkoscope_profile::formats::file;
use kokkoscope_profile::{Profile, liveness};
use region_levels::RegionLevels;
use std::io;

pub const PROFILE: Setting = Setting::new(
    "KOKKOSCOPE_PROFILE",
    "0, 1 or only",
    "Write HOST-PID.profile.json beside the report, or only that (default: 1 with several ranks or snapshots, else 0).",
);

/// One way to show a profile.
pub trait View: Sized + Send + Sync + 'static {
    const NAME: &'static str;
    const ABOUT: &'static str;
    /// Made with [`settings!`](crate::settings).
    const SETTINGS: &'static [Setting];
    /// A library that records more. If it is loaded too, the process's one profile file is its.
    const LEAVES_PROFILE_TO: Option<&'static str> = None;

    fn start(startup: &Startup) -> Self;

    fn arguments(&self, _words: &[String]) {}

    /// Writes the files that the user asked for in place of the text. False if there are none.
    fn write_files(&self, profile: &Profile, out: &Output) -> io::Result<bool>;

    fn text(&self, profile: &Profile, out: &Output) -> String;
}

/// A view's own settings, followed by those of the recorder.
#[macro_export]
macro_rules! settings {
    ($($own:expr),*) => {
        &[$($own,)* $crate::PROFILE, $crate::GPU_TIMING, $crate::CUPTI, $crate::JOB, $crate::MPI_CALLS, $crate::MPI, $crate::MPI_TIMEOUT]
    };
}

#[derive(Clone, Copy, PartialEq)]
enum ProfileFile {
    No,
    Beside,
    Only,
}

struct Publisher<V> {
    recorder: Recorder,
    view: V,
    profile_file: ProfileFile,
    region_levels: RegionLevels,
    /// This library's place in the list of tools.
    sequence: i32,
}

impl<V: View> Publisher<V> {
    fn take_profile(&self, occasion: Occasion, open: Vec<String>) -> Profile {
        // SIGTERM is how a pool dismisses its idle workers. Their work is whole.
        let is_dismissed = is_worker() && occasion == Occasion::Signal("SIGTERM") && open.is_empty();
        let occasion = if is_dismissed { Occasion::Exit } else { occasion };
        let left_open = if occasion.partial_cause().is_none() { open.clone() } else { Vec::new() };
        let mut profile = self.recorder.profile(occasion, open);
        oddities::note_open_regions(&mut profile, left_open);
        // The timer does not ask for allocations.
        if V::LEAVES_PROFILE_TO.is_none() {
            profile.lacks_allocations = oddities::lacks_allocations(&profile);
            profile.allocates_nothing = profile.spaces.is_empty() && !profile.lacks_allocations;
        }
        self.region_levels.add_to(&mut profile, &self.recorder);
        world::place(&mut profile.run);
        profile.set_rank(profile.run.ranks.first());
        profile.mark_held_back(selectors::held_back(self.sequence));
        profile.exited_without_finalize = occasion == Occasion::Exit && !is_worker();
        profile.pid_scope = occasion.partial_cause().and_then(|_| liveness::pid_scope());
        profile
    }

    fn write_profile(&self, profile: &Profile, out: &Output) -> io::Result<()> {
        if V::LEAVES_PROFILE_TO.is_none_or(|library| !process::has_loaded_tool(library)) {
            out.write_file(&format!("{}{}", out.stem(), file::ENDING), |writer| {
                file::write(profile, writer)
            })?;
        }
        Ok(())
    }
}

impl<V: View> Participant for Publisher<V> {
    fn profile(&self) -> Profile {
        self.take_profile(Occasion::Finalize, Vec::new())
    }

    /// Where a file cannot be written, the text takes its place.
    fn publish(&self, profile: &Profile, out: &Output) -> io::Result<()> {
        let is_saved = self.profile_file != ProfileFile::No
            && self.write_profile(profile, out).inspect_err(warnings::warn_of).is_ok();
        let open = profile.open_frames();
        if is_saved && self.profile_file == ProfileFile::Only {
            return Ok(());
        }
        match self.view.write_files(profile, out).inspect_err(warnings::warn_of) {
            // A `.dat` file has no room to say what it lacks.
            Ok(true) => {
                let is_due = out.occasion() != Occasion::Snapshot && out.rank() == 0;
                let held_back =
                    profile.held_back_by.sentence().filter(|_| is_due).map(|it| format!("KokkosP: {it}\n"));
                out.occasion()
                    .partial_log_line(open)
                    .into_iter()
                    .chain(held_back)
                    .try_for_each(|line| out.print_stderr(line))
            }
            _ => self.print(profile, out),
        }
    }

    fn save_before_merge(&self, profile: &Profile, out: &Output) {
        if self.profile_file != ProfileFile::No {
            let _ = self.write_profile(profile, out).inspect_err(warnings::warn_of);
        }
    }

    fn print(&self, profile: &Profile, out: &Output) -> io::Result<()> {
        out.print_naming(profile.open_frames(), self.view.text(profile, out))
    }
}

/// Records a run and shows it through `V`. Pass it to `export_tool!`.
pub struct Recording<V: 'static> {
    publisher: &'static Publisher<V>,
    rank_merge: RankMerge,
}

impl<V: View> Tool for Recording<V> {
    const NAME: &str = V::NAME;
    const ABOUT: &str = V::ABOUT;
    const SETTINGS: &[Setting] = V::SETTINGS;
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        let (out, view) = (&startup.output, V::start(startup));
        world::ask();
        let by_default = world::has_peers(out.launcher()) || settings::SNAPSHOT_SECONDS.raw().is_some();
        let profile_file = match PROFILE.raw() {
            Some(value) if value == "only" => ProfileFile::Only,
            _ if PROFILE.switch().unwrap_or(by_default) => ProfileFile::Beside,
            _ => ProfileFile::No,
        };
        // MPI and CUPTI call back at times of their own, so this lives as long as the process.
        let recorder = Recorder::start(out.launcher(), profile_file != ProfileFile::No);
        let (region_levels, sequence) = (RegionLevels::default(), startup.sequence);
        let publisher: &Publisher<V> =
            Box::leak(Box::new(Publisher { recorder, view, profile_file, region_levels, sequence }));
        kokkoscope_mpi::time_calls(&publisher.recorder);
        if kokkoscope_mpi::wants_partial_reports() {
            kokkoscope_mpi::report_at_abort();
        }
        publisher.recorder.timer().start(&publisher.recorder);
        Self { publisher, rank_merge: RankMerge::start(V::NAME, publisher, out, false) }
    }

    fn report(&self, out: &Output) -> io::Result<()> {
        if out.occasion() == Occasion::Finalize {
            world::ask();
        }
        let open = self.publisher.recorder.frames.report(out.occasion());
        let profile = self.publisher.take_profile(out.occasion(), open);
        self.rank_merge.report(self.publisher, profile, out)
    }

    fn process_ends(&self) {
        self.rank_merge.process_ends();
    }

    fn wants_fences(&self, backend: Backend) -> bool {
        self.publisher.recorder.wants_fences(backend)
    }

    fn arguments(&self, words: &[String]) {
        self.publisher.view.arguments(words);
    }

    #[inline(always)]
    fn fast_event(&self, event: FastEvent<'_>) -> Option<KernelId> {
        if let FastEvent::Begin(kind, ..) = event
            && (self.rank_merge.waits_for_mpi()
                || kind == FrameType::Region && self.publisher.region_levels.are_followed())
        {
            return None;
        }
        self.publisher.recorder.fast_event(event)
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        self.rank_merge.notice_mpi(&event);
        let id = self.publisher.recorder.event(event);
        self.publisher.region_levels.follow(event, &self.publisher.recorder);
        id
    }
}
