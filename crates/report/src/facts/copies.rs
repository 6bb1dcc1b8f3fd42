//! Tells the kinds of copies apart, and names their direction.

use kokkoscope_profile::Node;

/// Kokkos reports filling a view with a value as a copy from the host, though little or nothing crosses.
pub(crate) fn is_fill(node: &Node) -> bool {
    node.transfer.as_ref().is_some_and(|copy| ["Scalar", "(none)"].contains(&copy.from_label.as_str()))
}

/// Returns `Host → Cuda` for a copy, and `None` for any other frame.
pub(crate) fn direction(node: &Node) -> Option<String> {
    let copy = node.transfer.as_ref()?;
    Some(format!("{} → {}", if is_fill(node) { "A value" } else { &copy.from }, copy.to))
}

/// Adds the direction to a copy's name, as in `"a"="b" (Host → Cuda)`, for lists that have both directions.
pub(crate) fn directed_name(node: &Node) -> String {
    let has_labels = node.transfer.as_ref().is_some_and(|copy| !copy.to_label.is_empty());
    direction(node)
        .filter(|_| has_labels)
        .map_or(node.name.clone(), |it| format!("{} ({it})", node.plain_name()))
}
