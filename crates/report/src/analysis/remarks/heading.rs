//! The lines that head a report: its title, the GPU's use, and notices about the binaries.

use crate::analysis::Analysis;
use crate::units;

/// The locations of this many rows decide whether a report opens with a notice about its binaries.
const ROWS_FOR_NOTICES: usize = 20;

impl<'a> Analysis<'a> {
    pub(crate) fn program(&self) -> &'a str {
        let program = self.profile.run.program.as_str();
        program.rsplit('/').find(|part| !part.is_empty()).unwrap_or("Kokkos program")
    }

    /// Returns text such as `app, 4 ranks`, followed by what the report is narrowed to.
    pub(crate) fn title(&self) -> String {
        let (profile, time) = (self.profile, |ns| units::time(ns as f64));
        let parts = [
            Some(self.program().into()),
            self.has_ranks().then(|| format!("{} ranks", profile.processes())),
            self.report.scope.rank.map(|rank| format!("rank {rank}")),
            profile.region.as_ref().map(|region| format!("region {region}")),
            (self.phase_name == "loop").then(|| "the loop".into()),
            profile
                .window
                .filter(|_| self.report.scope.window.is_some() || self.phase_name == "window")
                .map(|(from, to)| format!("from {} to {}", time(from), time(to))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    /// Says why the heaviest rows have no lines, if that is so.
    pub(crate) fn notices(&self) -> Vec<String> {
        // The resolver has notices only on the stacks that it has been asked for.
        for row in self.loop_or_whole().rows.iter().take(ROWS_FOR_NOTICES) {
            self.locations.of(row.stack);
        }
        self.locations.notices()
    }

    /// Lists the GPU's use and all warnings, for formats that have only one place for remarks.
    pub(crate) fn brief_remarks(&self) -> Vec<String> {
        self.gpu_use().into_iter().chain(self.warnings()).collect()
    }

    pub(crate) fn gpu_use(&self) -> Option<String> {
        let device = self.profile.device?;
        let (busy, idle) = (self.mean(device.busy_ns), self.mean(device.idle_ns));
        let idle_share =
            units::marked(self.profile.is_sampled(), units::percent(units::ratio(idle, busy + idle)));
        let dropped = units::counted(device.dropped_records as f64, "dropped record");
        let [busy, idle] = [busy, idle].map(|ns| self.device_time(ns));
        Some(format!("GPU busy {busy}, idle {idle} ({idle_share}), {dropped}"))
    }
}
