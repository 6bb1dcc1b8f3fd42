//! The time of the profile sections of each name.

use crate::call_stats::{Scale, Tally};
use crate::row::{MAX_LABEL_BYTES, MAX_ROWS};
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{LabelId, LabelTable, OTHER_LABELS, fold_label};
use kokkoscope_common::{Event, KernelId, Label, Sections, warnings};
use kokkoscope_profile::Section;

const UNPAIRED: &str =
    "a profile section is unknown, or its starts and stops do not pair; the event is ignored";

#[derive(Default)]
pub struct SectionTimes {
    /// Each with its label and its latest start.
    sections: Sections<(LabelId, u64)>,
    tallies: LabelTable<Tally>,
    names: usize,
}

impl SectionTimes {
    pub fn follow(&mut self, event: Event<'_>) -> KernelId {
        let (tallies, mut label_id) = (&mut self.tallies, 0);
        if let Event::CreateSection(label) = event {
            let has_room = !tallies.has_reached(MAX_ROWS, MAX_LABEL_BYTES) || tallies.find(label).is_some();
            if !has_room {
                fold_label();
            }
            let label = if has_room { label } else { Label::new(OTHER_LABELS.1.as_bytes()) };
            label_id = tallies.find(label).unwrap_or_else(|| tallies.insert(label, Tally::default()));
            self.names = self.names.max(label_id as usize);
        }
        let mut is_paired = !matches!(event, Event::StartSection(_) | Event::StopSection(_));
        let rows = self.names;
        let switch = |_, (label, start): &mut (LabelId, u64), starts| {
            is_paired = true;
            if starts { *start = ticks() } else { tallies.value_mut(*label).add_call(*start, ticks(), rows) }
        };
        let id = self.sections.follow(event, |_| (label_id, 0), switch);
        if !is_paired {
            warnings::count(UNPAIRED);
        }
        id
    }

    /// Running sections are timed up to the reading.
    pub fn snapshot(&self, scale: &Scale) -> Vec<Section> {
        let mut tallies = self.tallies.clone();
        for (_, &(label, start)) in self.sections.running() {
            tallies.value_mut(label).add_call(start, scale.reading.ticks, self.names);
        }
        let section = |(label, tally): (Label<'_>, &Tally)| {
            let (host, history) = tally.timed(scale);
            Section { name: label.name(), host, history }
        };
        tallies.iter().map(section).collect()
    }
}
