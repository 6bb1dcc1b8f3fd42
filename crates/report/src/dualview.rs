//! The findings of the DualView checker, joined over the ranks.

use crate::units::counted;
use crate::{Error, Result};
use kokkoscope_profile::RankSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub const ENDING: &str = ".dualview.json";
const FORMAT: &str = "kokkoscope-dualview";
const NEWEST_VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: String,
    pub label: String,
    pub count: u64,
    pub message: String,
    pub fix: String,
    pub places: Vec<Place>,
    #[serde(default)]
    pub ranks: RankSet,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub role: String,
    pub description: String,
}

/// What the checker found in a run, the errors first.
#[derive(Debug, Default, Serialize)]
pub struct DualViewCheck {
    pub events: u64,
    pub suppressed: u64,
    pub partial: bool,
    /// Whether plain reads and writes were watched, on every rank.
    pub guard: bool,
    /// Why the lack of findings proves nothing, if that is so on every rank.
    pub nothing_checked: Option<String>,
    #[serde(skip)]
    pub mixes_runs: bool,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
struct Body {
    rank: u32,
    partial: Option<String>,
    #[serde(default)]
    guard: bool,
    events: u64,
    #[serde(default)]
    suppressed: u64,
    nothing_checked: Option<String>,
    findings: Vec<Finding>,
}

impl DualViewCheck {
    /// `2 findings in 40 events`
    pub(crate) fn verdict(&self) -> String {
        if let Some(why) = &self.nothing_checked {
            return why.clone();
        }
        let hint = "; set KOKKOSCOPE_DUALVIEW_GUARD=1 to watch plain reads and writes too";
        let unwatched = if self.findings.is_empty() && !self.guard { hint } else { "" };
        let suppressed =
            if self.suppressed > 0 { format!(", {} suppressed", self.suppressed) } else { String::new() };
        format!(
            "{} in {}{suppressed}{unwatched}",
            counted(self.findings.len() as f64, "finding"),
            counted(self.events as f64, "event")
        )
    }

    pub(crate) fn read<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<Option<Self>> {
        let (mut check, mut ranks, mut findings) = (None, RankSet::default(), BTreeMap::new());
        for path in paths {
            let body = parse(&crate::load::read(path)?).map_err(|cause| Error::about(path, cause))?;
            let check = check.get_or_insert_with(|| Self {
                guard: true,
                nothing_checked: body.nothing_checked.clone(),
                ..Self::default()
            });
            let rank = RankSet::one(body.rank);
            check.events = check.events.saturating_add(body.events);
            check.suppressed = check.suppressed.saturating_add(body.suppressed);
            check.guard &= body.guard;
            check.partial |= body.partial.is_some();
            check.nothing_checked = check.nothing_checked.take().and(body.nothing_checked);
            check.mixes_runs |= ranks.overlaps(&rank);
            ranks.add(&rank);
            for finding in body.findings {
                let severity = ["error", "warning"].map(|severity| finding.severity != severity);
                // Ranks differ in the sizes and times that a message gives.
                let wording = finding.message.replace(|c: char| c.is_ascii_digit(), "");
                let key =
                    (severity, finding.rule.clone(), finding.label.clone(), finding.places.clone(), wording);
                let count = finding.count;
                let joined = findings.entry(key).or_insert(Finding { count: 0, ..finding });
                joined.count = joined.count.saturating_add(count);
                joined.ranks.add(&rank);
            }
        }
        Ok(check.map(|check| Self { findings: findings.into_values().collect(), ..check }))
    }
}

fn parse(bytes: &[u8]) -> std::result::Result<Body, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match serde_json::from_slice::<Header>(bytes) {
        _ if bytes.trim_ascii().is_empty() => Err("is empty".into()),
        Err(error) if error.is_eof() => Err(format!("is truncated: {error}")),
        Err(error) => Err(format!("is not a file of the DualView checker: {error}")),
        Ok(header) if header.format != FORMAT => Err("is not a file of the DualView checker".into()),
        Ok(Header { version, .. }) if version > NEWEST_VERSION => Err(format!(
            "has format version {version}, and this Kokkoscope reads up to {NEWEST_VERSION}: use a newer one"
        )),
        Ok(_) => serde_json::from_slice(bytes).map_err(|error| format!("is damaged: {error}")),
    }
}
