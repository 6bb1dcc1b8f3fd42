//! The file in which a process leaves its findings.

use crate::shortlist::is_zero;
use crate::{Cost, Shortlist, origin};
use kokkoscope_common::Output;
use kokkoscope_profile::Run;
use kokkoscope_profile::formats::{ReadError, Version, versioned};
use serde::{Deserialize, Serialize};
use std::io;
use std::path::PathBuf;

/// Both formats have the same keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    #[serde(rename = "kokkoscope-sanitizer")]
    Sanitizer,
    #[serde(rename = "kokkoscope-dualview")]
    DualView,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct File {
    pub format: Format,
    pub version: Version,
    /// The process that wrote the file. Files of earlier releases do not name it.
    pub run: Option<Run>,
    pub rank: u32,
    /// The test or command that the process belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// What cut the run short, or `None` for a whole run.
    pub partial: Option<String>,
    /// Whether plain reads and writes were watched.
    #[serde(default)]
    pub guard: bool,
    /// How many DualView events there were.
    pub events: u64,
    /// How many kernels the sanitizer checked, if it wrote the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernels: Option<u64>,
    /// How many of those kernels were not fully checked for races.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub kernels_sampled: u64,
    /// Why a lack of findings does not prove the run clean.
    pub nothing_checked: Option<String>,
    #[serde(default)]
    pub suppressed: u64,
    /// The lines of the suppressions file that hid nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused_suppressions: Vec<String>,
    /// What is wrong with the suppressions file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suppressions_error: Option<String>,
    #[serde(flatten)]
    pub list: Shortlist,
    #[serde(default)]
    pub views: Vec<View>,
}

/// All DualViews of one label.
#[derive(Debug, Serialize, Deserialize)]
pub struct View {
    pub label: String,
    #[serde(flatten)]
    pub syncs: Syncs,
    pub regions: Vec<RegionSyncs>,
    pub not_watched: Vec<String>,
}

/// Both the checker and the sanitizer give these reasons in `not_watched`.
impl View {
    pub const UNMANAGED: &str = "not checked: a side is not an allocation of Kokkos";
    pub const SHARED: &str = "not checked: other DualViews may use the same allocation";
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RegionSyncs {
    pub region: Option<String>,
    #[serde(flatten)]
    pub syncs: Syncs,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Syncs {
    pub to_device: Cost,
    pub to_host: Cost,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Sanitizer, Self::DualView];

    /// The end of a file's name.
    pub const fn ending(self) -> &'static str {
        match self {
            Self::Sanitizer => ".sanitizer.json",
            Self::DualView => ".dualview.json",
        }
    }
}

impl File {
    /// The file of a whole run without findings.
    pub fn new(format: Format, run: Run) -> Self {
        Self {
            format,
            version: Version::NEWEST,
            rank: run.ranks.first(),
            run: Some(run),
            origin: Some(origin::of_this_process()),
            partial: None,
            guard: false,
            events: 0,
            kernels: None,
            kernels_sampled: 0,
            nothing_checked: None,
            suppressed: 0,
            unused_suppressions: Vec::new(),
            suppressions_error: None,
            list: Shortlist::default(),
            views: Vec::new(),
        }
    }

    /// The sanitizer also writes the DualView checker's format, when it does that tool's work.
    pub fn is_of_sanitizer(&self) -> bool {
        self.format == Format::Sanitizer || self.kernels.is_some()
    }

    pub fn read(bytes: &[u8]) -> Result<Self, ReadError> {
        versioned::read::<Format, _, 1>(bytes, "a file of findings")
    }

    /// Replaces the file that this process has written before, and returns its path.
    pub fn write(&self, output: &Output) -> io::Result<PathBuf> {
        output.write_file(&format!("{}{}", output.stem(), self.format.ending()), |writer| {
            serde_json::to_writer_pretty(&mut *writer, self)?;
            writer.write_all(b"\n")
        })
    }
}
