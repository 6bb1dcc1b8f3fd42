//! The order of a kernel's instructions and its loops, as its traces show them.
//!
//! Addresses do not give that order, since the compiler rotates loops and moves rare branches away.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Loops that lie deeper are taken as one.
const DEEPEST_LOOPS: usize = 6;

type Edge = (u32, u32);

/// Each instruction comes after those that lead to it, and those of a loop are together.
pub struct ControlFlow {
    /// For each instruction, its position and the last position of the loop that it heads.
    spans: Vec<(u32, u32)>,
    executions: Vec<u32>,
    ordered: u32,
}

/// The lanes with the lowest value go next.
pub type Priority = (u32, Option<Reverse<u32>>);

impl ControlFlow {
    /// A path is the instructions that one lane ran, as numbers below `instructions`.
    pub fn of(paths: impl Iterator<Item = impl Iterator<Item = u32>>, instructions: usize) -> Self {
        // All paths start at one extra instruction, so that every loop has an entry.
        let start = instructions as u32;
        let (mut followers, mut executions) = (vec![Vec::new(); instructions + 1], vec![0; instructions + 1]);
        for path in paths {
            let mut from = start;
            for to in path {
                if !followers[from as usize].contains(&to) {
                    followers[from as usize].push(to);
                }
                executions[to as usize] += 1;
                from = to;
            }
        }
        let edges = (0..).zip(followers).flat_map(|(from, all)| all.into_iter().map(move |to| (from, to)));
        let mut flow = Self { spans: vec![(0, 0); instructions + 1], executions, ordered: 0 };
        flow.order(&Vec::from_iter(edges), 0);
        flow
    }

    /// Gives the instructions their positions. A strongly connected part of the graph is a loop, and its inner loops
    /// show once the edges to its head are removed.
    fn order(&mut self, edges: &[Edge], depth: usize) {
        let parts = kosaraju_scc(&DiGraphMap::<u32, ()>::from_edges(edges));
        let part_of = BTreeMap::from_iter(
            parts.iter().enumerate().flat_map(|(part, all)| all.iter().map(move |&it| (it, part))),
        );
        let (mut inner, mut entries) = (vec![Vec::new(); parts.len()], vec![Vec::new(); parts.len()]);
        for &(from, to) in edges {
            match part_of[&to] {
                part if part == part_of[&from] => inner[part].push((from, to)),
                part => entries[part].push(to),
            }
        }
        for ((part, mut inner), entries) in parts.iter().zip(inner).zip(entries).rev() {
            // Where a branch comes first in a loop, the head is the instruction that every round has.
            let head = entries.into_iter().max_by_key(|&it| self.executions[it as usize]).unwrap_or(part[0]);
            if part.len() > 1 && depth < DEEPEST_LOOPS {
                inner.retain(|&(_, to)| to != head);
                self.order(&inner, depth + 1);
            } else {
                for &instruction in [head].iter().chain(part.iter().filter(|&&it| it != head)) {
                    self.spans[instruction as usize] = (self.ordered, self.ordered);
                    self.ordered += 1;
                }
            }
            self.spans[head as usize].1 = self.ordered - 1;
        }
    }

    /// A lane that goes back for another round of a loop waits at its end, for the others to finish this one.
    pub fn priority(&self, previous: Option<u32>, next: u32) -> Priority {
        let (position, end) = self.spans[next as usize];
        match previous.map(|it| self.spans[it as usize].0).filter(|&from| from >= position) {
            Some(from) => (end.max(from), Some(Reverse(position))),
            None => (position, None),
        }
    }
}
