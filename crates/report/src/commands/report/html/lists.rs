//! Keeps each name and each location once, so that the rest of the page's data can refer to it by position.

use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::facts::locations::UserLocation;
use crate::facts::source_text::SourceReader;
use hashbrown::HashMap;
use kokkoscope_callsite::SourceLocation;
use kokkoscope_common::text::printable;
use kokkoscope_profile::{Gap, StackId};
use serde::Serialize;
use serde_json::{Value, json};
use std::rc::Rc;

const MOST_CALLERS_WITH_SOURCE: usize = 3;

#[derive(Default, Serialize)]
pub struct Lists {
    names: Vec<Value>,
    #[serde(rename = "places")]
    locations: Vec<Value>,
    #[serde(skip)]
    name_positions: HashMap<(String, String), usize>,
    #[serde(skip)]
    location_positions: HashMap<(String, Vec<SourceLocation>), usize>,
    #[serde(skip)]
    pub sources: SourceReader,
}

impl Lists {
    pub fn name(&mut self, name: &str, short: &str) -> usize {
        *self.name_positions.entry((name.into(), short.into())).or_insert_with(|| {
            let (full, short) = (printable(name), printable(short));
            self.names.push(if short == full { json!(full) } else { json!([full, short]) });
            self.names.len() - 1
        })
    }

    /// Lists the words of a location with the source around each of its lines, and returns its position.
    pub fn location(
        &mut self,
        words: Option<String>,
        locations: &[Option<Rc<UserLocation>>],
    ) -> Option<usize> {
        let locations = locations.iter().flatten();
        let mut frames: Vec<_> = locations
            .flat_map(|it| [&it.code].into_iter().chain(&it.via).map(|code| (code, it.built)))
            .collect();
        frames.dedup();
        let (words, codes) = (words?, frames.iter().map(|(code, _)| (*code).clone()).collect());
        Some(*self.location_positions.entry((words.clone(), codes)).or_insert_with(|| {
            let sources = frames.iter().filter_map(|&(code, built)| {
                let source = self.sources.around(code, built)?;
                Some(json!({ "file": code.file.as_deref().map(printable), "line": code.line, "source": source }))
            });
            let sources: Vec<_> = sources.collect();
            self.locations.push(json!({ "words": printable(&words), "sources": sources }));
            self.locations.len() - 1
        }))
    }

    pub fn call(&mut self, analysis: &Analysis<'_>, stack: Option<StackId>) -> Option<usize> {
        self.location(analysis.stack_location(stack), &[analysis.locations.of(stack)])
    }

    /// Lists the location of a row: the lines that call it, with their shares.
    pub fn row(&mut self, part: &Analysis<'_>, row: usize) -> Option<usize> {
        let callers = part.callers(row);
        let locations = Vec::from_iter(
            callers.lines.iter().take(MOST_CALLERS_WITH_SOURCE).map(|it| Some(it.location.clone())),
        );
        self.location(part.subject_note(&Subject::Row(row)), &locations)
    }

    /// Returns the positions of a gap's name and location.
    pub fn gap(&mut self, part: &Analysis<'_>, gap: &Gap) -> (usize, Option<usize>) {
        let name = self.name(&part.gap_name(gap), &part.gap_title(gap));
        (name, self.location(part.gap_note(&part.row_of_gap(gap)), &part.gap_locations(gap)))
    }
}
