//! A comparison for scripts.

use super::change::Change;
use super::exact::{CountComparison, cause_of_peak};
use super::side::steps;
use super::verdict::Comparison;
use serde_json::{Value, json};

impl Comparison<'_> {
    pub fn json(&self) -> Value {
        let [old, new] = [0, 1].map(|at| {
            let (side, origin) = (&self.sides[at], &self.origins[at]);
            let run = side.main();
            json!({
                "command": origin.command,
                "path": origin.path,
                "program": run.profile.run.program,
                "runs": side.turns.len(),
                "ranks": run.profile.processes(),
                "steps": steps(run),
                "timing": run.profile.timing,
                "warnings": run.warnings(),
            })
        });
        let time = |change: &Change| {
            let [old, new] = change.values();
            json!({
                "kind": change.kind,
                "name": change.name,
                "short_name": change.short_name,
                "old_ns": old,
                "new_ns": new,
                "calls": change.calls,
                "runs_ns": change.samples,
                "percent": change.percent().filter(|_| !change.is_untimed.contains(&true)),
                "interval": change.interval,
                "verdict": self.verdict_of(change),
                "regression": self.fails(change),
                "place": change.is_large().then(|| self.location(change)),
            })
        };
        let peak = |change: &Change| {
            let ([old, new], cause) =
                (change.values(), cause_of_peak(&self.sides, &change.name, change.delta() > 0.0));
            json!({ "name": change.name, "old_bytes": old, "new_bytes": new, "cause": cause, "regression": self.fails(change) })
        };
        let is_sound = self.why_no_verdict().is_none();
        json!({
            "format": "kokkoscope-comparison",
            "version": 1,
            "verdict": self.verdict_of(self.headline()).filter(|_| is_sound),
            "verdict_of": self.headline().name,
            "fail_above": self.threshold.map(|threshold| threshold.percent),
            "regressions": is_sound.then(|| self.failures().count()),
            "by_turns": self.by_turns,
            "old": old,
            "new": new,
            "times": Vec::from_iter(self.rows.times().map(time)),
            "counts": CountComparison::all(&self.sides),
            "peak_memory": Vec::from_iter(self.rows.memory.iter().map(peak)),
        })
    }
}
