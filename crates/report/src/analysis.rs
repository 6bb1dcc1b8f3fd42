//! What every format shows, worked out once. Times here are means over the ranks, in nanoseconds.

use crate::gap_rows::GapRows;
use crate::names::ShortNames;
use crate::places::{Place, Places};
use crate::stack_counts::StackCounts;
use crate::waiting::Waiting;
use crate::{Report, units};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{
    Combine, HostTime, Metric, Node, NodeIndex, Phases, Profile, StackId, SteadyLoop, Tree, counts_as_kernel,
    enclosed,
};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The places of this many rows decide whether a report opens with a notice about its binaries.
const ROWS_FOR_NOTICES: usize = 20;

/// Of a report, or of one of its phases.
pub struct Analysis<'a> {
    pub(crate) report: &'a Report,
    pub(crate) profile: &'a Profile,
    /// What its shares are of: `run`, `loop` and so on.
    pub(crate) whole: String,
    /// The loop that it is of, or else the main one.
    steady: Option<&'a SteadyLoop>,
    pub(crate) tree: Tree<'a>,
    /// The longest first, each with the stack that it is mostly called from.
    pub(crate) rows: Vec<Node>,
    pub(crate) row_stacks: Vec<StackCounts>,
    /// By node: its position in `rows`, the stack that it is mostly called from, and whether it
    /// ran inside a kernel, copy or fence.
    pub(crate) row_of: Vec<usize>,
    pub(crate) stacks: Vec<Option<StackId>>,
    pub(crate) is_enclosed: Vec<bool>,
    pub(crate) host: HostTime,
    names: Rc<OnceCell<ShortNames>>,
    pub(crate) places: Rc<Places<'a>>,
    pub(crate) gap_rows: OnceCell<GapRows>,
    pub(crate) waiting: OnceCell<BTreeMap<usize, Waiting>>,
    /// The main loop, the set-up, the wind-down, and then what else lies between those two. Empty if there is no loop, or nothing else.
    pub(crate) phases: Vec<Self>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Amount {
    pub calls: f64,
    /// On the device if known.
    pub time: f64,
    pub host: f64,
    pub bytes: f64,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.time += other.time;
        self.host += other.host;
        self.bytes += other.bytes;
    }
}

/// Kokkos reports filling a view with a value as a copy from the host, though little or nothing crosses.
pub(crate) fn is_fill(node: &Node) -> bool {
    node.transfer.as_ref().is_some_and(|copy| ["Scalar", "(none)"].contains(&copy.from_label.as_str()))
}

impl<'a> Analysis<'a> {
    pub fn new(report: &'a Report) -> Self {
        let profile = &report.profile;
        let names = Rc::new(OnceCell::new());
        let places = Rc::new(Places::new(profile));
        let part = |profile, whole: &str| {
            Self::of_part(report, profile, whole.into(), names.clone(), places.clone())
        };
        let mut phases = Vec::new();
        if let Some(Phases { profiles: [set_up, steady, wind_down], others, .. }) =
            report.phases.as_ref().filter(|_| !report.scope.is_loop)
        {
            phases.extend([part(steady, "loop"), part(set_up, "set-up"), part(wind_down, "wind-down")]);
            for (at, other) in others.iter().enumerate() {
                let name = if other.steady.is_some() { "other loop" } else { "time between loops" };
                let number = 1 + others[..at]
                    .iter()
                    .filter(|it| it.steady.is_some() == other.steady.is_some())
                    .count();
                let name = if number == 1 { name.into() } else { format!("{name} {number}") };
                phases.push(Self { steady: other.steady.as_ref(), ..part(&other.profile, &name) });
            }
        }
        let whole = match (&profile.region, profile.window) {
            _ if report.scope.is_loop => "loop",
            (Some(_), _) => "region",
            (None, Some(_)) => "window",
            (None, None) => "run",
        };
        Self { phases, ..part(profile, whole) }
    }

    fn of_part(
        report: &'a Report,
        profile: &'a Profile,
        whole: String,
        names: Rc<OnceCell<ShortNames>>,
        places: Rc<Places<'a>>,
    ) -> Self {
        let tree = Tree::new(profile);
        let (mut rows, row_of) = tree.rows_of_nodes();
        let (of_nodes, mut row_stacks) =
            (StackCounts::of_nodes(profile), vec![StackCounts::default(); rows.len()]);
        of_nodes.iter().zip(&row_of).for_each(|(counts, &row)| row_stacks[row].add(counts));
        let stacks =
            of_nodes.iter().zip(&profile.nodes).map(|(counts, node)| counts.heaviest(node)).collect();
        for (row, counts) in rows.iter_mut().zip(&row_stacks) {
            row.stack = counts.heaviest(row);
        }
        let (host, is_enclosed) = (HostTime::of(profile), enclosed(profile));
        Self {
            report,
            profile,
            whole,
            steady: report.phases.as_ref().map(|phases| &phases.steady),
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
            places,
            phases: Vec::new(),
        }
    }

