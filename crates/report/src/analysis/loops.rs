//! The loops of a run, and the words for their steps: what was counted, and what else could have been.

use crate::analysis::Analysis;
use crate::units::{count, counted};
use kokkoscope_profile::{OtherLevel, SteadyLoop};

impl<'a> Analysis<'a> {
    pub(crate) fn steady_loop(&self) -> Option<&'a SteadyLoop> {
        self.steady
    }

    /// Gives the main loop and then the others. Without a loop, it gives the whole.
    pub(crate) fn loops(&self) -> impl Iterator<Item = &Self> {
        [self.loop_or_whole()].into_iter().chain(self.phases.iter().filter(|it| it.is_other_loop()))
    }

    pub(crate) fn is_other_loop(&self) -> bool {
        self.steady
            .zip(self.report.phases.as_ref())
            .is_some_and(|(own, phases)| !std::ptr::eq(own, &phases.steady))
    }

    /// Returns the main loop if there is one, and else the whole.
    pub(crate) fn loop_or_whole(&self) -> &Self {
        self.phases.first().unwrap_or(self)
    }

    /// Returns the short name of the frames that have this full name.
    pub(crate) fn marker(&self, name: &str) -> String {
        let node = self.report.profile.nodes.iter().find(|node| node.name == name);
        node.map_or(name.into(), |node| self.short_name(node))
    }

    fn level_in_words(&self, level: &OtherLevel) -> String {
        format!("{} of `{}`", counted(level.calls as f64, "call"), self.marker(&level.marker))
    }

    /// Returns text such as ``A step is a call of `force`. Other levels: 10 calls of `output`.``
    pub(crate) fn what_was_counted(&self, steady: &SteadyLoop) -> String {
        let list = |could_be_step: bool| {
            let levels = steady.levels.iter().filter(|it| it.could_be_step == could_be_step);
            Some(Vec::from_iter(levels.map(|it| self.level_in_words(it))).join("; "))
                .filter(|it| !it.is_empty())
        };
        let rivals =
            list(true).map(|levels| format!(" It could also be one of {levels}: --step NAME chooses."));
        let others = list(false).map(|levels| format!(" Other levels: {levels}."));
        format!(
            "A step is a call of `{}`.{}",
            self.marker(&steady.marker),
            String::from_iter(rivals.into_iter().chain(others))
        )
    }

    /// Gives the loops beside the main one.
    pub(crate) fn other_loops(&self) -> impl Iterator<Item = &'a SteadyLoop> + use<'a> {
        self.report.phases.iter().flat_map(|phases| &phases.others).flat_map(|other| &other.steady)
    }

    /// Lists what could be meant by a step, each with its count. The list is empty unless the step is in doubt:
    /// another level could be it, the run has several loops, or the ranks' counts differ twofold.
    pub(crate) fn candidates_for_step(&self) -> Vec<String> {
        let Some(steady) = self.steady_loop().filter(|_| self.report.scope.step.is_none()) else {
            return Vec::new();
        };
        let rivals = steady.levels.iter().filter(|it| it.could_be_step).map(|it| (&it.marker, it.calls));
        let others = Vec::from_iter(rivals.chain(self.other_loops().map(|it| (&it.marker, it.steps))));
        let steps = self.report.ranks.iter().map(|it| it.steps).filter(|&steps| steps > 0);
        let ranks_differ = steps.clone().min().zip(steps.max()).is_some_and(|(least, most)| least < most / 2);
        let main = (!others.is_empty() || ranks_differ).then_some((&steady.marker, steady.steps));
        let candidate = |(marker, calls): (&String, u64)| {
            format!("`{}`, with {} calls", self.marker(marker), count(calls as f64))
        };
        main.into_iter().chain(others).map(candidate).collect()
    }
}
