//! Columns of numbers with a name at the end, fitted to the width.

use super::{Screen, Tone, shorten};
use kokkoscope_common::text::printable;
use serde::{Serialize, Serializer};
use unicode_width::UnicodeWidthStr;

const GAP: &str = "  ";
/// Columns are given up until the longest name fits, within these bounds.
const NAME_ROOM: (usize, usize) = (22, 48);

#[derive(Clone, Serialize)]
pub struct Table {
    /// Each column has its title, and a priority. The highest is given up first, and 0 never is.
    pub columns: Vec<(String, u8)>,
    name_title: &'static str,
    pub lines: Vec<Line>,
}

#[derive(Clone, Serialize)]
pub struct Line {
    pub cells: Vec<String>,
    #[serde(serialize_with = "as_printable")]
    pub name: String,
    pub indent: usize,
    /// The note goes below the name.
    #[serde(serialize_with = "note_as_printable")]
    pub note: Option<String>,
    pub tone: Tone,
}

/// Serializes a label for the page, which shows it as the terminal does.
pub fn as_printable<S: Serializer>(name: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&printable(name))
}

fn note_as_printable<S: Serializer>(note: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    note.as_deref().map(printable).serialize(serializer)
}

impl Table {
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, u8)>, name_title: &'static str) -> Self {
        let columns = columns.into_iter().map(|(title, priority)| (title.into(), priority)).collect();
        Self { columns, name_title, lines: Vec::new() }
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>, name: &str) -> &mut Line {
        let (cells, name) = (cells.into_iter().collect(), name.into());
        self.lines.push(Line { cells, name, indent: 0, note: None, tone: Tone::Plain });
        self.lines.last_mut().expect("one was just added")
    }

    pub fn draw(mut self, screen: &mut Screen) {
        if self.lines.is_empty() {
            return;
        }
        let titles = self.columns.iter().map(|column| column.0.to_owned()).collect();
        self.lines.insert(
            0,
            Line { cells: titles, name: self.name_title.into(), indent: 0, note: None, tone: Tone::Faint },
        );
        let widest =
            |column: usize| self.lines.iter().map(|line| line.cells[column].width()).max().unwrap_or(0);
        let mut shown: Vec<_> = (0..self.columns.len()).map(|column| (column, widest(column))).collect();
        let used = |shown: &[(usize, usize)]| {
            shown.iter().map(|(_, width)| GAP.len() + width).sum::<usize>() + GAP.len()
        };
        let longest = self.lines.iter().map(|line| line.name.width()).max().unwrap_or(0);
        while used(&shown) + longest.clamp(NAME_ROOM.0, NAME_ROOM.1) > screen.width
            && let Some(at) = (0..shown.len()).max_by_key(|&at| self.columns[shown[at].0].1)
            && self.columns[shown[at].0].1 > 0
        {
            shown.remove(at);
        }
        let room = screen.width.saturating_sub(used(&shown)).max(4);
        let longest_note =
            self.lines.iter().flat_map(|line| &line.note).map(|note| note.width()).max().unwrap_or(0);
        let note_indent =
            (used(&shown) + 2).min(screen.width.saturating_sub(longest_note)).clamp(6, screen.width - 4);
        for line in &self.lines {
            let cells: String =
                shown.iter().map(|&(column, width)| format!("{GAP}{:>width$}", line.cells[column])).collect();
            let indent = (2 * line.indent).min(room / 2);
            let name = shorten(&line.name, room - indent);
            screen.line(line.tone, &format!("{cells}{GAP}{:indent$}{name}", ""));
            if let Some(note) = &line.note {
                screen.paragraph(Tone::Faint, note_indent, note);
            }
        }
    }
}
