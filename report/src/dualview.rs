//! The findings of the DualView checker, joined over the ranks.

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
    pub partial: bool,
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
    /// False or null for a whole run.
    #[serde(default)]
    partial: serde_json::Value,
    events: u64,
    findings: Vec<Finding>,
}

impl DualViewCheck {
    pub(crate) fn read<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<Option<Self>> {
        let mut check = None;
        let mut findings = BTreeMap::new();
        for path in paths {
            let body = parse(&crate::load::read(path)?).map_err(|cause| Error::about(path, cause))?;
            let check: &mut Self = check.get_or_insert_default();
            check.events = check.events.saturating_add(body.events);
            check.partial |= !body.partial.is_null() && body.partial != false;
            for finding in body.findings {
                let (count, is_mild) = (finding.count, finding.severity != "error");
                let key = (is_mild, finding.rule.clone(), finding.label.clone(), finding.places.clone());
                let joined = findings.entry(key).or_insert(Finding { count: 0, ..finding });
                joined.count = joined.count.saturating_add(count);
                joined.ranks.add(&RankSet::one(body.rank));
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
