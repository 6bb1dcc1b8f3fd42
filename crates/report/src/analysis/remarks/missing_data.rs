//! Says what a run's files lack. A report warns of it, and a gate refuses what it would have to take on trust.

use crate::analysis::Analysis;
use kokkoscope_profile::{Gap, Node, RankSet, Timing};

impl Analysis<'_> {
    /// Says why the figures do not stand even for the ranks that the run has, if that is so.
    pub(crate) fn why_unreliable(&self) -> Option<String> {
        let damaged = || self.report.damaged.warnings().into_iter().next();
        let untimed = || (!self.has_times()).then(|| "It has no times: add --tool stack".into());
        self.partial().or_else(damaged).or_else(untimed).or_else(|| self.profile.held_back_by.sentence())
    }

    /// Says why the counts cannot be held to a limit, if that is so.
    pub(crate) fn why_incomplete(&self) -> Option<String> {
        self.why_unreliable().or_else(|| self.missing_ranks())
    }

    /// Says why the run cannot be compared with another, if that is so. Some ranks of a job may never use
    /// Kokkos, so only a gate needs them all.
    pub fn why_not_comparable(&self, is_gated: bool) -> Option<String> {
        let is_stopped = self.profile.timing.contains(&Timing::Stopped);
        let stopped =
            || is_stopped.then(|| "CUPTI failed, so the times of GPU kernels are not known.".into());
        let why = if is_gated { self.why_incomplete() } else { self.why_unreliable() };
        why.or_else(|| self.dropped_records()).or_else(stopped)
    }

    fn partial(&self) -> Option<String> {
        let partial = self.profile.partial.as_ref()?;
        let rank = if self.has_ranks() { format!(" on rank {}", partial.rank) } else { String::new() };
        let inside = if partial.open.is_empty() { "" } else { ", inside: " };
        Some(format!("Partial profile ({}{rank}){inside}{}", partial.cause, partial.open.join(" > ")))
    }

    fn missing_ranks(&self) -> Option<String> {
        let (run, scope) = (&self.profile.run, &self.report.scope);
        let missing = run.ranks.missing(run.size);
        let is_all = scope.rank.is_none() && !(scope.is_loop && self.ranks_without_loop().is_some());
        (is_all && !missing.is_empty()).then(|| {
            let all = missing.count() + run.ranks.count();
            format!("Missing ranks: {missing} ({} of {all})", missing.count())
        })
    }

    /// Returns the ranks that have no loop although others have one.
    pub(crate) fn ranks_without_loop(&self) -> Option<RankSet> {
        let mut ranks = RankSet::default();
        for rank in self.report.ranks.iter().filter(|it| it.loop_unix_ns.is_none()) {
            ranks.add(&RankSet::one(rank.rank));
        }
        (self.report.phases.is_some() && !ranks.is_empty()).then_some(ranks)
    }

    fn dropped_records(&self) -> Option<String> {
        let dropped = self.profile.device?.dropped_records;
        (dropped > 0).then(|| format!("{dropped} device records were dropped, so GPU times are too low."))
    }

    /// Lists what a reader must know before trusting the numbers.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let (profile, part) = (self.profile, self.loop_or_whole());
        let mut warnings = Vec::from_iter(self.partial());
        warnings.extend(self.report.damaged.warnings());
        warnings.extend(
            self.ranks_without_loop()
                .map(|it| format!("Ranks without a loop are left out of its figures: {it}")),
        );
        warnings.extend(self.missing_ranks());
        warnings.extend(
            profile.held_back_by.sentence().map(|it| it + " For gaps and advice, let all of them pass."),
        );
        warnings.extend(self.dropped_records());
        let not_counted = profile.traffic.as_ref().and_then(|it| it.not_counted.as_ref());
        warnings.extend(not_counted.map(|why| format!("No traffic was counted: {why}.")));
        let is_partly_timed = |row: &Node| row.device.is_some() && row.has_untimed_calls();
        let is_narrowed = profile.window.is_some();
        let cases = [
            (
                profile.has_history_of_slowest_rank() && (self.steady_loop().is_some() || is_narrowed),
                "An earlier release merged these ranks. The figures of a loop or window take all ranks to keep \
                 in step with the slowest, and are wrong where they did not.",
            ),
            (
                profile.gaps.len() >= Gap::MOST && part.share(part.host.outside - part.host.gaps) >= 0.01,
                "There are too many different gaps to name, so their times and the advice on them are too low. \
                 Give the regions of all steps one name.",
            ),
            (
                self.has_ranks() && self.rows.iter().any(is_partly_timed),
                "Some kernels or copies were sampled on only some ranks, so their means are too low \
                 and their imbalance is not known.",
            ),
            (
                profile.lacks_allocations,
                "The memory of views is not known: the program has set its own callbacks for allocations, and Kokkos \
                 calls only one. To see it, take out the program's calls of set_allocate_data_callback and \
                 set_deallocate_data_callback.",
            ),
            (
                profile.timing.contains(&Timing::Stopped) && profile.device.is_some(),
                "CUPTI failed on some ranks, so the means of GPU times are too low.",
            ),
        ];
        warnings.extend(cases.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()));
        warnings.extend(self.checker_results().flat_map(|check| check.warnings(is_narrowed)));
        warnings.extend(self.report.notes.iter().cloned());
        warnings
    }
}
