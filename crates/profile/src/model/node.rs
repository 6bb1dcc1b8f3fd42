//! One row of the call tree.

use crate::{Caller, History, MatchedCalls, MetricHistories, MetricValues, NodeIndex, StackId, Stats};
use kokkoscope_common::{FrameType, SyncReason};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// One frame under one path of frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub parent: Option<NodeIndex>,
    pub kind: FrameType,
    /// Demangled. It can hold any character.
    pub name: String,
    pub host: Stats,
    /// With device timing: one call for each kernel or copy that the GPU ran for this frame itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Stats>,
    /// Of a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Box<Transfer>>,
    /// Of a fence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<SyncReason>,
    /// With those of the frames inside it.
    #[serde(default, skip_serializing_if = "MetricValues::is_empty")]
    pub metrics: MetricValues,
    #[serde(default, skip_serializing_if = "MetricHistories::is_empty")]
    pub metric_histories: MetricHistories,
    /// In the order of their stacks. A frame of little time has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<Caller>,
    /// Of an MPI call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<Box<MatchedCalls>>,
    /// Where it was first called. MPI calls from different places are different nodes, with that one frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<StackId>,
    #[serde(default, skip_serializing_if = "History::is_empty")]
    pub history: History,
    /// Device times, at the time of their launch.
    #[serde(default, skip_serializing_if = "History::is_empty")]
    pub device_history: History,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    /// Memory space names.
    pub to: String,
    pub from: String,
    pub bytes: u64,
    /// The labels of the two views. Empty if they are not known.
    #[serde(default)]
    pub to_label: String,
    #[serde(default)]
    pub from_label: String,
}

/// Whether a report lists it with the kernels, as it does the GPU's work without a Kokkos label.
pub fn counts_as_kernel(kind: FrameType) -> bool {
    kind.is_kernel() || kind == FrameType::Device
}

/// Kokkos names its own fences after the function that needs them.
pub fn is_fence_of_program(label: &str) -> bool {
    let has_own_start =
        ["Kokkos", "Random_XorShift", "fill_random:"].iter().any(|start| label.starts_with(start));
    label.contains("Unnamed") || !(has_own_start || label.contains("Space::") || label.contains("Space,"))
}

impl Node {
    /// A node that has not been called yet.
    pub fn new(parent: Option<NodeIndex>, kind: FrameType, name: String) -> Self {
        let (host, device, transfer, reason, stack, history, device_history) = Default::default();
        let (metrics, metric_histories, callers, matched) = Default::default();
        Self {
            parent,
            kind,
            name,
            host,
            device,
            transfer,
            reason,
            metrics,
            metric_histories,
            callers,
            matched,
            stack,
            history,
            device_history,
        }
    }

    /// The same frame under `parent`, without its calls.
    pub fn uncalled(&self, parent: Option<NodeIndex>) -> Self {
        let transfer = self.transfer.as_deref().map(|it| Box::new(Transfer { bytes: 0, ..it.clone() }));
        Self {
            transfer,
            reason: self.reason,
            stack: self.stack,
            ..Self::new(parent, self.kind, self.name.clone())
        }
    }

    /// What tells frames of one name apart, beside their kind.
    pub(crate) fn variant(&self) -> (Option<SyncReason>, Option<StackId>) {
        (self.reason, self.mpi_place())
    }

    /// MPI calls from different places are different frames.
    pub fn mpi_place(&self) -> Option<StackId> {
        self.stack.filter(|_| self.kind == FrameType::Mpi)
    }

    /// Adds the times and bytes of `other`, with `host` for its host time.
    pub(crate) fn absorb(&mut self, other: &Self, host: &Stats, combine: impl Fn(&mut Stats, &Stats)) {
        combine(&mut self.host, host);
        other.device.inspect(|device| combine(self.device.get_or_insert_default(), device));
        self.transfer.iter_mut().for_each(|it| it.bytes = it.bytes.saturating_add(other.bytes()));
    }

    /// What the work took: a kernel's or copy's time on the device if known, or else on the host.
    pub fn work(&self) -> &Stats {
        self.device.as_ref().filter(|_| self.kind != FrameType::Region).unwrap_or(&self.host)
    }

    /// When that work was done, or launched.
    pub fn work_history(&self) -> &History {
        if self.device.is_some() && self.kind != FrameType::Region {
            &self.device_history
        } else {
            &self.history
        }
    }

    pub fn work_ns(&self) -> u64 {
        self.work().total_ns
    }

    /// How often it ran. Work without a Kokkos label is counted by the device.
    pub fn calls(&self) -> u64 {
        if self.kind == FrameType::Device { self.work().calls } else { self.host.calls }
    }

    /// A copy's name without the C++ tools' `(TO->FROM)`, whose arrow points the wrong way.
    pub fn plain_name(&self) -> Cow<'_, str> {
        let copy = self.transfer.as_ref().filter(|copy| !copy.to_label.is_empty());
        copy.map_or(self.name.as_str().into(), |it| {
            format!("\"{}\"=\"{}\"", it.to_label, it.from_label).into()
        })
    }

    /// The label of the view that this kernel of Kokkos's own initializes or tears down.
    pub fn view_set_up(&self) -> Option<&str> {
        let rest = self.name.strip_prefix("Kokkos::View::")?;
        let rest = rest.strip_prefix("initialization [").or_else(|| rest.strip_prefix("destruction ["))?;
        Some(rest.rsplit_once(']')?.0)
    }

    /// Of a copy.
    pub fn bytes(&self) -> u64 {
        self.transfer.as_ref().map_or(0, |transfer| transfer.bytes)
    }
}
