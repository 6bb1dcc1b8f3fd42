//! Which of the checker's findings are taken to have one cause.

use hashbrown::HashMap;
use kokkoscope_callsite::Code;
use kokkoscope_findings::{Causes, Finding, Location, Severity, Shortlist};

/// A finding, and how many DualView events came before it, where the guard found it.
pub type Entry = (Finding, Option<u64>);

/// Two findings that share one of these are taken to have one cause.
enum Tie {
    /// The same place in the same role, on one view.
    Place(String, String),
    /// One kernel or line that wrote several views and marked none.
    Unmarked(String),
    /// One function missed what one other had written to several views, with no mark or sync in between.
    Passage(u64, String),
    /// Once a view has gone wrong, its marks clash too.
    WrongView(String),
}

impl Tie {
    fn text(&self) -> String {
        match self {
            Self::Place(label, place) => format!("place {label:?} {place}"),
            Self::Unmarked(writer) => format!("unmarked {writer}"),
            Self::Passage(moment, functions) => format!("passage {moment} {functions}"),
            Self::WrongView(label) => format!("view {label}"),
        }
    }
}

/// Callers further out differ with each way to reach one faulty function.
fn nearest_callers(place: &Location) -> &[Code] {
    &place.callers[..place.callers.len().min(2)]
}

/// Without the kernel before it, which differs from step to step.
fn identity(place: &Location) -> String {
    let Location { role, code, kernel, region, .. } = place;
    format!("{:?}", (role, code, nearest_callers(place), kernel, code.line.is_none().then_some(region)))
}

fn ties((finding, moment): &Entry) -> Vec<Tie> {
    let is_located = |place: &&Location| place.has_code();
    let places = finding.places.iter().take(2).filter(is_located);
    let mut ties = Vec::from_iter(places.map(|it| Tie::Place(finding.label.clone(), identity(it))));
    let writer = finding.places.get(1).filter(is_located).filter(|_| finding.rule == "unmarked-write");
    ties.extend(writer.map(|it| match &it.kernel {
        Some(kernel) => Tie::Unmarked(format!("{:?}", (kernel, &it.code.function, nearest_callers(it)))),
        None => Tie::Unmarked(identity(it)),
    }));
    let functions = |place: &Location| {
        let mut names = Vec::from_iter(
            [&place.code].into_iter().chain(nearest_callers(place)).map(|it| it.function.clone()),
        );
        names.dedup();
        (names.len() > 1).then_some(names)
    };
    if let ([read, written, ..], Some(moment)) = (&finding.places[..], moment)
        && let Some(both) =
            functions(read).zip(functions(written)).filter(|(read, written)| read[0] != written[0])
    {
        ties.push(Tie::Passage(*moment, format!("{:?}", (&finding.message, both))));
    }
    ties
}

/// Threads and unrolled loops reach one line through different stacks.
fn without_repeats(entries: Vec<Entry>) -> Vec<Entry> {
    let (mut merged, mut positions) = (Vec::<Entry>::new(), HashMap::new());
    for entry in entries {
        let finding = &entry.0;
        let places: Vec<_> =
            finding.places.iter().take(2).map(|it| (it.code.clone(), it.kernel.clone())).collect();
        let region = finding.places.first().map(|it| it.region.clone());
        let key = (finding.label.clone(), finding.message.clone(), finding.severity, places, region);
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
        let (ties, finding) = (ties(&entry), entry.0);
        let wrong_view = Tie::WrongView(finding.label.clone());
        let texts = |with_view: bool| {
            Vec::from_iter(ties.iter().chain(with_view.then_some(&wrong_view)).map(Tie::text))
        };
        let (sought, offered) =
            (texts(finding.rule == "discarded-update"), texts(finding.severity == Severity::Error));
        causes.add(finding, &sought, offered);
    }
    let mut causes = causes.into_findings();
    causes.extend(advice.into_iter().map(|entry| entry.0));
    Shortlist::of(causes, synced_bytes)
}
