//! Text that fits the width of a terminal, and has colour only on one.

mod names;
mod table;

pub use names::shorten;
pub(crate) use table::{Table, as_printable};

use crate::units::count;
use console::Term;
use kokkoscope_common::text::printable;
use serde::Serialize;

const WIDTH_OF_FILES: usize = 120;
const LEAST_WIDTH: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

/// Lines on their way to stdout or stderr. No text that is given to it can steer the terminal.
pub struct Screen {
    width: usize,
    has_colour: bool,
    text: String,
}

impl Screen {
    pub fn new(width: usize, has_colour: bool) -> Self {
        Self { width: width.max(LEAST_WIDTH), has_colour, text: String::new() }
    }

    pub fn stdout() -> Self {
        Self::of(&Term::stdout())
    }

    pub fn stderr() -> Self {
        Self::of(&Term::stderr())
    }

    fn of(terminal: &Term) -> Self {
        let measured = || terminal.size_checked().map(|(_, columns)| columns);
        let width = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).or_else(measured);
        Self::new(width.map_or(WIDTH_OF_FILES, usize::from), terminal.features().colors_supported())
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds a line without wrapping it, such as a command to copy.
    pub fn line(&mut self, tone: Tone, line: &str) {
        let code = match tone {
            Tone::Strong => "1",
            Tone::Faint => "2",
            Tone::Good => "32",
            Tone::Warning => "33",
            Tone::Bad => "31",
            Tone::Plain => "",
        };
        let line = printable(line.trim_end());
        self.text += &match self.has_colour && !code.is_empty() {
            true => format!("\x1b[{code}m{line}\x1b[0m\n"),
            false => format!("{line}\n"),
        };
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    pub fn heading(&mut self, title: &str) {
        self.blank();
        self.paragraph(Tone::Strong, 0, title);
    }

    pub fn warning(&mut self, text: &str) {
        self.paragraph(Tone::Warning, 0, text);
    }

    /// Ends a list that shows only some of all its items.
    pub fn more(&mut self, all: usize, shown: usize) {
        if all > shown {
            self.fitted(Tone::Faint, 2, &format!("... and {} more", count((all - shown) as f64)));
        }
    }

    /// Adds one line, shortened if need be.
    pub fn fitted(&mut self, tone: Tone, indent: usize, text: &str) {
        self.line(tone, &format!("{:indent$}{}", "", shorten(text, self.width - indent)));
    }

    /// Adds a paragraph as an item of a list.
    pub fn item(&mut self, text: &str) {
        let start = self.text.len();
        self.paragraph(Tone::Plain, 4, text);
        if self.text.len() > start {
            self.text.replace_range(start..start + 3, "  -");
        }
    }

    /// Wraps at spaces, and inside a word that is longer than a line.
    pub fn paragraph(&mut self, tone: Tone, indent: usize, text: &str) {
        let (text, room) = (printable(text), self.width - indent);
        let mut rest = text.trim();
        while !rest.is_empty() {
            let most = names::prefix(rest.chars(), room).len();
            let ends_word = most == rest.len() || rest[most..].starts_with(' ');
            let end = if ends_word { most } else { rest[..most].rfind(' ').unwrap_or(most) };
            self.line(tone, &format!("{:indent$}{}", "", &rest[..end]));
            rest = rest[end..].trim_start();
        }
    }
}
