//! What a comparison, a study of scaling or a check says, made once for the terminal, Markdown and the page.

mod html;
mod markdown;

use crate::draw::terminal::{Screen, Table, Tone, as_printable};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
#[serde(tag = "type", content = "content", rename_all = "lowercase")]
pub(crate) enum Block {
    Paragraph(Tone, String),
    /// A remark belongs to the paragraph before it.
    Remark(String),
    /// A label, and what there is to say of it.
    Item(#[serde(serialize_with = "as_printable")] String, String),
    /// A title, and a command or path that belongs to the paragraph before it.
    Code(&'static str, #[serde(serialize_with = "as_printable")] String),
    /// A table with its title, and the number of lines that it leaves out.
    Table(String, Table, usize),
    /// Lines that are shown as they are, under a title. Only Markdown has these.
    Listing(Option<String>, Vec<String>),
    /// Only the page draws flame graphs and curves.
    Flame(Value),
    Curves(Value),
}

/// A document that marks a figure with `~` has this sentence.
pub(crate) const ESTIMATE_NOTE: &str = "~ marks an estimate from sampled GPU timing.";

#[derive(Serialize)]
pub struct Document {
    pub(crate) title: &'static str,
    /// The answer goes where the eye lands: last on a terminal, and first in Markdown and on the page.
    pub(crate) answer: Vec<Block>,
    pub(crate) body: Vec<Block>,
}

impl Document {
    pub fn write_text(&self, screen: &mut Screen) {
        for block in &self.body {
            block.draw(screen);
        }
        screen.blank();
        for block in &self.answer {
            block.draw(screen);
        }
    }
}

impl Block {
    pub(crate) fn draw(&self, screen: &mut Screen) {
        match self {
            Self::Paragraph(tone, text) => screen.paragraph(*tone, 0, text),
            Self::Remark(text) => screen.paragraph(Tone::Warning, 2, text),
            Self::Item(label, text) => screen.item(&format!("{label}: {text}")),
            Self::Code(title, text) => screen.line(Tone::Plain, &format!("  {title}: {text}")),
            Self::Table(title, table, hidden) => {
                screen.heading(title);
                table.clone().draw(screen);
                screen.more(*hidden, 0);
            }
            Self::Listing(..) | Self::Flame(_) | Self::Curves(_) => {}
        }
    }
}
