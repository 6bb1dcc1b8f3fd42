//! All that is kept of the GPUs' records.

use super::idle::{Idle, Work};
use super::rows::{self, DeviceRow, DeviceRows, Launch, Names};
use super::windows::{Durations, Windows};
use crate::row::{ThreadNode, ThreadRow};
use hashbrown::HashMap;
use kokkoscope_common::Label;
use kokkoscope_common::clock::Reading;
use kokkoscope_gpu::Operation;
use kokkoscope_profile::Slice;
use std::hash::Hash;
use std::time::SystemTime;

#[derive(Clone)]
pub struct GpuTimes {
    pub rows: DeviceRows,
    /// Only a detailed run explains the idle time.
    pub idle: Option<Idle>,
    pub windows: Windows,
}

fn all_durations<'a>(
    rows: &'a mut DeviceRows,
    idle: &'a mut Option<Idle>,
) -> impl Iterator<Item = (ThreadRow, &'a mut Durations)> {
    let of_idle =
        idle.iter_mut().flat_map(|idle| &mut idle.rows).map(|(key, durations)| (key.thread_row, durations));
    rows.iter_mut().map(|((thread_node, _), row)| ((*thread_node).into(), &mut row.durations)).chain(of_idle)
}

impl GpuTimes {
    pub fn new(explains_idle_since: Option<u64>) -> Self {
        Self {
            rows: DeviceRows::new(),
            idle: explains_idle_since.map(Idle::since),
            windows: Windows::default(),
        }
    }

    pub fn add<'a>(
        &mut self,
        names: &mut Names,
        now: Reading,
        work: impl Iterator<Item = (Option<Launch>, &'a Operation<Label<'a>>)>,
    ) {
        // Counting back from now keeps a drift between the two clocks from adding up.
        let unix_ns = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let in_ticks = |ns: u64| {
            now.ticks.saturating_add_signed((ns.wrapping_sub(unix_ns) as i64 as f64 / now.ns_per_tick) as i64)
        };
        for (launch, work) in work.filter(|(launch, _)| launch.is_none_or(|it| it.is_in_window)) {
            rows::add(&mut self.rows, names, launch, work);
            if let Some(idle) = &mut self.idle {
                let (start, end) = (in_ticks(work.start_unix_ns), in_ticks(work.end_unix_ns));
                idle.add(Work {
                    gpu: work.device,
                    start,
                    end,
                    launch: launch.map(|it| (it.thread_node.thread, it.ticks)),
                });
            }
        }
    }

    /// `counts` has the calls of every frame and gap so far.
    pub fn open_window(&mut self, counts: &[(ThreadRow, Slice)], is_cut_short: bool) {
        if let Some(idle) = &mut self.idle {
            idle.attribute_all(None);
        }
        self.windows.open(counts, all_durations(&mut self.rows, &mut self.idle), is_cut_short);
    }

    /// Accounts for all time up to now. Only sampled timing has `counts`.
    pub fn finish(&mut self, counts: Option<&[(ThreadRow, Slice)]>, now: u64, lacks_records: bool) {
        if !self.windows.is_closed {
            if let Some(idle) = &mut self.idle {
                idle.attribute_all(Some(now));
            }
            if let Some(counts) = counts {
                self.windows.close(counts, now);
            }
        }
        if let Some(counts) = counts {
            self.open_window(counts, lacks_records);
            self.windows.finish(all_durations(&mut self.rows, &mut self.idle));
        }
    }

    /// Gives a frame that no window saw the mean of the frames with its label in other regions and threads.
    /// `finish` must come first.
    pub fn estimate_by_label<K: Hash + Eq>(&mut self, name_of: impl Fn(ThreadNode) -> Option<K>) {
        let mut known = HashMap::<K, (u64, [f64; 2], &DeviceRow)>::new();
        for ((thread_node, _), row) in self.rows.iter().filter(|((_, own_name), _)| own_name.is_none()) {
            let (Some(name), calls @ 1..) =
                (name_of(*thread_node), self.windows.calls_if_seen((*thread_node).into()))
            else {
                continue;
            };
            let (all_calls, sums, heaviest) = known.entry(name).or_insert((0, [0.0; 2], row));
            let own = row.durations.sums();
            (*all_calls, *sums) = (*all_calls + calls, [sums[0] + own[0], sums[1] + own[1]]);
            *heaviest = if own[1] > heaviest.durations.sums()[1] { row } else { heaviest };
        }
        let estimate = |(thread_node, calls): (ThreadNode, Slice)| {
            let (all_calls, sums, heaviest) = known.get(&name_of(thread_node)?)?;
            let mut row = DeviceRow { durations: Durations::default(), by_gpu: heaviest.by_gpu.clone() };
            row.durations.estimate(&calls, sums.map(|sum| sum / *all_calls as f64));
            Some(((thread_node, None), row))
                .filter(|(key, row)| row.durations.unseen.is_used() && !self.rows.contains_key(key))
        };
        let estimates = Vec::from_iter(self.windows.never_seen().filter_map(estimate));
        drop(known);
        self.rows.extend(estimates);
    }

    /// The estimated time of all work, divided by the time that windows saw.
    pub fn extrapolation(&self) -> f64 {
        let sum = |of: fn(&Durations) -> Slice| {
            self.rows.values().map(|row| of(&row.durations).total as f64).sum::<f64>()
        };
        1.0 + sum(|it| it.unseen.sum()) / sum(|it| it.seen.sum()).max(1.0)
    }
}
