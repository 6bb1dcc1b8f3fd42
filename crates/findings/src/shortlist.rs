//! The findings of a run in the order of their weight, without the advice that matters little.

use crate::{Finding, Severity};
use serde::{Deserialize, Serialize};

/// The errors, the warnings, and the advice that is worth reading.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Shortlist {
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub advice_left_out: u64,
}

pub(crate) fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Shortlist {
    const MAX_ADVICE: usize = 3;
    /// Advice on less than this part of the bytes that were synced is left out.
    const SMALLEST_SHARE: u64 = 20;

    /// The errors and the warnings keep their order. Advice is sorted by its bytes, with one item for each view.
    pub fn of(mut findings: Vec<Finding>, synced_bytes: u64) -> Self {
        let bytes = |finding: &Finding| finding.cost.map_or(0, |cost| cost.bytes);
        findings.sort_by_key(|it| (it.severity, std::cmp::Reverse(bytes(it))));
        let advice = findings.split_off(findings.partition_point(|it| it.severity != Severity::Advice));
        let (alarms, mut advice_left_out) = (findings.len(), 0);
        for item in advice {
            let kept = &findings[alarms..];
            if kept.len() < Self::MAX_ADVICE
                && bytes(&item) >= synced_bytes / Self::SMALLEST_SHARE
                && kept.iter().all(|it| it.label != item.label)
            {
                findings.push(item);
            } else {
                advice_left_out += 1;
            }
        }
        Self { findings, advice_left_out }
    }

    /// Returns the *alarms*, which are the errors and warnings, and the advice that follows them.
    pub fn alarms_and_advice(&self) -> (&[Finding], &[Finding]) {
        self.findings.split_at(self.findings.partition_point(|it| it.severity != Severity::Advice))
    }

    pub fn count(&self, severity: Severity) -> u64 {
        self.findings.iter().filter(|finding| finding.severity == severity).count() as u64
    }
}
