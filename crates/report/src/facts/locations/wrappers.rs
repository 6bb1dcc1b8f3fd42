//! Finds the functions that only pass on what their callers ask for, from all the stacks that run through them.
//!
//! A *wrapper* is a line that launches several labels which its callers choose, or one whose label or functor's
//! type comes from further out. A *helper* copies, fences or communicates for several lines, and launches
//! nothing.

use crate::facts::source_text::SourceReader;
use hashbrown::{HashMap, HashSet};
use kokkoscope_callsite::{Resolver, SourceLocation, StackFrame};
use kokkoscope_common::FrameType;
use kokkoscope_profile::cpp_type::is_unlabelled;
use kokkoscope_profile::{Node, Profile, StackId};
use std::cmp::Reverse;

/// The evidence is this many of the heaviest stacks.
const MOST_STACKS: usize = 4000;
/// Wrappers of wrappers are found to this depth.
const MOST_DEPTH: usize = 4;
/// With this many labels through one line, all lines of its function count as wrappers, since each overload has
/// its own.
const LABELS_OF_A_FUNCTION: usize = 3;
/// A helper has at least this many calling lines.
const CALLERS_OF_A_HELPER: usize = 3;

/// A function's name and file, which all instances of a template share.
type Function = (Option<String>, Option<String>);

fn function(code: &SourceLocation) -> Function {
    (code.function.clone(), code.file.clone())
}

#[derive(Default)]
pub struct Wrappers {
    lines: HashSet<(Function, Option<u32>)>,
    functions: HashSet<Function>,
    helpers: HashSet<Function>,
}

/// A call with its label. The kind of an allocation is `None`.
struct Call<'a> {
    kind: Option<FrameType>,
    label: &'a str,
    frames: Vec<StackFrame<'a>>,
}

fn calls<'a>(profile: &'a Profile, resolver: &Resolver<'a>) -> Vec<Call<'a>> {
    let of_node = |node: &'a Node, stack| {
        Some((Reverse(node.host.total_ns), Some(node.kind), node.name.as_str(), stack?))
    };
    let of_nodes = profile.nodes.iter().flat_map(|node| {
        // The stack of an MPI call's node has only one frame.
        let first = node.stack.filter(|_| node.kind != FrameType::Mpi);
        node.callers.iter().map(|it| Some(it.stack)).chain([first]).map(move |stack| of_node(node, stack))
    });
    let of_gaps =
        profile.gaps.iter().map(|gap| of_node(&profile.nodes[gap.before? as usize], gap.before_stack));
    let of_sites = profile
        .allocations
        .iter()
        .map(|site| Some((Reverse(u64::MAX), None, site.label.as_str(), site.stack?)));
    let mut all: Vec<(_, _, _, StackId)> = of_nodes.chain(of_gaps).flatten().collect();
    all.sort_unstable();
    all.dedup();
    all.truncate(MOST_STACKS);
    all.extend(of_sites.flatten().take(MOST_STACKS));
    let copies = profile.traffic.iter().flat_map(|traffic| &traffic.copies);
    let of_copies =
        copies.filter_map(|it| Some((Reverse(0), Some(FrameType::Copy), it.to.as_str(), it.stack?)));
    all.extend(of_copies.take(MOST_STACKS));
    all.into_iter()
        .map(|(_, kind, label, stack)| Call { kind, label, frames: resolver.frames(stack) })
        .collect()
}

/// Whether two of these labels have no caller in common, so that the callers say which label it is.
fn callers_choose(callers_by_label: &HashMap<&str, HashSet<Vec<&SourceLocation>>>) -> bool {
    // The labels of a wrapper nearly all differ in their callers, so a few are enough to compare with.
    let mut labels = Vec::from_iter(callers_by_label);
    labels.sort_unstable_by_key(|(label, _)| **label);
    labels.iter().take(8).any(|(_, ours)| labels.iter().any(|(_, theirs)| ours.is_disjoint(theirs)))
}

/// Whether a kernel's type names this function, as a lambda's does, or the class of this method.
fn is_named_in(kernel: &str, function: &str) -> bool {
    let is_outside_name = |letter: char| !letter.is_alphanumeric() && !"_:".contains(letter);
    let mut names = kernel.split(is_outside_name);
    names.any(|name| name == function || function.rsplit_once("::").is_some_and(|(class, _)| class == name))
}

