//! Folded stacks for flame graph programs: `run;region;kernel NANOSECONDS`, summed over the ranks.

use crate::analysis::Analysis;
use kokkoscope_common::text::printable;
use kokkoscope_profile::NodeIndex;
use std::io::{self, Write};

pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    // The format has no comments, so the root frame says how the times were taken.
    let remarks = [vec![analysis.profile.describe_timing()], analysis.brief_remarks()].concat();
    let root = format!("{} ({})", analysis.title(), remarks.join(" | "));
    if !analysis.has_device_times() {
        return write_stacks(analysis, frame(&root), |node| analysis.self_ns(node), out);
    }
    let device_ns = |node: Option<NodeIndex>| {
        node.and_then(|node| analysis.tree.node(node).device).map_or(0, |it| it.total_ns)
    };
    write_stacks(analysis, format!("{};[GPU]", frame(&root)), device_ns, out)?;
    write_stacks(analysis, format!("{};[host]", frame(&root)), |node| analysis.self_ns(node), out)
}

/// A semicolon would start another frame, so it is written as control characters are.
fn frame(name: &str) -> String {
    printable(name).replace(';', "\\x3b")
}

fn write_stacks(
    analysis: &Analysis<'_>,
    mut path: String,
    own_ns: impl Fn(Option<NodeIndex>) -> u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut put = |path: &str, ns: u64| if ns > 0 { writeln!(out, "{path} {ns}") } else { Ok(()) };
    put(&path, own_ns(None))?;
    // For each depth, this holds the length of the path above it.
    let mut lengths = vec![path.len()];
    for (index, depth) in analysis.tree.walk() {
        let node = analysis.tree.node(index);
        lengths.truncate(depth + 1);
        path.truncate(lengths[depth]);
        path.push(';');
        path += &frame(&node.name);
        lengths.push(path.len());
        if analysis.is_stacked(node) {
            put(&path, own_ns(Some(index)))?;
        }
    }
    Ok(())
}
