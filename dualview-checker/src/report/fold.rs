//! Folds the findings that probably have one cause.

use hashbrown::HashMap;
use kokkoscope_callsite::SourceLocation;
use kokkoscope_findings::{Causes, Finding, Location, Severity, Shortlist};

/// A finding, and how many DualView events came before it, if the guard found it.
pub type Entry = (Finding, Option<u64>);

/// Two findings that share one of these keys are taken to have one cause.
enum CauseKey {
    /// Both have the same location in the same role, on one view.
    Location(String, String),
    /// One kernel or line wrote several views and marked none.
    Unmarked(String),
    /// One function missed what one other had written to several views, with no mark or sync in between.
    SameFunctions(u64, String),
    /// Once a view has gone wrong, its marks clash too.
    WrongView(String),
}

impl CauseKey {
    fn text(&self) -> String {
        match self {
            Self::Location(label, location) => format!("location {label:?} {location}"),
            Self::Unmarked(writer) => format!("unmarked {writer}"),
            Self::SameFunctions(events_before, functions) => format!("functions {events_before} {functions}"),
            Self::WrongView(label) => format!("view {label}"),
        }
    }
}

/// Callers further out differ with each way to reach one faulty function.
fn nearest_callers(location: &Location) -> &[SourceLocation] {
    &location.callers[..location.callers.len().min(2)]
}

/// A location's identity leaves out the kernel before it, which differs from step to step.
fn identity(location: &Location) -> String {
    let Location { role, code, kernel, region, .. } = location;
    format!("{:?}", (role, code, nearest_callers(location), kernel, code.line.is_none().then_some(region)))
}

fn cause_keys((finding, events_before): &Entry) -> Vec<CauseKey> {
    let is_located = |location: &&Location| location.has_code();
    let locations = finding.locations.iter().take(2).filter(is_located);
    let mut keys =
        Vec::from_iter(locations.map(|it| CauseKey::Location(finding.label.clone(), identity(it))));
    let writer = finding.locations.get(1).filter(is_located).filter(|_| finding.rule == "unmarked-write");
    keys.extend(writer.map(|it| match &it.kernel {
        Some(kernel) => CauseKey::Unmarked(format!("{:?}", (kernel, &it.code.function, nearest_callers(it)))),
        None => CauseKey::Unmarked(identity(it)),
    }));
    let functions = |location: &Location| {
        let mut names = Vec::from_iter(
            [&location.code].into_iter().chain(nearest_callers(location)).map(|it| it.function.clone()),
        );
        names.dedup();
        (names.len() > 1).then_some(names)
    };
    if let ([read, written, ..], Some(events_before)) = (&finding.locations[..], events_before)
        && let Some(both) =
            functions(read).zip(functions(written)).filter(|(read, written)| read[0] != written[0])
    {
        keys.push(CauseKey::SameFunctions(*events_before, format!("{:?}", (&finding.message, both))));
    }
    keys
}

/// Threads and unrolled loops reach one line through different stacks.
fn without_repeats(entries: Vec<Entry>) -> Vec<Entry> {
    let (mut merged, mut positions) = (Vec::<Entry>::new(), HashMap::new());
    for entry in entries {
        let finding = &entry.0;
        let locations: Vec<_> =
            finding.locations.iter().take(2).map(|it| (it.code.clone(), it.kernel.clone())).collect();
        let region = finding.locations.first().map(|it| it.region.clone());
        let key = (finding.label.clone(), finding.message.clone(), finding.severity, locations, region);
        let position = *positions.entry(key).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(first) => first.0.count += finding.count,
            None => merged.push(entry),
        }
    }
    merged
}

/// `entries` are in the order of their first occurrence, and `synced_bytes` are those of the whole run.
pub fn shorten(entries: Vec<Entry>, synced_bytes: u64) -> Shortlist {
    let (advice, mut alarms): (Vec<_>, _) =
        without_repeats(entries).into_iter().partition(|it| it.0.severity == Severity::Advice);
    alarms.sort_by_key(|entry| entry.0.severity);
    let mut causes = Causes::default();
    for entry in alarms {
        let (keys, finding) = (cause_keys(&entry), entry.0);
        let wrong_view = CauseKey::WrongView(finding.label.clone());
        let texts = |with_view: bool| {
            Vec::from_iter(keys.iter().chain(with_view.then_some(&wrong_view)).map(CauseKey::text))
        };
        let (sought, offered) =
            (texts(finding.rule == "discarded-update"), texts(finding.severity == Severity::Error));
        causes.add(finding, &sought, offered);
    }
    let mut causes = causes.into_findings();
    causes.extend(advice.into_iter().map(|entry| entry.0));
    Shortlist::of(causes, synced_bytes)
}
