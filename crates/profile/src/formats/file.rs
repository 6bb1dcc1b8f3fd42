//! The profile file: a [`Profile`] as JSON.

use super::versioned::{self, ReadError};
use crate::NodeIndex;
use crate::model::profile::Format;
use crate::{Node, Profile};
use std::io::{self, Write};

/// The name of each profile file ends with this.
pub const ENDING: &str = ".profile.json";
/// Larger files are refused.
pub const MAX_BYTES: u64 = 1 << 30;
/// Deeper trees are refused. This is twice the depth that the recorder keeps.
pub const MAX_TREE_DEPTH: u32 = 2 * kokkoscope_common::MAX_DEPTH as u32;

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&to_bytes(profile))?;
    out.write_all(b"\n")
}

pub fn to_bytes(profile: &Profile) -> Vec<u8> {
    serde_json::to_vec(profile).expect("a profile has only string keys")
}

pub fn read(bytes: &[u8]) -> Result<Profile, ReadError> {
    let mut profile = versioned::read::<Format, Profile, 3>(bytes, "a Kokkoscope profile")?;
    for node in &mut profile.nodes {
        recover_copy_labels(node);
    }
    check(&profile)?;
    Ok(profile)
}

/// Takes a copy's two labels from its name, `"TO"="FROM" (SPACES)`. Files of the first release and the stack's
/// reports have them only there.
pub fn recover_copy_labels(Node { name, transfer, .. }: &mut Node) {
    if let Some(transfer) = transfer
        && transfer.to_label.is_empty()
        && let Some((labels, _)) = name.strip_prefix('"').and_then(|name| name.rsplit_once("\" ("))
        && let Some((to, from)) = labels.rsplit_once("\"=\"")
    {
        (transfer.to_label, transfer.from_label) = (to.into(), from.into());
    }
}

/// Makes sure that no index in the profile is out of range.
fn check(profile: &Profile) -> Result<(), ReadError> {
    let damaged = |what: String| Err(format!("is damaged: {what}"));
    if let Some(phases) = profile.breakdown.as_ref().and_then(|it| it.phases.as_ref()) {
        phases.profiles.iter().chain(phases.others.iter().map(|it| &it.profile)).try_for_each(check)?;
        if phases.others.iter().flat_map(|it| &it.steady).chain([&phases.steady]).any(|it| it.steps == 0) {
            return damaged("its loop has no steps".into());
        }
    }
    let mut depths: Vec<u32> = Vec::with_capacity(profile.nodes.len());
    for (index, node) in profile.nodes.iter().enumerate() {
        let Some(&above) = node.parent.map_or(Some(&0), |parent| depths.get(parent as usize)) else {
            return damaged(format!("node {index} does not follow its parent"));
        };
        if above == MAX_TREE_DEPTH {
            return Err(format!("is nested too deeply: the limit is {MAX_TREE_DEPTH} frames"));
        }
        depths.push(above + 1);
    }
    let alive =
        profile.spaces.iter().chain(&profile.pools).flat_map(|space| &space.alive).map(|alive| alive.node);
    let of_gaps = profile.gaps.iter().flat_map(|gap| [gap.region, gap.after, gap.before]);
    let of_memory = alive.chain(profile.allocations.iter().map(|site| site.node));
    let referred = of_memory.map(|node| ("an allocation", node)).chain(of_gaps.map(|node| ("a gap", node)));
    let mut referred = referred.filter_map(|(what, node)| Some((what, node?)));
    match referred.find(|&(_, node): &(_, NodeIndex)| node as usize >= depths.len()) {
        Some((what, node)) => damaged(format!("{what} belongs to node {node}, which does not exist")),
        None => Ok(()),
    }
}
