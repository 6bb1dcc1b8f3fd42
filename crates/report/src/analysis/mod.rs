//! Works out what the commands show of one run. Nothing here draws or writes.
//!
//! An [`Analysis`] holds the call tree and its rows. A *node* is a frame at one position in the tree, and a
//! *row* sums all nodes of one kind and name. Each file of this folder adds the methods for one subject.
//! A profile holds sums over the ranks, as `u64`. A time in an `f64` is a mean per rank, in nanoseconds.

pub mod advice;
mod callers;
pub mod costs;
pub mod counts;
mod gaps;
pub mod groups;
mod loops;
pub mod metric_tables;
pub mod remarks;
mod rows;
mod times;
pub mod traffic;
mod waiting_causes;

use crate::facts::gap_rows::GapRows;
use crate::facts::locations::UserLocations;
use crate::facts::names::ShortNames;
use crate::facts::phases::{self, Phase};
use crate::facts::stack_counts::StackCounts;
use crate::facts::waiting::Waiting;
use crate::load::Report;
use kokkoscope_profile::{HostTime, Node, Profile, StackId, SteadyLoop, Tree, enclosed};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The analysis of a report, or of one of its phases.
pub struct Analysis<'a> {
    pub(crate) report: &'a Report,
    pub(crate) profile: &'a Profile,
    /// The name of what the shares are of: `run`, `loop`, `set-up` and so on.
    pub(crate) phase_name: String,
    /// The loop of a phase between the loops, if it has one. Any other analysis has the main loop here.
    steady: Option<&'a SteadyLoop>,
    pub(crate) tree: Tree<'a>,
    /// The longest row is first. Each has the stack that it is mostly called from.
    pub(crate) rows: Vec<Node>,
    pub(crate) row_stacks: Vec<StackCounts>,
    /// These three have an entry for each node: its position in `rows`, the stack that it is mostly called
    /// from, and whether it ran inside a kernel, copy or fence.
    pub(crate) row_of: Vec<usize>,
    pub(crate) stacks: Vec<Option<StackId>>,
    pub(crate) is_enclosed: Vec<bool>,
    pub(crate) host: HostTime,
    names: Rc<OnceCell<ShortNames>>,
    pub(crate) locations: Rc<UserLocations<'a>>,
    pub(crate) gap_rows: OnceCell<GapRows>,
    pub(crate) waiting: OnceCell<BTreeMap<usize, Waiting>>,
    /// The phases are in the order of `facts::phases::named`. A phase has none itself, and neither has a run
    /// without a loop or a report of the loop alone.
    pub(crate) phases: Vec<Self>,
}

impl<'a> Analysis<'a> {
    pub fn new(report: &'a Report) -> Self {
        let profile = &report.profile;
        let names = Rc::new(OnceCell::new());
        let locations = Rc::new(UserLocations::new(profile));
        let analyze = |phase| Self::of_phase(report, phase, names.clone(), locations.clone());
        let phases = report.phases.iter().filter(|_| !report.scope.is_loop).flat_map(phases::named);
        let whole = match (&profile.region, profile.window) {
            _ if report.scope.is_loop => "loop",
            (Some(_), _) => "region",
            (None, Some(_)) => "window",
            (None, None) => "run",
        };
        let steady = report.phases.as_ref().map(|phases| &phases.steady);
        Self {
            phases: phases.map(analyze).collect(),
            ..analyze(Phase { name: whole.into(), profile, steady })
        }
    }

    fn of_phase(
        report: &'a Report,
        Phase { name, profile, steady }: Phase<'a>,
        names: Rc<OnceCell<ShortNames>>,
        locations: Rc<UserLocations<'a>>,
    ) -> Self {
        let tree = Tree::new(profile);
        let (mut rows, row_of) = tree.rows_of_nodes();
        let (of_nodes, mut row_stacks) =
            (StackCounts::of_nodes(profile), vec![StackCounts::default(); rows.len()]);
        for (counts, &row) in of_nodes.iter().zip(&row_of) {
            row_stacks[row].add(counts);
        }
        let stacks =
            of_nodes.iter().zip(&profile.nodes).map(|(counts, node)| counts.heaviest(node)).collect();
        for (row, counts) in rows.iter_mut().zip(&row_stacks) {
            row.stack = counts.heaviest(row);
        }
        let (host, is_enclosed) = (HostTime::of(profile), enclosed(profile));
        Self {
            report,
            profile,
            phase_name: name,
            steady,
            gap_rows: OnceCell::new(),
            waiting: OnceCell::new(),
            tree,
            rows,
            row_stacks,
            row_of,
            stacks,
            is_enclosed,
            host,
            names,
            locations,
            phases: Vec::new(),
        }
    }
}
