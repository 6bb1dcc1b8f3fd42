//! What all pages share. A page works offline: it holds its data as JSON, and the scripts of `page/` that draw
//! it.

use serde::Serialize;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

const PAGE: &str = concat!(
    include_str!("../../page/head.html"),
    "<style>\n",
    include_str!("../../page/page.css"),
    "</style>\n",
    include_str!("../../page/body.html"),
);
const BASICS: &str = include_str!("../../page/basics.js");

pub(crate) fn write_page(data: &impl Serialize, scripts: &[&str], out: &mut dyn Write) -> io::Result<()> {
    // Without a `<`, no label can end the script element or open a comment in it.
    let data = serde_json::to_string(data)?.replace('<', "\\u003c");
    write!(out, "{PAGE}<script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n")?;
    writeln!(out, "\"use strict\";\n{BASICS}\n{}</script>\n</html>", scripts.join("\n"))
}

/// Whether this is a plain file that starts as our pages do.
pub fn is_page(path: &Path) -> bool {
    let mut start = Vec::new();
    path.symlink_metadata().is_ok_and(|it| it.is_file())
        && File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).contains("<title>Kokkoscope report</title>")
}
