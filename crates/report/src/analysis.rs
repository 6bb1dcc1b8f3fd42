//! What every format shows, worked out once. Times here are means over the ranks, in nanoseconds.

use crate::{Report, units};
use kokkoscope_common::{FrameType, SyncReason};
use kokkoscope_profile::{Combine, Metric, Node, NodeIndex, Profile, Transfer, Tree};
use serde::Serialize;
use std::borrow::Cow;
use std::collections::BTreeMap;

pub struct Analysis<'a> {
    pub(crate) report: &'a Report,
    pub(crate) profile: &'a Profile,
    pub(crate) tree: Tree<'a>,
    /// The longest first.
    pub(crate) rows: Vec<Node>,
    /// By node: whether it ran inside a kernel, copy or fence.
    pub(crate) is_enclosed: Vec<bool>,
    pub(crate) host: HostTime,
}

/// Where the host spent the run. What is nested counts for the outermost frame.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct HostTime {
    pub wall: f64,
    pub kernels: f64,
    pub copies: f64,
    pub fences: f64,
    pub outside: f64,
}

/// The copies of one direction, or the fences of one reason.
#[derive(Default, Serialize)]
pub(crate) struct Group<'a> {
    pub title: String,
    #[serde(flatten)]
    pub sum: Amount,
    /// By name, the longest first.
    pub members: Vec<(Cow<'a, str>, Amount)>,
}

#[derive(Clone, Copy, Default, Serialize)]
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

/// A copy's name without the C++ tools' `(TO->FROM)`, whose arrow points the wrong way.
pub(crate) fn plain_name(node: &Node) -> Cow<'_, str> {
    let copy = node.transfer.as_ref().filter(|copy| !copy.to_label.is_empty());
    copy.map_or(node.name.as_str().into(), |it| format!("\"{}\"=\"{}\"", it.to_label, it.from_label).into())
}

/// Kokkos reports filling a view with a value as a copy from the host, though little or nothing crosses.
pub(crate) fn is_fill(node: &Node) -> bool {
    node.transfer.as_ref().is_some_and(|copy| ["Scalar", "(none)"].contains(&copy.from_label.as_str()))
}

impl<'a> Analysis<'a> {
    pub fn new(report: &'a Report) -> Self {
        let profile = &report.profile;
        let tree = Tree::new(profile);
        let mut host = HostTime { wall: profile.mean_ns(profile.wall.total_ns), ..HostTime::default() };
        let mut is_enclosed: Vec<bool> = Vec::with_capacity(profile.nodes.len());
        for node in &profile.nodes {
            let encloses =
                |at: NodeIndex| is_enclosed[at as usize] || tree.node(at).kind != FrameType::Region;
            let enclosed = node.parent.is_some_and(encloses);
            is_enclosed.push(enclosed);
            *match node.kind {
                _ if enclosed => continue,
                FrameType::Copy => &mut host.copies,
                FrameType::Fence => &mut host.fences,
                kind if kind.is_kernel() => &mut host.kernels,
                _ => continue,
            } += profile.mean_ns(node.host.total_ns);
        }
        host.outside = (host.wall - host.kernels - host.copies - host.fences).max(0.0);
        Self { report, profile, rows: tree.rows(), tree, is_enclosed, host }
    }

    /// A metric of a node or row as tables show it: the mean of a sum over the ranks, or else as it is.
    pub(crate) fn per_rank(&self, metric: &Metric, value: u64) -> f64 {
        if metric.over_ranks == Combine::Sum { self.mean(value) } else { value as f64 }
    }

    /// A sum over the ranks, per rank.
    pub(crate) fn mean(&self, sum: u64) -> f64 {
        self.profile.mean_ns(sum)
    }

    /// A mean time as a fraction of the run.
    pub(crate) fn share(&self, ns: f64) -> f64 {
        units::ratio(ns, self.host.wall)
    }

    pub(crate) fn has_ranks(&self) -> bool {
        self.profile.processes() > 1
    }

    /// Whether there is a profile at all: the DualView checker can run alone.
    pub(crate) fn has_times(&self) -> bool {
        self.profile.wall.calls > 0 || !self.profile.nodes.is_empty()
    }

