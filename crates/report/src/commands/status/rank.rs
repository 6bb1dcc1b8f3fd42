//! The last that is known of one rank. Only the start of its file is read, since a job can have gigabytes of
//! them.

use crate::Result;
use crate::load::Damaged;
use crate::load::files::{self, progress_bar};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{Activity, Partial, ProfileVersion, Run, TimedFrame, liveness};
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
pub struct Rank {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(rename = "version")]
    _version: ProfileVersion,
    pub run: Run,
    /// This is `None` once the rank has finalized Kokkos, or has exited.
    pub partial: Option<Partial>,
    pid_scope: Option<String>,
    #[serde(default)]
    pub exited_without_finalize: bool,
    /// The rank's process is known to be gone, and its last file is a snapshot. That can be seen only on the
    /// rank's own machine, in the same container and for the same user.
    #[serde(skip)]
    pub has_died: bool,
}

pub fn read_all(paths: impl ExactSizeIterator<Item = PathBuf>, damaged: &mut Damaged) -> Vec<Rank> {
    let (bar, our_scope) = (progress_bar("Reading", paths.len()), liveness::pid_scope());
    let look_up = |path: &Path| {
        let rank = read(path)?;
        let is_ours = our_scope.is_some() && rank.pid_scope == our_scope;
        if !(rank.is_snapshot() && is_ours && liveness::has_ended(rank.run.pid)) {
            return Ok(rank);
        }
        // The process may have written its final profile since the first look.
        read(path).map(|rank| Rank { has_died: rank.is_snapshot(), ..rank })
    };
    paths.inspect(|_| bar.inc(1)).filter_map(|path| damaged.note(look_up(&path))).collect()
}

fn read(path: &Path) -> Result<Rank> {
    // Our writers put all that is needed before this key, which no JSON string can hold.
    let of_start =
        |text: &str| serde_json::from_str(&format!("{}}}", text.split_once(",\"process_peak\":")?.0)).ok();
    if let Some(rank) = files::head(path).and_then(|head| of_start(&head)) {
        return Ok(Rank { path: path.into(), ..rank });
    }
    let profile = files::read_profile(path)?;
    Ok(Rank {
        path: path.into(),
        _version: profile.version,
        run: profile.run,
        partial: profile.partial,
        pid_scope: profile.pid_scope,
        exited_without_finalize: profile.exited_without_finalize,
        has_died: false,
    })
}

impl Rank {
    pub fn number(&self) -> u32 {
        self.run.ranks.first()
    }

    pub fn activity(&self) -> Option<&Activity> {
        self.partial.as_ref()?.activity.as_ref()
    }

    /// Returns the frame that the rank is in, or has left last.
    pub fn innermost(&self) -> Option<&TimedFrame> {
        self.activity().and_then(|it| it.after.as_ref().or(it.frames.last()))
    }

    /// Returns how long the rank has sent no event, as far as that is known.
    pub fn still_ns(&self) -> u64 {
        self.innermost().map_or(0, |frame| frame.ns)
    }

    pub fn is_in_mpi(&self) -> bool {
        self.activity().and_then(|it| it.frames.last()).is_some_and(|frame| frame.kind == FrameType::Mpi)
    }

    pub fn is_in_own_code(&self) -> bool {
        self.activity().is_some_and(|it| it.after.is_some())
    }

    pub fn cause(&self) -> Option<&str> {
        self.partial.as_ref().map(|partial| partial.cause.as_str())
    }

    pub fn is_snapshot(&self) -> bool {
        self.cause() == Some("snapshot")
    }
}
