//! The time of the profile sections of each name.

use crate::tally::Tally;
use crate::tree::{MAX_LABEL_BYTES, MAX_ROWS};
use kokkoscope_common::clock::{Reading, ticks};
use kokkoscope_common::frames::{LabelId, LabelTable, OTHER_LABELS, fold_label};
use kokkoscope_common::{Event, KernelId, Label, Sections, warnings};
use kokkoscope_profile::{Section, Stats};
use std::collections::BTreeMap;

const UNPAIRED: &str =
    "a profile section is unknown, or its starts and stops do not pair; the event is ignored";

#[derive(Default)]
pub struct SectionTimes {
    /// Each with its label and its latest start.
    sections: Sections<(LabelId, u64)>,
    tallies: LabelTable<Tally>,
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
        }
        let mut is_paired = !matches!(event, Event::StartSection(_) | Event::StopSection(_));
        let switch = |_, (label, start): &mut (LabelId, u64), starts| {
            is_paired = true;
            if starts {
                *start = ticks()
            } else {
                tallies.value_mut(*label).add_call(ticks().saturating_sub(*start))
            }
        };
        let id = self.sections.follow(event, |_| (label_id, 0), switch);
        if !is_paired {
            warnings::count(UNPAIRED);
        }
        id
    }

    /// Running sections are timed up to the reading.
    pub fn snapshot(&self, clock: &Reading) -> Vec<Section> {
        let (mut tallies, mut by_name) = (self.tallies.clone(), BTreeMap::<String, Stats>::new());
        for (_, &(label, start)) in self.sections.running() {
            tallies.value_mut(label).add_call(clock.ticks.saturating_sub(start));
        }
        tallies
            .iter()
            .for_each(|(label, tally)| by_name.entry(label.name()).or_default().add(&tally.stats(clock)));
        by_name.into_iter().map(|(name, host)| Section { name, host }).collect()
    }
}