    pub(crate) fn has_device_times(&self) -> bool {
        self.profile.device.is_some() || self.tree.subtree(None).device_ns > 0
    }

    /// Whether a node belongs in a picture of nested times. A `.dat` file's regions overlap its kernels.
    pub(crate) fn is_stacked(&self, node: &Node) -> bool {
        !(self.report.is_flat && node.kind == FrameType::Region)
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
        self.rows.iter().filter(|row| row.kind.is_kernel() || row.kind == FrameType::Device)
    }

    pub(crate) fn program(&self) -> &'a str {
        let program = self.profile.run.program.as_str();
        program.rsplit('/').find(|part| !part.is_empty()).unwrap_or("Kokkos program")
    }

    /// `app, 4 ranks`
    pub(crate) fn title(&self) -> String {
        match self.profile.processes() {
            1 => self.program().into(),
            ranks => format!("{}, {ranks} ranks", self.program()),
        }
    }

    /// Why the numbers do not cover the whole run, if so.
    pub(crate) fn partial(&self) -> Option<String> {
        let partial = self.profile.partial.as_ref()?;
        let rank = if self.has_ranks() { format!(" on rank {}", partial.rank) } else { String::new() };
        let inside = if partial.open.is_empty() { "" } else { ", inside: " };
        Some(format!("Partial profile ({}{rank}){inside}{}", partial.cause, partial.open.join(" > ")))
    }

    /// What a reader must know before trusting the numbers.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let run = &self.profile.run;
        let mut warnings: Vec<_> = self.partial().into_iter().collect();
        let missing = run.ranks.missing(run.size);
        if missing.count() > 0 {
            let all = missing.count() + run.ranks.count();
            warnings.push(format!("Missing ranks: {missing} ({} of {all})", missing.count()));
        }
        if let Some(dropped) = self.profile.device.map(|device| device.dropped_records).filter(|&n| n > 0) {
            warnings.push(format!("{dropped} device records were dropped, so GPU times are too low."));
        }
        if self.report.dualview.as_ref().is_some_and(|check| check.partial) {
            warnings.push("Partial DualView check: the run did not reach its end.".into());
        }
        if self.report.dualview.as_ref().is_some_and(|check| check.mixes_runs) {
            warnings.push("The DualView findings are those of several runs together.".into());
        }
        warnings.extend(self.report.notes.iter().cloned());
        warnings
    }

    pub(crate) fn copies(&self) -> Vec<Group<'a>> {
        let title =
            |node, it: &Transfer| format!("{} → {}", if is_fill(node) { "A value" } else { &it.from }, it.to);
        self.group(|node| Some(title(node, node.transfer.as_ref()?)))
    }

    pub(crate) fn fences(&self) -> Vec<Group<'a>> {
        let title =
            |reason: Option<SyncReason>| reason.map_or("reason not recorded".into(), |it| it.to_string());
        self.group(|node| (node.kind == FrameType::Fence).then(|| title(node.reason)))
    }

    pub(crate) fn amount(&self, node: &Node) -> Amount {
        Amount {
            calls: self.mean(node.calls()),
            time: self.mean(node.work_ns()),
            host: self.mean(node.host.total_ns),
            bytes: self.mean(node.bytes()),
        }
    }

    fn group(&self, title: impl Fn(&'a Node) -> Option<String>) -> Vec<Group<'a>> {
        let mut sums: BTreeMap<String, BTreeMap<Cow<'a, str>, Amount>> = BTreeMap::new();
        for node in &self.profile.nodes {
            if let Some(title) = title(node) {
                *sums.entry(title).or_default().entry(plain_name(node)).or_default() += self.amount(node);
            }
        }
        let to_group = |(title, members): (_, BTreeMap<Cow<'a, str>, Amount>)| {
            let mut group = Group { title, members: members.into_iter().collect(), ..Group::default() };
            group.members.sort_by(|a, b| b.1.time.total_cmp(&a.1.time));
            group.members.iter().for_each(|member| group.sum += member.1);
            group
        };
        let mut groups: Vec<_> = sums.into_iter().map(to_group).collect();
        groups.sort_by(|a, b| b.sum.time.total_cmp(&a.sum.time));
        groups
    }
}
