//! Rules on copies and fences that did nothing for this input.
//!
//! - `unchanged-copies`: a line's copies repeatedly bring the bytes that are there already.
//! - `unread-copies`: a line's copies are repeatedly overwritten or freed before any byte of them is read.
//! - `needless-fences`: a line fences `LEAST_STEPS` times. Each time no work was queued, or the host, MPI and
//!   other instances left that work alone until the next wait.

use crate::analysis::Analysis;
use crate::analysis::advice::item::{Advice, Case, largest};
use crate::facts::locations::in_words;
use crate::units::{count, counted, ratio, size};
use kokkoscope_callsite::SourceLocation;
use kokkoscope_profile::LEAST_STEPS;
use kokkoscope_profile::traffic::{Copies, CopySite, FenceSite};
use std::collections::BTreeMap;

/// An item must have this share of all bytes that the run copies, and each of its lines the next.
const LEAST_SHARE: f64 = 0.05;
const LEAST_LINE_SHARE: f64 = 0.005;
/// Even of a loop's needless copies, the first or the last is needed.
const LEAST_COPIES: f64 = LEAST_STEPS as f64 - 1.0;
const LEAST_BYTES: f64 = 65536.0;

/// One kind of needless copy.
struct Kind {
    rule: (&'static str, &'static str),
    of: fn(&CopySite) -> Copies,
    /// These words follow a number of copies.
    fault: &'static str,
    remedy: &'static str,
}

const KINDS: [Kind; 2] = [
    Kind {
        rule: ("unchanged-copies", "Copies whose data was already there"),
        of: |site| site.unchanged,
        fault: "brought the bytes that their destination held already",
        remedy: "Copy only after the source has changed. With a DualView, call modify only where you write.",
    },
    Kind {
        rule: ("unread-copies", "Copies that were never read"),
        of: |site| site.unread,
        fault: "were overwritten or freed before anything read them",
        remedy: "Copy only where the data is read next, unless a library that was not built for the fake GPU reads it.",
    },
];

/// The copies between two labels that one line makes, with an entry for each stack.
struct CopyLine<'a> {
    location: Option<String>,
    sites: Vec<&'a CopySite>,
}

impl CopyLine<'_> {
    fn sum(&self, of: impl Fn(&CopySite) -> Copies) -> Copies {
        self.sites.iter().map(|site| of(site)).sum()
    }

    /// A line in a helper has many callers, of which one may make most of the needless copies.
    fn main_caller(&self, analysis: &Analysis<'_>, kind: &Kind) -> Option<String> {
        let heaviest = self.sites.iter().max_by_key(|site| (kind.of)(site).bytes)?;
        let location = analysis
            .locations
            .of(heaviest.stack)
            .filter(|_| (kind.of)(heaviest).bytes > self.sum(kind.of).bytes / 2)?;
        let others = Vec::from_iter(self.sites.iter().filter_map(|site| analysis.locations.of(site.stack)));
        let differs = |&(at, code): &(usize, &SourceLocation)| {
            others.iter().any(|other| other.callers.get(at) != Some(code))
        };
        let (_, caller) = location.callers.iter().enumerate().find(differs)?;
        Some(format!(", mostly from {}", in_words(caller)))
    }

    fn case<'a>(&self, analysis: &Analysis<'a>, kind: &Kind) -> Case<'a> {
        let (needless, CopySite { from, to, .. }) = (self.sum(kind.of), self.sites[0]);
        let [some, all] = [needless, self.sum(|site| site.all)].map(|it| count(analysis.mean(it.count)));
        let bytes = size(analysis.mean(needless.bytes));
        let facts = format!("\"{from}\" to \"{to}\": {some} of {all} copies for this input, {bytes}");
        Case::plain(
            facts,
            self.location.clone().map(|it| it + &self.main_caller(analysis, kind).unwrap_or_default()),
        )
    }
}

pub fn copies<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    let sites = analysis.profile.traffic.as_ref().map_or(&[][..], |traffic| &traffic.copies);
    let copied: f64 = sites.iter().map(|site| site.all.bytes as f64).sum();
    let mut lines = BTreeMap::new();
    for site in sites {
        let location = analysis.stack_location(site.stack);
        lines
            .entry((location.clone(), &site.to, &site.from))
            .or_insert(CopyLine { location, sites: Vec::new() })
            .sites
            .push(site);
    }
    let item = |kind: &Kind| {
        let matters = |line: &&CopyLine<'_>| {
            let Copies { count, bytes } = line.sum(kind.of);
            analysis.mean(count) >= LEAST_COPIES && bytes as f64 >= LEAST_LINE_SHARE * copied
        };
        let found = Vec::from_iter(lines.values().filter(matters));
        let sum: Copies = found.iter().map(|line| line.sum(kind.of)).sum();
        let (wasted, share) = (analysis.mean(sum.bytes), ratio(sum.bytes as f64, copied));
        let summary = format!("For this input, {} copies {}.", count(analysis.mean(sum.count)), kind.fault);
        let shown = largest(found, |line| line.sum(kind.of).bytes as f64);
        let advice = analysis.advice(
            kind.rule,
            0.0,
            (summary, shown.iter().map(|it| it.case(analysis, kind))),
            kind.remedy,
        );
        (share >= LEAST_SHARE && wasted >= LEAST_BYTES).then(|| advice.wasting(wasted, share, "bytes copied"))
    };
    KINDS.iter().filter_map(item).collect()
}

pub fn fences<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    // A fence in a helper can go only if none of its callers needs it.
    let mut lines = BTreeMap::<_, FenceSite>::new();
    for site in &analysis.profile.traffic.as_ref()?.fences {
        let location = analysis.locations.of(site.stack);
        let line = location.map(|it| format!("in {}", in_words(it.via.as_ref().unwrap_or(&it.code))));
        lines.entry(line).or_default().add(site);
    }
    lines.retain(|_, site| {
        site.idle.saturating_add(site.early) >= site.calls && analysis.mean(site.calls) >= LEAST_STEPS as f64
    });
    let calls = lines.values().map(|site| analysis.mean(site.calls)).reduce(|a, b| a + b)?;
    let summary = format!(
        "For this input, {} on {} ordered nothing.",
        counted(calls, "fence"),
        counted(lines.len() as f64, "line")
    );
    let cases =
        largest(Vec::from_iter(lines), |(_, site)| site.calls as f64).into_iter().map(|(location, site)| {
            let why = if site.early == 0 {
                "no work was queued"
            } else {
                "what followed was in order without them"
            };
            Case::plain(
                format!("{}: for this input {why}", counted(analysis.mean(site.calls), "fence")),
                location,
            )
        });
    let remedy = "Remove the fence, unless a timer, another thread or a library outside Kokkos needs it. \
                  Work on one instance runs in order.";
    Some(analysis.advice(("needless-fences", "Fences that ordered nothing"), 0.0, (summary, cases), remedy))
}
