//! The profile file: a [`Profile`] as JSON.

use super::ReadError;
use crate::{NodeIndex, Profile};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};

/// File names end so.
pub const ENDING: &str = ".profile.json";
/// Larger files are refused.
pub const MAX_BYTES: u64 = 1 << 30;
/// Twice what the recorder keeps.
const MAX_TREE_DEPTH: u32 = 2 * kokkoscope_common::MAX_DEPTH as u32;
const NEWEST_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Format {
    #[default]
    #[serde(rename = "kokkoscope-profile")]
    Profile,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Version;

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        match version {
            NEWEST_VERSION => Ok(Self),
            0 => Err("has format version 0, which does not exist".into()),
            _ => Err(format!(
                "has format version {version}, and this Kokkoscope reads up to {NEWEST_VERSION}: use a newer one"
            )),
        }
    }
}

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        NEWEST_VERSION
    }
}

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&to_bytes(profile))?;
    out.write_all(b"\n")
}

pub fn to_bytes(profile: &Profile) -> Vec<u8> {
    serde_json::to_vec(profile).expect("a profile has only string keys")
}

pub fn read(bytes: &[u8]) -> Result<Profile, ReadError> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text = str::from_utf8(bytes).map_err(|error| match error.error_len() {
        None => ReadError("is truncated".into()),
        Some(_) => ReadError(format!("is not a Kokkoscope profile: it is not UTF-8 text ({error})")),
    })?;
    let profile = serde_json::from_str(text).map_err(|error| explain(text, &error))?;
    check(&profile).map(|()| profile)
}

fn explain(text: &str, error: &serde_json::Error) -> ReadError {
    #[derive(Deserialize)]
    struct Header {
        #[serde(rename = "format")]
        _format: Format,
        version: u64,
    }
    ReadError(match serde_json::from_str::<Header>(text) {
        _ if text.trim().is_empty() => "is empty".into(),
        Ok(header) => {
            Version::try_from(header.version).err().unwrap_or_else(|| format!("is damaged: {error}"))
        }
        Err(_) if error.is_eof() => format!("is truncated: {error}"),
        Err(error) => format!("is not a Kokkoscope profile: {error}"),
    })
}

/// After this, no index in the profile can be out of range.
fn check(profile: &Profile) -> Result<(), ReadError> {
    let damaged = |what: String| Err(ReadError(format!("is damaged: {what}")));
    let mut depths: Vec<u32> = Vec::with_capacity(profile.nodes.len());
    for (index, node) in profile.nodes.iter().enumerate() {
        let Some(&above) = node.parent.map_or(Some(&0), |parent| depths.get(parent as usize)) else {
            return damaged(format!("node {index} does not follow its parent"));
        };
        if above == MAX_TREE_DEPTH {
            return Err(ReadError(format!("is nested too deeply: the limit is {MAX_TREE_DEPTH} frames")));
        }
        depths.push(above + 1);
    }
    let alive = profile.spaces.iter().flat_map(|space| &space.alive).map(|alive| alive.node);
    let mut referred = alive.chain(profile.allocations.iter().map(|site| site.node)).flatten();
    match referred.find(|&node: &NodeIndex| node as usize >= depths.len()) {
        Some(node) => damaged(format!("an allocation belongs to node {node}, which does not exist")),
        None => Ok(()),
    }
}
