//! Puts metrics in a group.

use kokkoscope_profile::{Group, Layout, Metric};

/// `title` must contain the word GPU, which gets a number where there are several. A metric without a title of
/// its own is hidden.
pub fn grouped<const N: usize>(title: &'static str, layout: Layout, metrics: [Metric; N]) -> [Metric; N] {
    let mut position = 0;
    metrics.map(|metric| {
        position += 1;
        let layout = if metric.title.is_empty() { Layout::Hidden } else { layout };
        Metric { group: Some(Group { title: title.into(), layout, position }), ..metric }
    })
}
