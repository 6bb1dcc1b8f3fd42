//! Merges profiles up a binomial tree of ranks, and sends an acknowledgement back down.

use crate::channel::Channel;
use crate::library::Mpi;
use kokkoscope_profile::formats::file;
use kokkoscope_profile::{Merger, Profile};
use std::time::Duration;

pub enum Outcome {
    /// This is rank 0, with the profile of all ranks.
    Merged(Box<Profile>),
    /// Rank 0 has this rank's results.
    Delivered,
}

/// A rank's children differ from it in one bit below its lowest.
fn children(rank: u32, size: u32) -> impl Iterator<Item = u32> {
    (0..rank.trailing_zeros()).map(move |bit| rank | 1 << bit).take_while(move |&child| child < size)
}

fn parent(rank: u32) -> Option<u32> {
    rank.checked_sub(1).map(|below| rank & below)
}

/// `None` if the ranks do not all arrive within `limit`, or do not finish within another.
pub fn reduce(
    mpi: &Mpi,
    (rank, size): (u32, u32),
    tag: u16,
    own: Profile,
    limit: Duration,
) -> Option<Outcome> {
    let channel = Channel::open(mpi, tag, limit)?;
    let mut merger = Merger::default();
    merger.add(own);
    for child in children(rank, size) {
        merger.add(file::read(&channel.receive(child)?).ok()?);
    }
    let outcome = match parent(rank) {
        None => Outcome::Merged(Box::new(merger.finish())),
        Some(parent) => {
            if !channel.send(parent, file::to_bytes(&merger.finish())) {
                return None;
            }
            channel.receive(parent).map(|_| Outcome::Delivered)?
        }
    };
    for child in children(rank, size) {
        // A child that gets no acknowledgement writes its own results as well, which loses nothing.
        if !channel.send(child, Vec::new()) {
            return Some(outcome);
        }
    }
    channel.close();
    Some(outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rank_but_the_root_is_the_child_of_its_parent_only() {
        for size in [1, 2, 7, 16, 1000] {
            let mut edges: Vec<_> = (0..size)
                .flat_map(|rank| children(rank, size).map(move |child| (child, Some(rank))))
                .collect();
            edges.sort_unstable();
            assert_eq!(edges, (1..size).map(|rank| (rank, parent(rank))).collect::<Vec<_>>());
        }
    }
}
