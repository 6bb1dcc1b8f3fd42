//! Sets of ranks, and of cores, which have the same type.

use kokkoscope_profile::RankSet;

pub(crate) fn union<'a>(sets: impl IntoIterator<Item = &'a RankSet>) -> RankSet {
    let mut all = RankSet::default();
    for set in sets {
        all.add(set);
    }
    all
}
