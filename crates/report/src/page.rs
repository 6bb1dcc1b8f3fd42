//! What all pages share. One works offline: its data is JSON in it, and the scripts of `page/` draw that.

use serde::Serialize;
use std::io::{self, Write};

const PAGE: &str = concat!(
    include_str!("../page/head.html"),
    "<style>\n",
    include_str!("../page/page.css"),
    "</style>\n",
    include_str!("../page/body.html"),
);
const BASICS: &str = include_str!("../page/basics.js");

pub(crate) fn write_page(data: &impl Serialize, scripts: &[&str], out: &mut dyn Write) -> io::Result<()> {
    // Without a `<`, no label can end the script element or open a comment in it.
    let data = serde_json::to_string(data)?.replace('<', "\\u003c");
    write!(out, "{PAGE}<script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n")?;
    writeln!(out, "\"use strict\";\n{BASICS}\n{}</script>\n</html>", scripts.join("\n"))
}
