//! Gathers all the data of the page. The scripts in `page/` read it by these keys.

use super::lists::Lists;
use super::view::{View, column_metrics, spread};
use crate::analysis::Analysis;
use crate::analysis::advice::{Advice, advise};
use crate::analysis::costs::Subject;
use crate::facts::source_text::Excerpt;
use kokkoscope_common::FrameType;
use kokkoscope_common::text::printable;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
pub struct Data {
    #[serde(flatten)]
    summary: Value,
    #[serde(flatten)]
    pub lists: Lists,
    /// The view of the whole report is first, and those of its phases follow.
    views: Vec<View>,
    /// A page has either the name of the script with its lines of source, or the lines.
    #[serde(rename = "sourceFile")]
    pub source_file: Option<String>,
    pub excerpts: Option<Vec<Excerpt>>,
}

/// Adds links to an item of advice: the view that has the rows it names, and each one's name and position.
fn with_links(analysis: &Analysis<'_>, advice: &Advice<'_>) -> Value {
    let (subjects, phase) = &advice.subjects;
    let part = analysis.phases.iter().find(|it| it.phase_name == *phase).unwrap_or(analysis);
    let link = |subject: &Subject<'_>| match *subject {
        Subject::Row(at) => json!({ "name": part.subject_name(subject), "row": at }),
        Subject::Gap(gap) => {
            json!({ "name": part.subject_name(subject), "gapRow": part.position_of_gap(gap) })
        }
    };
    let mut value = json!(advice);
    value["waste"] = json!(advice.waste_in_words());
    (value["view"], value["links"]) = (json!(phase), json!(Vec::from_iter(subjects.iter().map(link))));
    value
}

pub fn data(analysis: &Analysis<'_>) -> Data {
    let (profile, mut lists) = (analysis.profile, Lists::default());
    let parts = [analysis].into_iter().chain(&analysis.phases).enumerate();
    let views = parts.map(|(at, part)| lists.view(part, at == 0)).collect();
    let spaces = profile.spaces.iter().filter(|space| space.peak.bytes > 0).map(|space| {
        let mut value = json!(space);
        for (at, alive) in space.alive.iter().enumerate() {
            value["alive"][at]["place"] =
                json!(lists.call(analysis, profile.site_of(alive).and_then(|it| it.stack)));
        }
        value
    });
    let steady = analysis.steady_loop().map(|it| {
        json!({ "steps": it.steps, "marker": printable(&analysis.marker(&it.marker)), "curve": it.curve, "span": [it.from_ns, it.to_ns] })
    });
    let sections = profile.sections.iter().map(|it| json!({ "name": it.name, "host": it.host }));
    let summary = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "title": analysis.title(),
        "run": profile.run,
        "processes": profile.processes(),
        "timing": profile.describe_timing(),
        "hasTimes": analysis.has_times(),
        "traffic": analysis.traffic_in_words(),
        "hasDeviceTimes": analysis.has_device_times(),
        "hasHistory": profile.has_history(),
        "isFlat": profile.source.is_flat(),
        "isImported": !profile.source.is_recorder(),
        "isOfStack": profile.source.is_stack(),
        "hasKernels": profile.records(FrameType::For),
        "isRegion": profile.region.is_some(),
        "loop": steady,
        "whyNoLoop": profile.why_no_loop(),
        "isHeldBack": !profile.held_back_by.is_empty(),
        "ranks": analysis.report.ranks,
        "wallSpread": spread(analysis, &profile.wall),
        "processPeak": profile.process_peak,
        "spaces": Vec::from_iter(spaces),
        "sections": Vec::from_iter(sections),
        "metadata": profile.metadata,
        "advice": Vec::from_iter(advise(analysis).iter().map(|advice| with_links(analysis, advice))),
        "placement": analysis.remarks_on_placement(),
        "useOfCores": analysis.use_of_cores(),
        "metrics": Vec::from_iter(column_metrics(analysis)),
        "isSampled": profile.is_sampled(),
        "checks": Vec::from_iter(analysis.checker_results().map(|check| json!({
            "title": check.title(),
            "verdict": check.verdict(),
            "hasRanks": check.0.ranks.count() > 1,
            "list": check.0.list,
        }))),
        "warnings": analysis.warnings(),
        "notices": analysis.notices(),
    });
    Data { summary, lists, views, source_file: None, excerpts: None }
}
