//! What a process had of its machine, and the metrics of what its threads were seen to do.

use crate::{Group, Layout, Metric, RankSet, Unit};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// The cores and GPUs of one process, and its use of them from the start of Kokkos.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub rank: u32,
    pub host: String,
    /// The busy threads: the main one, and those that wanted a core for a fifth of the time.
    pub threads: u32,
    /// The numbers of the cores that the busy threads may run on.
    pub cores: RankSet,
    /// The UUIDs of the GPUs in use.
    pub gpus: Vec<String>,
    pub wall_ns: u64,
    pub cpu_ns: u64,
    /// The time for which the busy threads were ready to run and had no core.
    pub core_wait_ns: u64,
    pub page_faults: u64,
}

fn hidden(name: &'static str, title: &'static str, unit: Unit) -> Metric {
    let group = Some(Group { title: "".into(), layout: Layout::Hidden, position: 0 });
    Metric { group, ..Metric::sum(name, title, unit) }
}

/// This metric and the next four are parts of the sampled calls of a gap. The time in the system is part of the
/// running time.
pub static RUNNING: LazyLock<Metric> =
    LazyLock::new(|| hidden("gap_running_ns", "running", Unit::Nanoseconds));
pub static IN_SYSTEM: LazyLock<Metric> =
    LazyLock::new(|| hidden("gap_system_ns", "in the system", Unit::Nanoseconds));
pub static BLOCKED: LazyLock<Metric> =
    LazyLock::new(|| hidden("gap_blocked_ns", "blocked", Unit::Nanoseconds));
pub static IN_PYTHON: LazyLock<Metric> =
    LazyLock::new(|| hidden("gap_python_ns", "in Python", Unit::Nanoseconds));
/// Python code ran just before these calls, and so it was not seen whether it ran in them too.
pub static AFTER_PYTHON: LazyLock<Metric> =
    LazyLock::new(|| hidden("gap_after_python_ns", "after Python", Unit::Nanoseconds));
/// The faults of the launching thread. A short frame or gap leaves its faults to the run.
pub static PAGE_FAULTS: LazyLock<Metric> =
    LazyLock::new(|| hidden("page_faults", "page faults", Unit::Count));
