//! A document as a page.

use super::Document;
use crate::draw::page::write_page;
use std::io::{self, Write};

const SCRIPTS: [&str; 4] = [
    include_str!("../../../page/chart.js"),
    include_str!("../../../page/changes.js"),
    include_str!("../../../page/curves.js"),
    include_str!("../../../page/document.js"),
];

impl Document {
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        write_page(self, &SCRIPTS, out)
    }
}
