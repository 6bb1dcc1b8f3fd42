//! The timer's `.dat` file. The layout is that of the C++ tools: native-endian, with no header.

use super::timer::is_listed;
use super::{ReadError, seconds};
use crate::{Node, Profile, Stats, Tree};
use kokkoscope_common::{FrameType, Label};
use std::io::{self, Write};

/// By the number in the file. The format has no number for other kernels, so they count as `for`.
const KINDS: [FrameType; 4] = [FrameType::For, FrameType::Reduce, FrameType::Scan, FrameType::Region];
/// A record after its length, without its name.
const FIXED_BYTES: usize = 4 + 8 + 8 + 8 + 4;

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&seconds(profile.wall.total_ns).to_ne_bytes())?;
    for row in Tree::new(profile).rows().iter().filter(|row| is_listed(row.kind)) {
        let squares = row.work().squares;
        let kind = KINDS.iter().position(|&kind| kind == row.kind).unwrap_or(0) as u32;
        out.write_all(&((FIXED_BYTES + row.name.len()) as u32).to_ne_bytes())?;
        out.write_all(&(row.name.len() as u32).to_ne_bytes())?;
        out.write_all(row.name.as_bytes())?;
        out.write_all(&row.calls().to_ne_bytes())?;
        out.write_all(&seconds(row.work_ns()).to_ne_bytes())?;
        out.write_all(&(squares / 1e18).to_ne_bytes())?;
        out.write_all(&kind.to_ne_bytes())?;
    }
    Ok(())
}

/// A flat profile of one process. The file has no shortest and longest call, so both are the mean.
pub fn read(mut bytes: &[u8]) -> Result<Profile, ReadError> {
    if bytes.is_empty() {
        return Err(ReadError("is empty".into()));
    }
    let length = bytes.len();
    let wall = Stats::of(take_ns(&mut bytes)?);
    let mut profile = Profile {
        wall,
        run: crate::Run { ranks: crate::RankSet::one(0), ..Default::default() },
        ..Default::default()
    };
    let mut tree = crate::TreeBuilder::default();
    while !bytes.is_empty() {
        let offset = length - bytes.len();
        let node = take_record(&mut bytes)
            .map_err(|error| ReadError(format!("{error} (record at byte {offset})")))?;
        if node.kind.is_kernel() {
            profile.kernel_ns = profile.kernel_ns.saturating_add(node.host.total_ns);
        }
        tree.add(None, &node);
    }
    profile.nodes = tree.finish().0;
    Ok(profile)
}

fn take_record(bytes: &mut &[u8]) -> Result<Node, ReadError> {
    let record_length = u32::from_ne_bytes(take(bytes)?) as usize;
    let name_length = u32::from_ne_bytes(take(bytes)?) as usize;
    if record_length != FIXED_BYTES + name_length {
        return Err(foreign("the lengths of a record disagree"));
    }
    let name = Label::new(bytes.split_off(..name_length).ok_or_else(truncated)?).name();
    let (calls, total_ns) = (u64::from_ne_bytes(take(bytes)?), take_ns(bytes)?);
    let squares = f64::from_ne_bytes(take(bytes)?) * 1e18;
    let squares = if squares.is_finite() { squares } else { return Err(foreign("a time is no number")) };
    let kind = u32::from_ne_bytes(take(bytes)?);
    let kind =
        *KINDS.get(kind as usize).ok_or_else(|| foreign(&format!("there is no kernel kind {kind}")))?;
    let mean_ns = total_ns / calls.max(1);
    let host = Stats { calls, total_ns, min_ns: mean_ns, max_ns: mean_ns, squares, ranks: None };
    Ok(Node { host, ..Node::new(None, kind, name) })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], ReadError> {
    let (first, rest) = bytes.split_first_chunk().ok_or_else(truncated)?;
    *bytes = rest;
    Ok(*first)
}

fn take_ns(bytes: &mut &[u8]) -> Result<u64, ReadError> {
    let seconds = f64::from_ne_bytes(take(bytes)?);
    let is_time = seconds == 0.0 || (1e-12..1e10).contains(&seconds);
    is_time
        .then(|| (seconds * 1e9).round() as u64)
        .ok_or_else(|| foreign(&format!("{seconds:e} s is no run time")))
}

fn truncated() -> ReadError {
    ReadError("is truncated".into())
}

fn foreign(why: &str) -> ReadError {
    ReadError(format!("is not a kernel timer .dat file: {why}"))
}
