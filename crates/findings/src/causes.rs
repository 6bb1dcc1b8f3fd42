//! Folds findings that probably have one cause, so that one bug is one entry.

use crate::Finding;
use hashbrown::HashMap;

/// A *cause key* is any text that two findings have in common only if one fix probably mends both.
#[derive(Clone, Default)]
pub struct Causes {
    causes: Vec<Finding>,
    cause_of_key: HashMap<String, usize>,
}

impl Causes {
    /// Folds the finding under the first cause that has offered a key in `sought`. Returns true if the finding
    /// is a new cause. Later findings can seek it by the keys in `offered`.
    /// An error is never folded under a warning, where it would not be counted.
    pub fn add(&mut self, finding: Finding, sought: &[String], offered: Vec<String>) -> bool {
        let earlier = sought.iter().filter_map(|key| self.cause_of_key.get(key).copied());
        let earlier = earlier.filter(|&cause| self.causes[cause].severity <= finding.severity).min();
        let cause = earlier.unwrap_or(self.causes.len());
        match earlier {
            Some(cause) => self.causes[cause].consequences.push(finding),
            None => self.causes.push(finding),
        }
        for key in offered {
            let known = self.cause_of_key.entry(key).or_insert(cause);
            if self.causes[cause].severity < self.causes[*known].severity {
                *known = cause;
            }
        }
        earlier.is_none()
    }

    /// The causes in the order in which they were added, each with its consequences.
    pub fn into_findings(self) -> Vec<Finding> {
        self.causes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity::{self, Error, Warning};

    /// Each cause's label, followed by those of its consequences.
    fn fold(findings: &[(&str, Severity, &str)]) -> Vec<String> {
        let (mut causes, mut new) = (Causes::default(), 0);
        for &(label, severity, keys) in findings {
            let finding =
                Finding::new("stale-read", severity, label.into(), "".into(), "".into(), Vec::new());
            let keys = Vec::from_iter(keys.split(' ').map(String::from));
            new += usize::from(causes.add(finding, &keys, keys.clone()));
        }
        let labels = |cause: Finding| cause.consequences.iter().fold(cause.label, |all, it| all + &it.label);
        let folded: Vec<_> = causes.into_findings().into_iter().map(labels).collect();
        assert_eq!(folded.len(), new);
        folded
    }

    #[test]
    fn a_finding_goes_under_the_first_cause_that_shares_a_key_and_passes_its_own_keys_on() {
        let findings = [("a", Error, "1"), ("b", Error, "2"), ("c", Error, "2 1 3"), ("d", Warning, "3")];
        assert_eq!(fold(&findings), ["acd", "b"]);
    }

    #[test]
    fn an_error_is_not_hidden_under_a_warning() {
        assert_eq!(fold(&[("a", Warning, "1"), ("b", Error, "1"), ("c", Error, "1")]), ["a", "bc"]);
    }
}
