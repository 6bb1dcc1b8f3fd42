//! The time of the profile sections of each name.

use crate::call_stats::{CallStats, TickScale};
use crate::row::{MAX_LABEL_BYTES, MAX_ROWS};
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{LabelId, LabelTable, OTHER_LABELS, fold_label};
use kokkoscope_common::{Event, KernelId, Label, Sections, warnings};
use kokkoscope_profile::Section;

const UNPAIRED: &str =
    "a profile section is unknown, or its starts and stops do not pair; the event is ignored";

#[derive(Default)]
pub struct SectionTimes {
    /// Each section has its label and its latest start.
    sections: Sections<(LabelId, u64)>,
    stats: LabelTable<CallStats>,
    names: usize,
}

impl SectionTimes {
    pub fn follow(&mut self, event: Event<'_>) -> KernelId {
        let (stats, mut label_id) = (&mut self.stats, 0);
        if let Event::CreateSection(label) = event {
            let has_room = !stats.has_reached(MAX_ROWS, MAX_LABEL_BYTES) || stats.find(label).is_some();
            if !has_room {
                fold_label();
            }
            let label = if has_room { label } else { Label::new(OTHER_LABELS.1.as_bytes()) };
            label_id = stats.find(label).unwrap_or_else(|| stats.insert(label, CallStats::default()));
            self.names = self.names.max(label_id as usize);
        }
        let mut is_paired = !matches!(event, Event::StartSection(_) | Event::StopSection(_));
        let rows = self.names;
        let switch = |_, (label, start): &mut (LabelId, u64), starts| {
            is_paired = true;
            if starts { *start = ticks() } else { stats.value_mut(*label).add_call(*start, ticks(), rows) }
        };
        let id = self.sections.follow(event, |_| (label_id, 0), switch);
        if !is_paired {
            warnings::count(UNPAIRED);
        }
        id
    }

    /// Running sections are timed up to the reading.
    pub fn snapshot(&self, scale: &TickScale) -> Vec<Section> {
        let mut stats = self.stats.clone();
        for (_, &(label, start)) in self.sections.running() {
            stats.value_mut(label).add_call(start, scale.reading.ticks, self.names);
        }
        let section = |(label, stats): (Label<'_>, &CallStats)| {
            let (host, history) = stats.in_ns(scale);
            Section { name: label.name(), host, history }
        };
        stats.iter().map(section).collect()
    }
}
