//! Profile sections: stopwatches that any thread may start and stop, in any order.

use crate::tally::Tally;
use crate::tree::{MAX_ROWS, OTHER_LABELS, TOO_MANY_LABELS};
use hashbrown::HashMap;
use kokkoscope_common::clock::Reading;
use kokkoscope_common::{Label, MAX_DEPTH, warnings};
use kokkoscope_profile::{Section, Stats};
use std::collections::BTreeMap;

/// Sections of one label share an id, so making and destroying them takes no memory.
#[derive(Default)]
pub struct Sections {
    ids: HashMap<Vec<u8>, u32>,
    stopwatches: Vec<Stopwatch>,
}

#[derive(Default)]
struct Stopwatch {
    tally: Tally,
    starts: Vec<u64>,
    /// How many sections share it. Each can run once at a time.
    sections: usize,
}

impl Sections {
    pub fn create(&mut self, label: Label<'_>) -> u32 {
        let mut label = label.bytes();
        if self.ids.len() >= MAX_ROWS && !self.ids.contains_key(label) {
            warnings::count(TOO_MANY_LABELS);
            label = OTHER_LABELS.as_bytes();
        }
        let id = *self.ids.entry_ref(label).or_insert_with(|| {
            self.stopwatches.push(Stopwatch::default());
            self.stopwatches.len() as u32 - 1
        });
        self.stopwatches[id as usize].sections += 1;
        id
    }

    pub fn start(&mut self, id: u32, now: u64) {
        match self
            .stopwatches
            .get_mut(id as usize)
            .filter(|stopwatch| stopwatch.starts.len() < stopwatch.sections.min(MAX_DEPTH))
        {
            Some(stopwatch) => stopwatch.starts.push(now),
            None => warnings::count(UNBALANCED),
        }
    }

    pub fn stop(&mut self, id: u32, now: u64) {
        let stopwatch = self.stopwatches.get_mut(id as usize);
        match stopwatch.and_then(|stopwatch| Some((stopwatch.starts.pop()?, stopwatch))) {
            Some((start, stopwatch)) => stopwatch.tally.add_call(now.saturating_sub(start)),
            None => warnings::count(UNBALANCED),
        }
    }

    /// A section that is destroyed while it runs stops there.
    pub fn destroy(&mut self, id: u32, now: u64) {
        let Some(stopwatch) = self.stopwatches.get_mut(id as usize) else { return };
        stopwatch.sections = stopwatch.sections.saturating_sub(1);
        if stopwatch.starts.len() > stopwatch.sections {
            self.stop(id, now);
        }
    }

    /// Running sections are timed up to the reading.
    pub fn snapshot(&self, clock: &Reading) -> Vec<Section> {
        let mut by_name = BTreeMap::<String, Stats>::new();
        for (label, &id) in &self.ids {
            let Stopwatch { mut tally, ref starts, .. } = self.stopwatches[id as usize];
            starts.iter().for_each(|&start| tally.add_call(clock.ticks.saturating_sub(start)));
            by_name.entry(Label::new(label).name()).or_default().add(&tally.stats(clock));
        }
        by_name.into_iter().map(|(name, host)| Section { name, host }).collect()
    }
}

const UNBALANCED: &str =
    "a profile section is unknown, or its starts and stops do not pair; the event is ignored";
