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
    /// The demangled label, which can hold any character.
    pub name: String,
    pub host: Stats,
    /// With device timing: one call for each kernel or copy that the GPU ran for this frame itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Stats>,
    /// Only a copy has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Box<Transfer>>,
    /// Only a fence has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<SyncReason>,
    /// The values include those of the frames inside this one.
    #[serde(default, skip_serializing_if = "MetricValues::is_empty")]
    pub metrics: MetricValues,
    #[serde(default, skip_serializing_if = "MetricHistories::is_empty")]
    pub metric_histories: MetricHistories,
    /// The callers, in the order of their stacks. A frame that took little time has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<Caller>,
    /// Only an MPI call has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<Box<MatchedCalls>>,
    /// The stack of the first call. An MPI call has a node for each call site, whose stack has only that
    /// address.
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
    /// The names of the two memory spaces.
    pub to: String,
    pub from: String,
    pub bytes: u64,
    /// The labels of the two views, which are empty if they are not known.
    #[serde(default)]
    pub to_label: String,
    #[serde(default)]
    pub from_label: String,
}

/// Whether a report lists this kind with the kernels, as it does the GPU's work without a Kokkos label.
pub fn counts_as_kernel(kind: FrameType) -> bool {
    kind.is_kernel() || kind == FrameType::Device
}

/// Whether the program asked for this fence. Kokkos names its own fences after the function that needs them.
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
        (self.reason, self.mpi_call_site())
    }

    /// The call site of an MPI call, since calls from different call sites are different frames.
    pub fn mpi_call_site(&self) -> Option<StackId> {
        self.stack.filter(|_| self.kind == FrameType::Mpi)
    }

    /// Adds the times and bytes of `other`, with `host` for its host time.
    pub(crate) fn absorb(&mut self, other: &Self, host: &Stats, combine: impl Fn(&mut Stats, &Stats)) {
        combine(&mut self.host, host);
        if let Some(device) = &other.device {
            combine(self.device.get_or_insert_default(), device);
        }
        if let Some(transfer) = &mut self.transfer {
            transfer.bytes = transfer.bytes.saturating_add(other.bytes());
        }
    }

    /// What the work took: a kernel's or copy's time on the device if known, or else on the host.
    pub fn work(&self) -> &Stats {
        self.device.as_ref().filter(|_| self.kind != FrameType::Region).unwrap_or(&self.host)
    }

    /// The history of [`work`](Self::work). Work on a GPU is entered at the time of its launch.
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

    /// How often the frame ran. Work without a Kokkos label is counted by the device.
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

    /// The bytes of a copy, or 0 for any other frame.
    pub fn bytes(&self) -> u64 {
        self.transfer.as_ref().map_or(0, |transfer| transfer.bytes)
    }
}
