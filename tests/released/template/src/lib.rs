//! Lists the kernels that are launched most often: the first ones to fuse.

#![forbid(unsafe_code)]

use kokkoscope_common::{Kernel, KernelId, Label, Output, Setting, Startup, Tool, export_tool};
use std::{cmp::Reverse, collections::BTreeMap, sync::Mutex};

const ROWS: Setting =
    Setting::new("LAUNCH_COUNTER_ROWS", "a count", "How many kernels to list (default: 10).");

struct LaunchCounter {
    rows: usize,
    launches: Mutex<BTreeMap<Vec<u8>, u64>>,
}

impl Tool for LaunchCounter {
    const NAME: &str = "launch-counter";
    const ABOUT: &str = "Lists the kernels that are launched most often.";
    const SETTINGS: &[Setting] = &[ROWS];

    fn start(_: &Startup) -> Self {
        Self { rows: ROWS.number(1..=usize::MAX).unwrap_or(10), launches: Mutex::default() }
    }

    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId {
        *self.launches.lock().unwrap().entry(kernel.label.bytes().to_vec()).or_default() += 1;
        KernelId::default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        let mut rows = Vec::from_iter(self.launches.lock().unwrap().clone());
        rows.sort_by_key(|&(_, count)| Reverse(count));
        rows.truncate(self.rows);
        let lines = rows.iter().map(|(label, count)| format!("{count:8}  {}\n", Label::new(label)));
        out.print(format_args!("Launches  Kernel\n{}", String::from_iter(lines)))
    }
}

export_tool!(LaunchCounter: kernels);

#[cfg(test)]
mod tests;
