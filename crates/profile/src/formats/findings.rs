//! The DualView checker's file of findings.

use super::versioned::{self, ReadError, Version};
use crate::RankSet;
use kokkoscope_callsite::Code;
use serde::{Deserialize, Serialize};

/// File names end so.
pub const ENDING: &str = ".dualview.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct File {
    pub format: Format,
    pub version: Version,
    pub rank: u32,
    pub partial: Option<String>,
    /// Whether plain reads and writes were watched.
    #[serde(default)]
    pub guard: bool,
    pub events: u64,
    /// Why no findings do not mean a clean run.
    pub nothing_checked: Option<String>,
    #[serde(default)]
    pub suppressed: u64,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub views: Vec<View>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Format {
    #[serde(rename = "kokkoscope-dualview")]
    DualView,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub label: String,
    pub count: u64,
    pub message: String,
    pub fix: String,
    pub places: Vec<Location>,
    #[serde(flatten)]
    pub cost: Option<Cost>,
    /// Only where the files of several ranks are joined.
    #[serde(default, skip_serializing_if = "RankSet::is_empty")]
    pub ranks: RankSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Advice,
}

/// Where in the program something happened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    pub role: String,
    pub description: String,
    pub region: Option<String>,
    pub kernel: Option<String>,
    pub after_kernel: Option<String>,
    pub before_kernel: Option<String>,
    #[serde(flatten)]
    pub code: Code,
    pub callers: Vec<Code>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub syncs: u64,
    pub bytes: u64,
    pub seconds: f64,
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

impl Severity {
    pub fn name(self) -> &'static str {
        ["error", "warning", "advice"][self as usize]
    }
}

pub fn read(bytes: &[u8]) -> Result<File, ReadError> {
    versioned::read::<Format, _>(bytes, "a file of the DualView checker")
}
