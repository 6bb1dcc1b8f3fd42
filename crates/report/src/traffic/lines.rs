//! The lines of kernels whose requests have bytes that they do not ask for.

use crate::Analysis;
use crate::places::Place;
use crate::units::{count, marked, ratio, size};
use hashbrown::HashMap;
use kokkoscope_profile::traffic::{AccessSite, Counts, Operation, Pattern, SECTOR};
use std::cmp::Reverse;
use std::rc::Rc;

/// Only so many sites are looked up in the source.
const MOST_SITES: usize = 2000;

/// The accesses of one pattern to one view on one line.
pub(crate) struct Line<'a> {
    /// The one that wastes most.
    pub site: &'a AccessSite,
    /// The position of the kernel in the rows.
    pub row: usize,
    pub place: Option<Rc<Place>>,
    /// Sums over the ranks.
    pub counts: Counts,
}

/// `first`, for 0.
pub(crate) fn ordinal(index: u8) -> &'static str {
    let all = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"];
    all[usize::from(index).min(all.len() - 1)]
}

impl Line<'_> {
    /// `32 sectors a request where 8 would do`
    pub fn sectors_in_words(&self) -> String {
        let Counts { requests, sectors, asked_bytes, .. } = self.counts;
        let [sectors, least] = [sectors as f64, asked_bytes as f64 / SECTOR as f64]
            .map(|sum| count((10.0 * ratio(sum, requests as f64)).round() / 10.0));
        format!("{sectors} sectors a request where {least} would do")
    }

    pub fn cause(&self) -> String {
        match self.site.pattern {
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
            Pattern::Rows => "each thread runs through a row of its own".into(),
            Pattern::Indirect if self.site.operation == Operation::Load => "an indirect gather".into(),
            Pattern::Indirect => "an indirect scatter".into(),
            Pattern::Piled { addresses: 1 } => "atomics on one address".into(),
            Pattern::Piled { addresses } => format!("atomics on {addresses} addresses"),
        }
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn accesses(&self) -> &'a [AccessSite] {
        self.profile.traffic.as_ref().map_or(&[], |traffic| &traffic.accesses)
    }

    /// Of all kernels.
    pub(crate) fn traffic(&self) -> Counts {
        self.accesses().iter().map(|site| site.counts).sum()
    }

    /// A sum over the ranks, per rank and marked as an estimate.
    pub(crate) fn estimated_size(&self, bytes: u64) -> String {
        marked(bytes > 0, size(self.mean(bytes)))
    }

    pub(crate) fn rows_of_kernels(&self) -> HashMap<&str, usize> {
        self.kernel_rows().map(|(at, row)| (row.name.as_str(), at)).collect()
    }

    /// Those that waste most come first.
    pub(crate) fn traffic_lines(&self) -> Vec<Line<'a>> {
        let cost = |counts: &Counts| Reverse((counts.wasted_bytes(), counts.hidden_bytes()));
        let mut sites =
            Vec::from_iter(self.accesses().iter().filter(|site| cost(&site.counts) != Reverse((0, 0))));
        sites.sort_by_key(|site| cost(&site.counts));
        let (rows, mut lines, mut positions) = (self.rows_of_kernels(), Vec::new(), HashMap::new());
        for site in sites.into_iter().take(MOST_SITES) {
            let Some(&row) = rows.get(site.kernel.as_str()) else { continue };
            let place = self.places.of(site.stack);
            let key = (
                row,
                &site.view,
                place.as_ref().map(|it| it.in_words()),
                std::mem::discriminant(&site.pattern),
            );
            let position = *positions.entry(key).or_insert_with(|| {
                lines.push(Line { site, row, place, counts: Counts::default() });
                lines.len() - 1
            });
            lines[position].counts += site.counts;
        }
        lines.sort_by_key(|line| cost(&line.counts));
        lines
    }

    /// `"x" in step`
    pub(crate) fn line_name(&self, line: &Line<'_>) -> String {
        format!("\"{}\" in {}", line.site.view, self.short_name(&self.rows[line.row]))
    }

    /// What a report of traffic opens with.
    pub(crate) fn traffic_in_words(&self) -> Option<String> {
        self.profile.traffic.as_ref().filter(|it| it.not_counted.is_none())?;
        let (all, ranks) = (self.traffic(), if self.has_ranks() { " on the mean rank" } else { "" });
        Some(format!(
            "For this input{ranks}, the kernels need {}, and a GPU would move {} for them. ~ marks an estimate.",
            self.estimated_size(all.needed_bytes),
            self.estimated_size(all.moved_bytes)
        ))
    }
}
