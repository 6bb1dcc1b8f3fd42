//! The page of a run. Rust makes its data, and the scripts in `page/` draw that in the browser.

mod data;
mod lists;
mod view;

pub use crate::draw::page::is_page;
pub use crate::facts::source_text::SourceFile;

use crate::analysis::Analysis;
use crate::draw::page::write_page;
use data::{Data, data};
use std::io::{self, Write};

const SCRIPTS: [&str; 11] = [
    include_str!("../../../../page/view.js"),
    include_str!("../../../../page/source.js"),
    include_str!("../../../../page/table.js"),
    include_str!("../../../../page/flame.js"),
    include_str!("../../../../page/chart.js"),
    include_str!("../../../../page/plots.js"),
    include_str!("../../../../page/memory.js"),
    include_str!("../../../../page/overview.js"),
    include_str!("../../../../page/findings.js"),
    include_str!("../../../../page/sections.js"),
    include_str!("../../../../page/page.js"),
];

/// A page that holds no line of source, and the file that belongs beside it.
pub struct Page {
    data: Data,
    source_file: Option<SourceFile>,
}

impl Page {
    pub fn new(analysis: &Analysis<'_>) -> Self {
        let mut data = data(analysis);
        let source_file = data.lists.sources.file();
        data.source_file = source_file.as_ref().map(|file| file.name.clone());
        Self { data, source_file }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write_page(&self.data, &SCRIPTS, out)
    }

    pub fn source_file(&self) -> Option<&SourceFile> {
        self.source_file.as_ref()
    }
}

/// Writes the page alone, without lines of source.
pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    Page::new(analysis).write(out)
}

pub fn write_with_source(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut data = data(analysis);
    data.excerpts = Some(std::mem::take(&mut data.lists.sources.excerpts));
    write_page(&data, &SCRIPTS, out)
}
