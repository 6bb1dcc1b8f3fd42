//! Kokkos's profile sections, which start and stop without nesting and so are outside the call tree.

use crate::values::join::{Join, sum_rows};
use crate::{History, Stats};
use serde::{Deserialize, Serialize};

/// The profile sections of one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub name: String,
    pub host: Stats,
    #[serde(default, skip_serializing_if = "History::is_empty")]
    pub history: History,
}

impl Section {
    /// Leaves one section for each name, in that order.
    pub(crate) fn sum(sections: Vec<Self>, join: Join) -> Vec<Self> {
        let add = |sum: &mut Self, more: &Self| {
            join.stats(&mut sum.host, &more.host);
            sum.history.add(&more.history);
        };
        sum_rows(sections, |a, b| a.name.cmp(&b.name), add)
    }
}
