//! One finding: its rule, what it is about, its locations and its fix.

use crate::Location;
use kokkoscope_profile::RankSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The rules of all checkers, as reports and suppressions name them.
pub const RULES: [&str; 19] = [
    "stale-read",
    "discarded-update",
    "unmarked-write",
    "redundant-transfer",
    "ping-pong",
    "wrong-side",
    "stale-mirror",
    "out-of-bounds",
    "use-after-free",
    "uninitialized",
    "launch-limit",
    "layout",
    "missing-fence",
    "race",
    "missing-barrier",
    "missing-single",
    "divergent-barrier",
    "private-variable",
    "view-of-views",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub label: String,
    #[serde(default, skip_serializing_if = "Subject::is_view")]
    pub subject: Subject,
    /// The element of the view, such as `(3, 2)`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<String>,
    pub count: u64,
    pub message: String,
    pub fix: String,
    /// The read comes first, and then the write. In a race or a missing fence, the later access comes first.
    #[serde(rename = "places")]
    pub locations: Vec<Location>,
    #[serde(flatten)]
    pub cost: Option<Cost>,
    /// Other findings that probably go away with this one's fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consequences: Vec<Finding>,
    /// The lines of a suppressions file that hide this finding, but not its consequences.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suppressions: Vec<String>,
    /// The tests and commands that made the finding. Only joining files fills this in.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub origins: BTreeSet<String>,
    /// The ranks that made the finding. Only joining files fills this in.
    #[serde(default, skip_serializing_if = "RankSet::is_empty")]
    pub ranks: RankSet,
}

/// What the label of a finding names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    #[default]
    View,
    Kernel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Advice,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub syncs: u64,
    pub bytes: u64,
    pub seconds: f64,
}

impl Finding {
    /// The new finding is about a view, and has a count of 1.
    pub fn new(
        rule: &str,
        severity: Severity,
        label: String,
        message: String,
        fix: String,
        locations: Vec<Location>,
    ) -> Self {
        Self {
            rule: rule.into(),
            severity,
            label,
            subject: Subject::View,
            index: None,
            count: 1,
            message,
            fix,
            locations,
            cost: None,
            consequences: Vec::new(),
            suppressions: Vec::new(),
            origins: BTreeSet::new(),
            ranks: RankSet::default(),
        }
    }

    /// The one or two locations that are at fault. The others only tell where the view came from and went.
    pub fn accesses(&self) -> impl Iterator<Item = &Location> {
        self.locations
            .iter()
            .take(2)
            .enumerate()
            .filter(|(at, it)| *at == 0 || it.role != "allocated")
            .map(|(_, it)| it)
    }

    /// The lines that hide this finding and its consequences.
    pub fn all_suppressions(&self) -> Vec<&str> {
        let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
        for line in [self].into_iter().chain(&self.consequences).flat_map(|it| &it.suppressions) {
            if seen.insert(line) {
                lines.push(line.as_str());
            }
        }
        lines
    }

    /// The heading reads like `stale-read of "x"(3, 2)`, or `launch-limit in kernel "k"`.
    pub fn heading(&self) -> String {
        let link = if self.subject.is_view() { "of" } else { "in kernel" };
        format!("{} {link} \"{}\"{}", self.rule, self.label, self.index.as_deref().unwrap_or_default())
    }

    /// A line for each of the first few consequences, and one for the rest.
    pub fn consequence_lines(&self) -> Vec<String> {
        const SHOWN: usize = 3;
        let line = |it: &Self| {
            let location =
                it.locations.first().map(|location| format!(" {}", location.description)).unwrap_or_default();
            it.heading() + &location
        };
        let rest =
            self.consequences.len().checked_sub(SHOWN + 1).map(|rest| format!("and {} more", rest + 1));
        self.consequences.iter().take(SHOWN).map(line).chain(rest).collect()
    }
}

impl Subject {
    fn is_view(&self) -> bool {
        *self == Self::View
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["error", "warning", "advice"][self as usize]
    }
}
