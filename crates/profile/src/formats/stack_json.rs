//! The stack's JSON: the top-down tree as a list.

use super::stack_rows::StackRows;
use super::{percent, scientific, seconds};
use crate::{NodeIndex, Profile, Tree};
use kokkoscope_common::FrameType;
use serde_json::json;
use std::fmt::{self, Formatter};

pub struct StackJson<'a> {
    pub profile: &'a Profile,
    /// Rows below this percentage of the run are left out.
    pub threshold: f64,
}

/// Ids look like the addresses that the C++ tool writes.
fn id(node: Option<NodeIndex>) -> String {
    format!("\"{:#x}\"", node.map_or(1, |node| u64::from(node) + 2))
}

impl fmt::Display for StackJson<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (profile, tree) = (self.profile, Tree::new(self.profile));
        let stack = StackRows { tree: &tree, threshold: self.threshold };
        writeln!(f, "{{")?;
        super::write_run_keys(f, profile, "")?;
        if profile.device.is_some() {
            let rows = stack.on_device().into_iter().map(|(index, ..)| {
                let node = tree.node(index);
                let within = format!("\"device-time-uncertainty\" : {:?}, ", seconds(node.uncertainty_ns()));
                let within = if profile.is_sampled() { &within } else { "" };
                format!(
                    "{{\"name\" : {}, \"device-time\" : {:?}, {within}\"host-time\" : {:?}, \"parent-id\" : {}, \"id\" : {}, \"kernel-type\" : \"{}\"}}",
                    json!(node.name),
                    seconds(tree.subtree(Some(index)).device_ns),
                    seconds(node.host.total_ns),
                    id(node.parent),
                    id(Some(index)),
                    node.kind,
                )
            });
            writeln!(f, "\"device-data\" : [\n{}\n],", rows.collect::<Vec<_>>().join(",\n"))?;
        }
        write!(f, "\"space-time-stack-data\" : [")?;
        for (index, row) in stack.top_down().iter().enumerate() {
            let node = tree.node(row.node);
            let (remainder, rate) = match node.kind {
                FrameType::Region => (format!("{:.1}", row.remainder), scientific(row.kernels_per_second())),
                _ => ("\"N/A\"".into(), "\"N/A\"".into()),
            };
            writeln!(f, "{}\n{{", if index > 0 { "," } else { "" })?;
            writeln!(f, "\"average-time\" : {},", scientific(profile.mean_ns(row.total_ns) / 1e9))?;
            writeln!(f, "\"percent\" : {:.1},", percent(row.total_ns, profile.wall.total_ns))?;
            writeln!(f, "\"percent-kokkos\" : {:.1},", percent(row.kokkos_ns, row.total_ns))?;
            writeln!(f, "\"imbalance\" : {:.1},", 100.0 * row.imbalance)?;
            writeln!(f, "\"remainder\" : {remainder},\n\"kernels-per-second\" : {rate},")?;
            writeln!(f, "\"number-of-calls\" : {},\n\"name\" : {},", row.calls, json!(node.name))?;
            writeln!(f, "\"parent-id\" : {},\n\"id\" : {},", id(node.parent), id(Some(row.node)))?;
            write!(f, "\"kernel-type\" : \"{}\"\n}}", node.kind)?;
        }
        writeln!(f, "\n]\n}}")
    }
}
