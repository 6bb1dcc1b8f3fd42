//! The `Tool` that every view of a profile shares.

mod anomalies;
mod publisher;
mod region_peaks;
mod selectors;
mod view;

use crate::recorder::Recorder;
use kokkoscope_common::frames::FastEvent;
use kokkoscope_common::settings::of_command::PROFILE;
use kokkoscope_common::{
    Backend, Event, FrameType, KernelId, Occasion, Output, Setting, Startup, Tool, settings,
};
use kokkoscope_gpu::Consumer;
use kokkoscope_mpi::{RankMerge, world};
use publisher::{ProfileFile, Publisher};
use region_peaks::RegionPeaks;
use std::io;

pub use view::ProfileView;

/// Records a run and shows it through `V`. Pass it to `export_tool!`.
pub struct Recording<V: 'static> {
    publisher: &'static Publisher<V>,
    rank_merge: RankMerge,
}

impl<V: ProfileView> Tool for Recording<V> {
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
        // MPI and CUPTI call back at times of their own, so the recorder lives as long as the process.
        let recorder = Recorder::start(out.launcher(), profile_file != ProfileFile::No);
        let (region_peaks, sequence) = (RegionPeaks::default(), startup.sequence);
        let publisher: &Publisher<V> =
            Box::leak(Box::new(Publisher { recorder, view, profile_file, region_peaks, sequence }));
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
                || kind == FrameType::Region && self.publisher.region_peaks.are_followed())
        {
            return None;
        }
        self.publisher.recorder.fast_event(event)
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        self.rank_merge.notice_mpi(&event);
        let id = self.publisher.recorder.event(event);
        self.publisher.region_peaks.follow(event, &self.publisher.recorder);
        id
    }
}
