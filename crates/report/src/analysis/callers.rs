//! Divides the time of a row among the lines that call it.
//!
//! The shares come from sampled stacks. For a GPU kernel, or with too few samples, they are shares of the calls
//! or are left out. A line that calls a row seldom and briefly can be missed.

use crate::analysis::Analysis;
use crate::facts::locations::{UserLocation, in_words};
use crate::facts::order::sort_descending;
use crate::units::{counted, ratio};
use kokkoscope_callsite::SourceLocation;
use kokkoscope_profile::{AllocationSite, StackId};
use std::collections::BTreeSet;
use std::rc::Rc;

const MOST_NAMED: usize = 3;
const LEAST_NAMED_SHARE: f64 = 0.03;

/// The quantity that the callers have shares of.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Basis {
    Time,
    Calls,
}

/// One of the lines that call a row.
pub(crate) struct Caller {
    pub location: Rc<UserLocation>,
    /// If all callers have one location, this is the position of the outer stack frame in which they differ.
    outer: Option<usize>,
    /// The caller's sampled time and its counted calls.
    amounts: [f64; 2],
    pub share: f64,
}

impl Caller {
    /// Callers are told apart by these words, so two addresses in a function without lines count as one.
    fn words(&self) -> String {
        in_words(self.code()) + &self.location.via_in_words()
    }

    pub fn code(&self) -> &SourceLocation {
        self.outer.and_then(|at| self.location.callers.get(at)).unwrap_or(&self.location.code)
    }
}

pub(crate) struct Callers {
    /// The largest share is first.
    pub lines: Vec<Caller>,
    /// The basis is `None` if too little is known for shares.
    pub basis: Option<Basis>,
}

impl Callers {
    /// Returns text such as `~60% in f at a.cpp:3; ~40% in g at a.cpp:9, via sync at b.cpp:4`.
    pub fn in_words(&self) -> Option<String> {
        let first = self.lines.first()?;
        let is_named = |(at, it): &(usize, &Caller)| *at == 0 || it.share >= LEAST_NAMED_SHARE;
        let named = Vec::from_iter(
            self.lines.iter().take(MOST_NAMED).enumerate().take_while(is_named).map(|(_, it)| it),
        );
        let rest = &self.lines[named.len()..];
        let is_alone = first.share >= 1.0 - LEAST_NAMED_SHARE;
        let has_one_via = named.iter().all(|it| it.location.via_in_words() == first.location.via_in_words());
        let part = |(at, caller): (usize, &&Caller)| {
            let of_calls = if at == 0 && self.basis == Some(Basis::Calls) { " of calls" } else { "" };
            let share = if is_alone || self.basis.is_none() {
                String::new()
            } else {
                format!("~{:.0}%{of_calls} ", 100.0 * caller.share)
            };
            let via = if has_one_via { String::new() } else { caller.location.via_in_words() };
            format!(
                "{share}{} {}{via}",
                if caller.outer.is_some() { "from" } else { "in" },
                in_words(caller.code())
            )
        };
        let mut parts = Vec::from_iter(named.iter().enumerate().map(part));
        if rest.iter().map(|it| it.share).sum::<f64>() >= LEAST_NAMED_SHARE {
            parts.push(counted(rest.len() as f64, "other place"));
        }
        Some(match first.outer {
            Some(_) => format!("{}, {}", first.location.in_words(), parts.join("; ")),
            None if has_one_via && parts.len() > 1 => {
                parts.join("; ") + &first.location.via_in_words().replacen(',', "; all", 1)
            }
            None if has_one_via => parts.join("; ") + &first.location.via_in_words(),
            None => parts.join("; "),
        })
    }
}

impl Analysis<'_> {
    pub(crate) fn callers(&self, row: usize) -> Callers {
        let (node, counts) = (&self.rows[row], &self.row_stacks[row]);
        let first = counts.first.filter(|_| counts.by_stack.is_empty()).map(|stack| (stack, (0, 1)));
        let stacks = counts.by_stack.iter().map(|(&stack, &amounts)| (stack, amounts)).chain(first);
        let mut locations = Vec::from_iter(
            stacks.filter_map(|(stack, amounts)| Some((self.locations.of(Some(stack))?, amounts))),
        );
        locations.sort_by_cached_key(|(_, amounts)| std::cmp::Reverse(*amounts));
        let differs = |code: &dyn Fn(&UserLocation) -> Option<String>| {
            let mut all = locations.iter().filter_map(|(location, _)| code(location));
            all.next().is_some_and(|first| all.any(|other| other != first))
        };
        let has_several_locations = differs(&|location| Some(location.in_words()));
        let outer = (0..locations.first().map_or(0, |(location, _)| location.callers.len())).find(|&at| {
            !has_several_locations && differs(&|location| location.callers.get(at).map(in_words))
        });
        let mut lines = Vec::<Caller>::new();
        for (location, (ns, calls)) in locations {
            let caller = Caller { location, outer, amounts: [ns as f64, calls as f64], share: 0.0 };
            match lines.iter_mut().find(|it| it.words() == caller.words()) {
                Some(known) => known.amounts = [0, 1].map(|at| known.amounts[at] + caller.amounts[at]),
                None => lines.push(caller),
            }
        }
        // Calls are counted by the frame before them, so of two lines after one frame only a sample finds both.
        let [ns, calls] = [0, 1].map(|at| lines.iter().map(|it| it.amounts[at]).sum::<f64>());
        let is_counted = |it: &Caller| {
            let is_rare_and_long = it.amounts[1] < LEAST_NAMED_SHARE * calls && it.amounts[0] > ns / 4.0;
            it.amounts[1] > 0.0 && !(is_rare_and_long && node.device.is_none())
        };
        let basis = match counts.has_time_shares(node) {
            true => Some(Basis::Time),
            false => lines.iter().all(is_counted).then_some(Basis::Calls),
        };
        let amount = |it: &Caller| basis.map_or(1.0, |basis| it.amounts[basis as usize]);
        let whole = lines.iter().map(amount).sum();
        for it in &mut lines {
            it.share = ratio(amount(it), whole);
        }
        sort_descending(&mut lines, |it| it.share);
        Callers { lines, basis }
    }

    /// Says where a row is called.
    pub(crate) fn row_location(&self, row: usize) -> Option<String> {
        self.callers(row).in_words()
    }

    /// Names the lines at which an allocation site was seen.
    pub(crate) fn allocation_location(&self, site: &AllocationSite) -> Option<String> {
        let stacks = site.stack.into_iter().chain(site.other_stacks.iter().copied());
        let locations = BTreeSet::from_iter(stacks.filter_map(|stack| self.stack_location(Some(stack))));
        let rest = locations
            .len()
            .checked_sub(MOST_NAMED)
            .filter(|&rest| rest > 0)
            .map(|rest| counted(rest as f64, "other place"));
        Some(Vec::from_iter(locations.into_iter().take(MOST_NAMED).chain(rest)).join("; "))
            .filter(|words| !words.is_empty())
    }

    /// Returns text such as `in f at a.cpp:3`.
    pub(crate) fn stack_location(&self, stack: Option<StackId>) -> Option<String> {
        self.locations.of(stack).map(|location| location.in_words())
    }
}
