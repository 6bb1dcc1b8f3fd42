//! What the sampler saw a thread do in its frames and gaps.

use crate::call_stats::TickScale;
use crate::sampler::Usage;
use kokkoscope_profile::usage::{AFTER_PYTHON, BLOCKED, IN_PYTHON, IN_SYSTEM, PAGE_FAULTS, RUNNING};
use kokkoscope_profile::{Measure, Owner};

pub fn measure(usage: &Usage, owner: Owner, scale: &TickScale) -> impl Iterator<Item = Measure> + use<> {
    let times = [
        (&*RUNNING, &usage.running),
        (&*IN_SYSTEM, &usage.in_system),
        (&*BLOCKED, &usage.blocked),
        (&*IN_PYTHON, &usage.in_python),
        (&*AFTER_PYTHON, &usage.after_python),
    ];
    let times = times.map(|(metric, stats)| (metric, stats.sum().total, stats.results(scale, 1.0).1));
    let faults = (&*PAGE_FAULTS, usage.page_faults.sum().bytes, usage.page_faults.in_ns(scale).1);
    let all = times.into_iter().chain([faults]).filter(|(_, value, _)| *value > 0);
    all.map(move |(metric, value, history)| Measure { metric: metric.clone(), owner, value, history })
}
