//! The most memory that was in use when each region began.
//!
//! The peak of a region is either this, or is reached by an allocation inside it, which `builder` finds. A
//! space's size changes only at an allocation or free, so a region takes the memory's lock only if there has
//! been one since it last began.

use crate::recorder::Recorder;
use crate::row::{MAX_LABEL_BYTES, MAX_ROWS};
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::LabelTable;
use kokkoscope_common::{Event, Label, PerThread, ThreadState, lock};
use kokkoscope_profile::{Join, Peak, Profile, RegionPeak};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct RegionPeaks {
    /// The number of allocations and frees so far.
    changes: AtomicU64,
    threads: PerThread<Regions>,
}

struct Regions(LabelTable<Found>);

#[derive(Default)]
struct Found {
    /// The number of changes when the region last read the sizes.
    changes: u64,
    /// For each space: the most bytes, and the ticks at which they were found.
    highest: Vec<(u64, u64)>,
}

impl ThreadState for Regions {
    fn new(_: usize) -> Self {
        Self(LabelTable::default())
    }
}

impl RegionPeaks {
    /// The recorder must have taken the event already.
    #[inline(always)]
    pub fn follow(&self, event: Event<'_>, recorder: &Recorder) {
        match event {
            Event::Allocate(_) | Event::Deallocate(_) if recorder.is_detailed => {
                self.changes.fetch_add(1, Relaxed);
            }
            Event::PushRegion(label) => {
                if let changes @ 1.. = self.changes.load(Relaxed) {
                    self.threads.with(|regions| regions.update(label, changes, recorder));
                }
            }
            _ => {}
        }
    }

    /// Whether `follow` needs to see the start of a region.
    #[inline(always)]
    pub fn are_followed(&self) -> bool {
        self.changes.load(Relaxed) > 0
    }

    pub fn add_to(&self, profile: &mut Profile, recorder: &Recorder) {
        let (clock, rank) = (recorder.clock.read(), profile.run.ranks.first());
        let spaces = lock(&recorder.memory).space_names();
        self.threads.visit(|Regions(regions)| {
            for (label, found) in regions.iter() {
                for (space, &(bytes, at)) in spaces.iter().zip(&found.highest) {
                    let (region, space, peak) = (label.name(), space.clone(), Peak { bytes, rank });
                    let at_ns = clock.ns(at.saturating_sub(recorder.clock.start_ticks));
                    profile.region_peaks.push(RegionPeak { region, space, peak, at_ns });
                }
            }
        });
        profile.sum_rows(Join::Calls);
    }
}

impl Regions {
    #[inline]
    fn update(&mut self, label: Label<'_>, changes: u64, recorder: &Recorder) {
        let id = match self.0.find(label) {
            Some(id) => id,
            None if self.0.has_reached(MAX_ROWS, MAX_LABEL_BYTES) => return,
            None => self.0.insert(label, Found::default()),
        };
        let found = self.0.value_mut(id);
        if std::mem::replace(&mut found.changes, changes) == changes {
            return;
        }
        for (space, bytes) in lock(&recorder.memory).sizes().enumerate() {
            match found.highest.get_mut(space) {
                Some(highest) if highest.0 >= bytes => {}
                Some(highest) => *highest = (bytes, ticks()),
                None => found.highest.push((bytes, ticks())),
            }
        }
    }
}