impl Wrappers {
    pub fn find<'a>(profile: &'a Profile, resolver: &Resolver<'a>) -> Self {
        let (calls, mut wrappers) = (calls(profile, resolver), Self::default());
        wrappers.add_lines_that_are_handed_their_label(&calls);
        for _ in 0..MOST_DEPTH {
            if !wrappers.add_lines_with_many_labels(&calls) {
                break;
            }
        }
        wrappers.add_helpers(&calls);
        wrappers
    }

    fn is_handed_labels(&self, code: &SourceLocation) -> bool {
        self.functions.contains(&function(code)) || self.lines.contains(&(function(code), code.line))
    }

    /// Counts the innermost stack frames that are handed their label. The outermost never counts, since it has
    /// no caller to name instead.
    fn handed_labels_in(&self, frames: &[StackFrame<'_>]) -> usize {
        frames
            .iter()
            .take(frames.len().saturating_sub(1))
            .take_while(|it| self.is_handed_labels(&it.code))
            .count()
    }

    /// Counts the innermost stack frames that are wrappers or a helper.
    pub fn count_in(&self, frames: &[StackFrame<'_>]) -> usize {
        let count = self.handed_labels_in(frames);
        count + usize::from(count + 1 < frames.len() && self.helpers.contains(&function(&frames[count].code)))
    }

    /// Finds wrappers that only one kernel uses. The label gives them away: it is written further out, or is a
    /// type from there.
    fn add_lines_that_are_handed_their_label(&mut self, calls: &[Call<'_>]) {
        let mut sources = SourceReader::default();
        for Call { label, frames, .. } in calls
            .iter()
            .filter(|it| it.kind.is_some_and(|kind| kind.is_kernel() || kind == FrameType::Region))
        {
            let may_be_type = label.contains('<') || is_unlabelled(label);
            let writer = frames.iter().take(MOST_DEPTH).position(|it| {
                may_be_type
                    && it.code.function.as_deref().is_some_and(|function| is_named_in(label, function))
                    || sources.quotes(&it.code, label)
            });
            self.lines
                .extend(frames[..writer.unwrap_or(0)].iter().map(|it| (function(&it.code), it.code.line)));
        }
    }

    /// Finds one more layer of wrappers. Returns false if there is none.
    fn add_lines_with_many_labels(&mut self, calls: &[Call<'_>]) -> bool {
        let mut lines = HashMap::<_, HashMap<&str, HashSet<Vec<&SourceLocation>>>>::new();
        // Kokkos names most fences and some kernels after itself, and MPI calls have no labels.
        let is_labelled = |call: &&Call<'_>| {
            !matches!(call.kind, Some(FrameType::Fence | FrameType::Mpi))
                && !call.label.starts_with("Kokkos::")
        };
        for Call { kind, label, frames } in calls.iter().filter(is_labelled) {
            if let [line, callers @ ..] = &frames[self.handed_labels_in(frames)..]
                && let Some(caller) = callers.first()
            {
                // A lambda has the name of the function around it, whose other lines are no wrappers.
                let key =
                    (function(&line.code), line.code.line, *kind, caller.code.function == line.code.function);
                lines
                    .entry(key)
                    .or_default()
                    .entry(label)
                    .or_default()
                    .insert(callers.iter().map(|it| &it.code).collect());
            }
        }
        lines.retain(|_, callers_by_label| callers_choose(callers_by_label));
        for ((function, line, _, is_lambda), labels) in &lines {
            if labels.len() >= LABELS_OF_A_FUNCTION && !is_lambda {
                self.functions.insert(function.clone());
            }
            self.lines.insert((function.clone(), *line));
        }
        !lines.is_empty()
    }

    fn add_helpers(&mut self, calls: &[Call<'_>]) {
        let (mut callers, mut with_own_work) = (HashMap::<_, HashSet<_>>::new(), HashSet::new());
        for Call { kind, label, frames } in calls {
            let [line, caller, ..] = &frames[self.handed_labels_in(frames)..] else { continue };
            match kind {
                Some(FrameType::Copy | FrameType::Fence | FrameType::Mpi) => {
                    callers.entry(function(&line.code)).or_default().insert(&caller.code);
                }
                Some(_) if !label.starts_with("Kokkos::") => {
                    with_own_work.insert(function(&line.code));
                }
                _ => {}
            }
        }
        callers.retain(|function, lines| {
            lines.len() >= CALLERS_OF_A_HELPER && !with_own_work.contains(function)
        });
        self.helpers = callers.into_keys().collect();
    }
}
