//! Advice on copies and fences that did nothing for this input.

use crate::Analysis;
use crate::advice::item::{Advice, Case, largest};
use crate::units::{count, counted, ratio, size};
use kokkoscope_profile::LEAST_STEPS;
use kokkoscope_profile::traffic::{Copies, CopySite, FenceSite};
use std::collections::BTreeMap;

/// Of all that the run copies.
const LEAST_SHARE: f64 = 0.05;
const LEAST_LINE_SHARE: f64 = 0.005;
const LEAST_BYTES: f64 = 65536.0;

/// One kind of needless copy.
struct Kind {
    rule: (&'static str, &'static str),
    of: fn(&CopySite) -> Copies,
    /// Follows a number of copies.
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

pub fn copies<'a>(analysis: &Analysis<'a>) -> Vec<Advice<'a>> {
    let sites = analysis.profile.traffic.as_ref().map_or(&[][..], |traffic| &traffic.copies);
    let copied: f64 = sites.iter().map(|site| site.all.bytes as f64).sum();
    let mut lines = BTreeMap::<_, CopySite>::new();
    for site in sites {
        let key = (analysis.stack_place(site.stack), &site.to, &site.from);
        lines.entry(key).and_modify(|sum| sum.add(site)).or_insert_with(|| site.clone());
    }
    let item = |kind: &Kind| {
        let repeats =
            |(_, site): &(_, &CopySite)| analysis.mean((kind.of)(site).count) >= LEAST_STEPS as f64 - 1.0;
        let found = Vec::from_iter(
            lines
                .iter()
                .filter(repeats)
                .filter(|(_, site)| (kind.of)(site).bytes as f64 >= LEAST_LINE_SHARE * copied),
        );
        let mut sum = Copies::default();
        found.iter().for_each(|(_, site)| sum += (kind.of)(site));
        let (wasted, share) = (analysis.mean(sum.bytes), ratio(sum.bytes as f64, copied));
        let finding = format!("For this input, {} copies {}.", count(analysis.mean(sum.count)), kind.fault);
        let cases = largest(found, |(_, site)| (kind.of)(site).bytes as f64).into_iter().map(
            |((place, ..), site)| {
                let [needless, all] = [(kind.of)(site), site.all].map(|it| count(analysis.mean(it.count)));
                let bytes = size(analysis.mean((kind.of)(site).bytes));
                let facts = format!(
                    "\"{}\" to \"{}\": {needless} of {all} copies for this input, {bytes}",
                    site.from, site.to
                );
                Case::plain(facts, place.clone())
            },
        );
        let advice = analysis.advice(kind.rule, 0.0, (finding, cases), kind.remedy);
        (share >= LEAST_SHARE && wasted >= LEAST_BYTES).then(|| advice.wasting(wasted, share, "bytes copied"))
    };
    KINDS.iter().filter_map(item).collect()
}

pub fn fences<'a>(analysis: &Analysis<'a>) -> Option<Advice<'a>> {
    // A fence in a helper can go only if none of its callers needs it.
    let mut lines = BTreeMap::<_, FenceSite>::new();
    for site in &analysis.profile.traffic.as_ref()?.fences {
        let place = analysis.places.of(site.stack);
        let line =
            place.map(|it| format!("in {}", crate::places::in_words(it.via.as_ref().unwrap_or(&it.code))));
        lines.entry(line).or_default().add(site);
    }
    lines.retain(|_, site| {
        site.idle.saturating_add(site.early) >= site.calls && analysis.mean(site.calls) >= LEAST_STEPS as f64
    });
    let calls = lines.values().map(|site| analysis.mean(site.calls)).reduce(|a, b| a + b)?;
    let finding = format!(
        "For this input, {} on {} ordered nothing.",
        counted(calls, "fence"),
        counted(lines.len() as f64, "line")
    );
    let cases =
        largest(Vec::from_iter(lines), |(_, site)| site.calls as f64).into_iter().map(|(place, site)| {
            let why = if site.early == 0 {
                "no work was queued"
            } else {
                "what followed was in order without them"
            };
            Case::plain(
                format!("{}: for this input {why}", counted(analysis.mean(site.calls), "fence")),
                place,
            )
        });
    let remedy = "Remove the fence, unless a timer, another thread or a library outside Kokkos needs it. \
                  Work on one instance runs in order.";
    Some(analysis.advice(("needless-fences", "Fences that ordered nothing"), 0.0, (finding, cases), remedy))
}
