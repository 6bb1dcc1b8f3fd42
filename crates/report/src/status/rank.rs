//! The last that is known of one rank. Only the start of its file is read.

use crate::load::files::{self, progress_bar, read_profile};
use crate::{Error, Result};
use kokkoscope_common::FrameType;
use kokkoscope_profile::formats::Version;
use kokkoscope_profile::{Activity, Partial, Run, TimedFrame};
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
pub struct Rank {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(rename = "version")]
    _version: Version<2>,
    pub run: Run,
    /// `None` once it has finished.
    pub partial: Option<Partial>,
}

pub fn read_all(paths: impl ExactSizeIterator<Item = PathBuf>) -> Result<Vec<Rank>> {
    let bar = progress_bar("Reading", paths.len());
    paths.map(|path| Ok(Rank { path: path.clone(), ..read(&path).inspect(|_| bar.inc(1))? })).collect()
}

fn read(path: &Path) -> Result<Rank> {
    // Our writers put all that is needed before this key, which no JSON string can hold.
    let of_start =
        |text: &str| serde_json::from_str(&format!("{}}}", text.split_once(",\"process_peak\":")?.0)).ok();
    let of_whole = || {
        let profile = read_profile(path)?;
        Ok::<_, Error>(Rank {
            path: path.into(),
            _version: profile.version,
            run: profile.run,
            partial: profile.partial,
        })
    };
    files::head(path).and_then(|head| of_start(&head)).map_or_else(of_whole, Ok)
}

impl Rank {
    pub fn number(&self) -> u32 {
        self.run.ranks.first()
    }

    pub fn activity(&self) -> Option<&Activity> {
        self.partial.as_ref()?.activity.as_ref()
    }

    /// The frame that it is in, or has left last.
    pub fn innermost(&self) -> Option<&TimedFrame> {
        self.activity().and_then(|it| it.after.as_ref().or(it.frames.last()))
    }

    /// How long it has sent no event, as far as that is known.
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
