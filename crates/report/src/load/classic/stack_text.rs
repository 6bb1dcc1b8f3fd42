//! The stack's text report, of any release.

use super::stack::{Row, StackTree, space_named};
use super::{Imported, Lines, amount};
use kokkoscope_common::FrameType;
use kokkoscope_profile::formats::ReadError;
use kokkoscope_profile::{Alive, NodeIndex, Profile, Source, SpaceMemory, Tree};

/// Parses `8.47e-02 sec 99.8% 84.2% 0.0% 5.5% 5.90e+01 1 time step [region]`. Older releases have fewer
/// figures.
fn row(text: &str) -> Option<Row> {
    let (seconds, mut rest) = text.split_once(" sec ")?;
    let mut shares = Vec::new();
    let calls = loop {
        let word;
        (word, rest) = rest.split_once(' ')?;
        match word.strip_suffix('%') {
            Some(share) => shares.push(amount(share).unwrap_or(0.0)),
            None if word.bytes().all(|it| it.is_ascii_digit()) => break word.parse().ok()?,
            None if word == "------" || word.parse::<f64>().is_ok() => {}
            None => return None,
        }
    };
    let (name, kind) = rest.trim_end().strip_suffix(']')?.rsplit_once(" [")?;
    let kind: FrameType = serde_json::from_value(kind.into()).ok()?;
    let imbalance = *shares.get(2).or(shares.get(1))?;
    Some(Row { kind, name: name.into(), calls, seconds: amount(seconds)?, percent: shares[0], imbalance })
}

/// Parses the word after `title`, in the first line that starts with it.
fn figure(lines: &Lines<'_>, title: &str) -> Option<f64> {
    amount(lines.iter().find_map(|(_, line)| line.strip_prefix(title))?.split_whitespace().next()?)
}

pub fn read(lines: &Lines<'_>) -> Result<Imported, ReadError> {
    let lacks = |title: &str| format!("is damaged: the stack's report has no line `{title}`");
    let at = |title| lines.iter().position(|(_, line)| line.starts_with(title)).ok_or_else(|| lacks(title));
    let (first, end) = (at("TOP-DOWN TIME TREE:")?, at("BOTTOM-UP TIME TREE:")?);
    let run_seconds = figure(lines, "TOTAL TIME:").ok_or_else(|| lacks("TOTAL TIME:"))?;
    let mut tree = StackTree::default();
    tree.ranks = figure(lines, "MERGED:").unwrap_or(1.0) as u64;
    let mut path = Vec::<(usize, NodeIndex)>::new();
    for (number, line) in lines.get(first..end).unwrap_or_default() {
        let Some((branches, text)) = line.split_once("|-> ") else { continue };
        let damaged = || format!("is damaged: line {number} is not a whole row of the stack's tree");
        let row = row(text).filter(|_| branches.chars().all(|it| " |".contains(it))).ok_or_else(damaged)?;
        path.truncate(path.partition_point(|&(indent, _)| indent < branches.len()));
        path.push((branches.len(), tree.add(path.last().map(|it| it.1), row)?));
    }
    let mut imported = tree.finish(Source::StackText, run_seconds);
    let kilobytes = figure(lines, "Host process high water mark memory consumption:");
    imported.profile.process_peak.bytes = (1024.0 * kilobytes.unwrap_or(0.0)) as u64;
    imported.profile.spaces = spaces(&lines[end..], &imported.profile);
    Ok(imported)
}

fn spaces(lines: &Lines<'_>, profile: &Profile) -> Vec<SpaceMemory> {
    let (tree, mut spaces) = (Tree::new(profile), Vec::<SpaceMemory>::new());
    for (_, line) in lines.iter().take_while(|(_, line)| !line.starts_with("Host process high water")) {
        if let Some(title) = line.trim_end().strip_prefix("KOKKOS ").and_then(|it| it.strip_suffix(" SPACE:"))
        {
            spaces.push(SpaceMemory { name: space_named(title).into(), ..SpaceMemory::default() });
        }
        let Some(space) = spaces.last_mut() else { continue };
        if let Some(kilobytes) = figure(&[(0, line.as_ref().into())], "MAX MEMORY ALLOCATED:") {
            space.peak.bytes = (1024.0 * kilobytes) as u64;
        } else if let Some((share, path)) = line.strip_prefix("  ").and_then(|it| it.split_once("% "))
            && let Some(share) = amount(share)
        {
            let ((node, label), bytes) =
                (allocator(&tree, path.trim_end()), share / 100.0 * space.peak.bytes as f64);
            match space
                .alive
                .last_mut()
                .filter(|it| (it.node, &*it.label, it.bytes) == (node, label, bytes as u64))
            {
                Some(same) => same.count += 1,
                None => space.alive.push(Alive { node, label: label.into(), bytes: bytes as u64, count: 1 }),
            }
        }
    }
    spaces.retain(|space| space.peak.bytes > 0);
    spaces.sort_by(|a, b| a.name.cmp(&b.name));
    spaces
}

/// Splits `region/kernel/label`, any part of which may hold a slash, as far as the tree has the frames.
fn allocator<'a>(tree: &Tree<'_>, mut path: &'a str) -> (Option<NodeIndex>, &'a str) {
    let mut node = None;
    while let Some((child, rest)) = tree.subtree(node).children.iter().find_map(|&child| {
        Some((child, path.strip_prefix(tree.node(child).name.as_str())?.strip_prefix('/')?))
    }) {
        (node, path) = (Some(child), rest);
    }
    (node, path)
}
