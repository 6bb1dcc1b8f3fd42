//! The DualView checker's file of findings.

use super::versioned::{self, ReadError, Version};
use crate::{RankSet, Run};
use kokkoscope_callsite::Code;
use serde::{Deserialize, Serialize};

/// File names end so.
pub const ENDING: &str = ".dualview.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct File {
    pub format: Format,
    pub version: Version,
    /// The process that wrote it. Files of earlier releases do not say.
    pub run: Option<Run>,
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
    #[serde(flatten)]
    pub list: Shortlist,
    #[serde(default)]
    pub views: Vec<View>,
}

/// The errors, the warnings, and the advice that is worth reading.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Shortlist {
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub advice_left_out: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Shortlist {
    const MAX_ADVICE: usize = 3;
    /// Advice on less than this part of the bytes that were synced is left out.
    const SMALLEST_SHARE: u64 = 20;

    /// Keeps the order of the errors and of the warnings. Advice goes by its bytes, one item for a view.
    pub fn of(mut findings: Vec<Finding>, synced_bytes: u64) -> Self {
        let bytes = |finding: &Finding| finding.cost.map_or(0, |cost| cost.bytes);
        findings.sort_by_key(|it| (it.severity, std::cmp::Reverse(bytes(it))));
        let (all, mut advised) = (findings.len(), Vec::new());
        findings.retain(|it| {
            let is_kept = it.severity == Severity::Advice
                && advised.len() < Self::MAX_ADVICE
                && bytes(it) >= synced_bytes / Self::SMALLEST_SHARE
                && !advised.contains(&it.label);
            advised.extend(is_kept.then(|| it.label.clone()));
            is_kept || it.severity != Severity::Advice
        });
        Self { advice_left_out: (all - findings.len()) as u64, findings }
    }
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
    /// Other findings that probably go away with this one's fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consequences: Vec<Finding>,
    /// Only where the files of several ranks are joined.
    #[serde(default, skip_serializing_if = "RankSet::is_empty")]
    pub ranks: RankSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

impl Finding {
    /// A line for each of the first few consequences, and one for the rest.
    pub fn consequence_lines(&self) -> Vec<String> {
        const SHOWN: usize = 3;
        let line = |it: &Self| {
            let place = it.places.first().map(|place| format!(" {}", place.description)).unwrap_or_default();
            format!("{} of \"{}\"{place}", it.rule, it.label)
        };
        let rest =
            self.consequences.len().checked_sub(SHOWN + 1).map(|rest| format!("and {} more", rest + 1));
        self.consequences.iter().take(SHOWN).map(line).chain(rest).collect()
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["error", "warning", "advice"][self as usize]
    }
}

pub fn read(bytes: &[u8]) -> Result<File, ReadError> {
    versioned::read::<Format, _, 1>(bytes, "a file of the DualView checker")
}
