//! The timer's `.dat` file. The layout is that of the C++ tools: native-endian, with no header.

use super::ReadError;
use super::sheet::{Line, Sheet};
use crate::{Profile, Source};
use kokkoscope_common::{FrameType, Label};
use std::io::{self, Write};

/// The kinds, by their number in the file. The format has no number for other kernels, so they count as `for`.
const KINDS: [FrameType; 4] = [FrameType::For, FrameType::Reduce, FrameType::Scan, FrameType::Region];
/// The bytes of a record after its length, without its name.
const FIXED_BYTES: usize = 4 + 8 + 8 + 8 + 4;
const TRUNCATED: &str = "is truncated";

pub fn write(sheet: &Sheet, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&sheet.run_seconds.to_ne_bytes())?;
    for line in sheet.lines.iter().filter(|line| line.kind != FrameType::Copy) {
        let kind = KINDS.iter().position(|&kind| kind == line.kind).unwrap_or(0) as u32;
        out.write_all(&((FIXED_BYTES + line.name.len()) as u32).to_ne_bytes())?;
        out.write_all(&(line.name.len() as u32).to_ne_bytes())?;
        out.write_all(line.name.as_bytes())?;
        out.write_all(&line.calls.to_ne_bytes())?;
        out.write_all(&line.seconds.to_ne_bytes())?;
        out.write_all(&line.squared_seconds.to_ne_bytes())?;
        out.write_all(&kind.to_ne_bytes())?;
    }
    Ok(())
}

pub fn read_sheet(mut bytes: &[u8]) -> Result<Sheet, ReadError> {
    if bytes.is_empty() {
        return Err("is empty".into());
    }
    let (length, run_seconds, mut lines) = (bytes.len(), take_seconds(&mut bytes)?, Vec::new());
    while !bytes.is_empty() {
        let offset = length - bytes.len();
        lines.push(take_record(&mut bytes).map_err(|error| format!("{error} (record at byte {offset})"))?);
    }
    Ok(Sheet::of_lines(run_seconds, lines))
}

pub fn read(bytes: &[u8]) -> Result<Profile, ReadError> {
    Ok(read_sheet(bytes)?.into_profile(Source::TimerDat))
}

fn take_record(bytes: &mut &[u8]) -> Result<Line, ReadError> {
    let record_length = u32::from_ne_bytes(take(bytes)?) as usize;
    let name_length = u32::from_ne_bytes(take(bytes)?) as usize;
    if record_length != FIXED_BYTES + name_length {
        return Err(foreign("the lengths of a record disagree"));
    }
    let name = Label::new(bytes.split_off(..name_length).ok_or(TRUNCATED)?).name();
    let (calls, seconds) = (u64::from_ne_bytes(take(bytes)?), take_seconds(bytes)?);
    let squared_seconds = f64::from_ne_bytes(take(bytes)?);
    if !(squared_seconds * 1e18).is_finite() {
        return Err(foreign("a time is no number"));
    }
    let kind = u32::from_ne_bytes(take(bytes)?);
    let kind =
        *KINDS.get(kind as usize).ok_or_else(|| foreign(&format!("there is no kernel kind {kind}")))?;
    Ok(Line { squared_seconds, ..Line::new(kind, name, calls, seconds) })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], ReadError> {
    let (first, rest) = bytes.split_first_chunk().ok_or(TRUNCATED)?;
    *bytes = rest;
    Ok(*first)
}

fn take_seconds(bytes: &mut &[u8]) -> Result<f64, ReadError> {
    let seconds = f64::from_ne_bytes(take(bytes)?);
    let is_time = seconds == 0.0 || (1e-12..1e10).contains(&seconds);
    is_time.then_some(seconds).ok_or_else(|| foreign(&format!("{seconds:e} s is no run time")))
}

fn foreign(why: &str) -> ReadError {
    format!("is not a kernel timer .dat file: {why}")
}
