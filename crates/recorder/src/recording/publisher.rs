//! Completes a profile, and writes it as a file, as text or in the view's own format.

use super::region_peaks::RegionPeaks;
use super::view::ProfileView;
use super::{anomalies, selectors};
use crate::recorder::Recorder;
use kokkoscope_common::runtime::is_worker;
use kokkoscope_common::{Occasion, Output, process, warnings};
use kokkoscope_mpi::{Participant, world};
use kokkoscope_profile::formats::file;
use kokkoscope_profile::{Profile, liveness};
use std::io;

#[derive(Clone, Copy, PartialEq)]
pub enum ProfileFile {
    No,
    Beside,
    Only,
}

pub struct Publisher<V> {
    pub recorder: Recorder,
    pub view: V,
    pub profile_file: ProfileFile,
    pub region_peaks: RegionPeaks,
    /// This library's position in the list of tools.
    pub sequence: i32,
}

impl<V: ProfileView> Publisher<V> {
    pub fn take_profile(&self, occasion: Occasion, open: Vec<String>) -> Profile {
        // A pool of processes ends its idle workers with SIGTERM, so the profile of such a worker is complete.
        let is_dismissed = is_worker() && occasion == Occasion::Signal("SIGTERM") && open.is_empty();
        let occasion = if is_dismissed { Occasion::Exit } else { occasion };
        let left_open = if occasion.partial_cause().is_none() { open.clone() } else { Vec::new() };
        let mut profile = self.recorder.profile(occasion, open);
        anomalies::note_open_regions(&mut profile, left_open);
        // The timer does not ask for allocations.
        if V::LEAVES_PROFILE_TO.is_none() {
            profile.lacks_allocations = anomalies::lacks_allocations(&profile);
            profile.allocates_nothing = profile.spaces.is_empty() && !profile.lacks_allocations;
        }
        self.region_peaks.add_to(&mut profile, &self.recorder);
        world::set_rank_and_size(&mut profile.run);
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

impl<V: ProfileView> Participant for Publisher<V> {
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
                if let Some(line) = out.occasion().partial_log_line(open) {
                    out.print_stderr(line)?;
                }
                if is_due && let Some(sentence) = profile.held_back_by.sentence() {
                    out.print_stderr(format!("KokkosP: {sentence}\n"))?;
                }
                Ok(())
            }
            _ => self.print(profile, out),
        }
    }

    fn save_before_merge(&self, profile: &Profile, out: &Output) {
        if self.profile_file != ProfileFile::No
            && let Err(error) = self.write_profile(profile, out)
        {
            warnings::warn_of(&error);
        }
    }

    fn print(&self, profile: &Profile, out: &Output) -> io::Result<()> {
        out.print_naming(profile.open_frames(), self.view.text(profile, out))
    }
}
