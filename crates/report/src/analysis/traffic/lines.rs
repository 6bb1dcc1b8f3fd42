//! Sums the access sites of kernels by line, where their requests move bytes that they do not ask for.

use crate::analysis::Analysis;
use crate::facts::locations::in_words;
use crate::units::{count, counted, marked, ratio, size};
use hashbrown::HashMap;
use kokkoscope_callsite::{SourceLocation, StackId};
use kokkoscope_profile::traffic::{AccessSite, Counts, Operation, Pattern, SECTOR};
use std::cmp::Reverse;

/// Only this many of the most wasteful access sites are looked up in the binaries.
const MOST_SITES: usize = 2000;

/// The accesses of one pattern to one view on one line.
pub(crate) struct TrafficLine<'a> {
    /// The line's most wasteful access site.
    pub site: &'a AccessSite,
    /// The position of the kernel in the rows.
    pub row: usize,
    pub location: Option<String>,
    /// The counts are sums over the ranks.
    pub counts: Counts,
}

/// Returns `first` for 0, and so on.
pub(super) fn ordinal(index: u8) -> &'static str {
    let all = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"];
    all[usize::from(index).min(all.len() - 1)]
}

impl TrafficLine<'_> {
    /// Returns text such as `32 sectors a request where 8 would do`.
    pub fn sectors_in_words(&self) -> String {
        let Counts { requests, sectors, asked_bytes, .. } = self.counts;
        let [sectors, least] = [sectors as f64, asked_bytes as f64 / SECTOR as f64]
            .map(|sum| (10.0 * ratio(sum, requests as f64)).round() / 10.0);
        format!("{} a request where {} would do", counted(sectors, "sector"), count(least))
    }

    pub fn cause(&self) -> String {
        match self.site.pattern {
            Pattern::Uniform | Pattern::Contiguous if self.site.operation == Operation::Atomic => {
                "atomics of neighbouring threads share an address or a sector".into()
            }
            Pattern::Uniform | Pattern::Contiguous => {
                "neighbouring threads use only a part of some sectors".into()
            }
            Pattern::Across { index, contiguous, .. } => format!(
                "neighbouring threads differ in the {} index, but the {} is contiguous",
                ordinal(index),
                ordinal(contiguous)
            ),
            Pattern::Structs { bytes } => format!("an array of structs of {bytes} bytes"),
            Pattern::Stride { elements } => {
                format!("neighbouring threads are {} elements apart", count(elements as f64))
            }
            Pattern::Rows { .. } => "each thread runs through a row of its own".into(),
            Pattern::Indirect { .. } if self.site.operation == Operation::Load => "an indirect gather".into(),
            Pattern::Indirect { .. } => "an indirect scatter".into(),
            Pattern::Piled { addresses: 1 } => "atomics on one address".into(),
            Pattern::Piled { addresses } => format!("atomics on {addresses} addresses"),
        }
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn accesses(&self) -> &'a [AccessSite] {
        self.profile.traffic.as_ref().map_or(&[], |traffic| &traffic.accesses)
    }

    /// Sums the counts of all kernels.
    pub(crate) fn traffic(&self) -> Counts {
        self.accesses().iter().map(|site| site.counts).sum()
    }

    /// Formats a sum over the ranks as a size per rank, marked as an estimate.
    pub(crate) fn estimated_size(&self, bytes: u64) -> String {
        marked(true, size(self.mean(bytes)))
    }

    pub(crate) fn rows_of_kernels(&self) -> HashMap<&str, usize> {
        self.kernel_rows().map(|(at, row)| (row.name.as_str(), at)).collect()
    }

    /// Lists the lines, the most wasteful first.
    pub(crate) fn traffic_lines(&self) -> Vec<TrafficLine<'a>> {
        let cost = |counts: &Counts| Reverse((counts.wasted_bytes(), counts.hidden_bytes()));
        let mut sites =
            Vec::from_iter(self.accesses().iter().filter(|site| cost(&site.counts) != Reverse((0, 0))));
        sites.sort_by_cached_key(|site| cost(&site.counts));
        let (rows, mut lines, mut positions) = (self.rows_of_kernels(), Vec::new(), HashMap::new());
        for site in sites.into_iter().take(MOST_SITES) {
            let Some(&row) = rows.get(site.kernel.as_str()) else { continue };
            let location = self.location_in_kernel(row, site.stack);
            let key = (row, &site.view, location.clone(), std::mem::discriminant(&site.pattern));
            let position = *positions.entry(key).or_insert_with(|| {
                lines.push(TrafficLine { site, row, location, counts: Counts::default() });
                lines.len() - 1
            });
            lines[position].counts += site.counts;
        }
        lines.sort_by_cached_key(|line| cost(&line.counts));
        lines
    }

    /// Returns text such as `in get at grid.hpp:9, from step at main.cpp:40`. A line in a helper says little
    /// without the kernel's line that calls it.
    pub(crate) fn location_in_kernel(&self, row: usize, stack: Option<StackId>) -> Option<String> {
        let (location, launch) = (self.locations.of(stack)?, self.locations.of(self.rows[row].stack));
        let launchers = launch.iter().flat_map(|it| it.via.iter().chain([&it.code]).chain(&it.callers));
        // A lambda has the name of the function around it, so only its line tells it from the launch.
        let is_launch = |code: &SourceLocation| {
            launchers.clone().any(|it| (&it.file, it.line) == (&code.file, code.line))
        };
        let wrapper = launch.as_ref().and_then(|it| it.via.as_ref());
        let is_wrapper = |code: &SourceLocation| {
            wrapper.is_some_and(|it| {
                it.file == code.file && (code.function.is_none() || it.function == code.function)
            })
        };
        let is_helper = |caller: &SourceLocation| {
            location.code.function.is_some() && caller.function != location.code.function
        };
        let caller = location.callers.first().filter(|it| is_helper(it) && !is_launch(it) && !is_wrapper(it));
        Some(location.in_words() + &caller.map(|it| format!(", from {}", in_words(it))).unwrap_or_default())
    }

    /// Returns text such as `"x" in step`.
    pub(crate) fn line_name(&self, line: &TrafficLine<'_>) -> String {
        format!("\"{}\" in {}", line.site.view, self.short_name(&self.rows[line.row]))
    }

    /// Returns the sentence that a report of traffic opens with.
    pub(crate) fn traffic_in_words(&self) -> Option<String> {
        if self.profile.traffic.as_ref()?.not_counted.is_some() {
            return None;
        }
        let (all, ranks) = (self.traffic(), if self.has_ranks() { " on the mean rank" } else { "" });
        if all.requests == 0 {
            return Some(
                "No kernel on the fake GPU has used a view. Kernels on the host are not counted.".into(),
            );
        }
        Some(format!(
            "For this input{ranks}, the kernels need {}, and a GPU would move {} for them. ~ marks an estimate.",
            self.estimated_size(all.needed_bytes),
            self.estimated_size(all.moved_bytes)
        ))
    }
}