    pub(crate) fn steady_loop(&self) -> Option<&'a SteadyLoop> {
        self.steady
    }

    /// The main loop and then the others, or else all.
    pub(crate) fn loops(&self) -> impl Iterator<Item = &Self> {
        [self.focus()].into_iter().chain(self.phases.iter().filter(|it| it.is_other_loop()))
    }

    pub(crate) fn is_other_loop(&self) -> bool {
        self.steady
            .zip(self.report.phases.as_ref())
            .is_some_and(|(own, phases)| !std::ptr::eq(own, &phases.steady))
    }

    /// The loop if there is one, and else all.
    pub(crate) fn focus(&self) -> &Self {
        self.phases.first().unwrap_or(self)
    }

    pub(crate) fn short_name(&self, node: &Node) -> String {
        let all = || ShortNames::of_frames(&self.report.profile);
        self.names.get_or_init(all).of(node.kind, &node.plain_name()).into()
    }

    pub(crate) fn place(&self, node: NodeIndex) -> Option<Rc<Place>> {
        self.places.of(self.stacks[node as usize])
    }

    /// Why the heaviest rows have no lines, if so.
    pub(crate) fn notices(&self) -> Vec<String> {
        self.focus().rows.iter().take(ROWS_FOR_NOTICES).for_each(|row| _ = self.places.of(row.stack));
        self.places.notices()
    }

    /// A metric of a node or row as tables show it: the mean of a sum over the ranks, or else as it is.
    pub(crate) fn per_rank(&self, metric: &Metric, value: u64) -> f64 {
        if metric.over_ranks == Combine::Sum { self.mean(value) } else { value as f64 }
    }

    /// A sum over the ranks, per rank.
    pub(crate) fn mean(&self, sum: u64) -> f64 {
        self.profile.mean_ns(sum)
    }

    /// A mean time as a fraction of the whole.
    pub(crate) fn share(&self, ns: f64) -> f64 {
        units::ratio(ns, self.host.wall)
    }

    pub(crate) fn has_ranks(&self) -> bool {
        self.profile.processes() > 1
    }

    /// A checker can run alone, and a count of traffic has no times.
    pub(crate) fn has_times(&self) -> bool {
        (self.profile.wall.calls > 0 || !self.profile.nodes.is_empty()) && self.profile.traffic.is_none()
    }

    pub(crate) fn has_device_times(&self) -> bool {
        self.profile.device.is_some() || self.tree.subtree(None).device_ns > 0
    }

    /// Whether a node belongs in a picture of nested times. The timer's regions overlap its kernels.
    pub(crate) fn is_stacked(&self, node: &Node) -> bool {
        !(self.profile.source.is_flat() && node.kind == FrameType::Region)
    }

    /// Host time outside all children, summed over the ranks. `None` is the whole run.
    pub(crate) fn self_ns(&self, node: Option<NodeIndex>) -> u64 {
        let total_ns = node.map_or(self.profile.wall.total_ns, |node| self.tree.node(node).host.total_ns);
        let children = self.tree.subtree(node).children.iter().map(|&child| self.tree.node(child));
        children
            .filter(|child| self.is_stacked(child))
            .map(|child| child.host.total_ns)
            .fold(total_ns, u64::saturating_sub)
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = (NodeIndex, &'a Node)> + use<'a> {
        (0..).zip(&self.profile.nodes)
    }

    /// The rows of kernels, and of device work without a Kokkos label.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &Node> {
        self.kernel_rows().map(|(_, row)| row)
    }

    pub(crate) fn kernel_rows(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.rows.iter().enumerate().filter(|(_, row)| counts_as_kernel(row.kind))
    }

    pub(crate) fn program(&self) -> &'a str {
        let program = self.profile.run.program.as_str();
        program.rsplit('/').find(|part| !part.is_empty()).unwrap_or("Kokkos program")
    }

    /// `app, 4 ranks`, and what it is narrowed to.
    pub(crate) fn title(&self) -> String {
        let (profile, time) = (self.profile, |ns| units::time(ns as f64));
        let parts = [
            Some(self.program().into()),
            self.has_ranks().then(|| format!("{} ranks", profile.processes())),
            self.report.scope.rank.map(|rank| format!("rank {rank}")),
            profile.region.as_ref().map(|region| format!("region {region}")),
            (self.whole == "loop").then(|| "the loop".into()),
            profile
                .window
                .filter(|_| self.report.scope.window.is_some() || self.whole == "window")
                .map(|(from, to)| format!("from {} to {}", time(from), time(to))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    pub(crate) fn amount(&self, node: &Node) -> Amount {
        Amount {
            calls: self.mean(node.calls()),
            time: self.mean(node.work_ns()),
            host: self.mean(node.host.total_ns),
            bytes: self.mean(node.bytes()),
        }
    }
}
