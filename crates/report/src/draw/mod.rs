//! Draws paragraphs and tables on a terminal, as Markdown or on a page. Nothing here knows a profile.

pub mod document;
pub mod page;
pub mod terminal;
