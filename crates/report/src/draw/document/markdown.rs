//! GitHub's and GitLab's Markdown, for a pull request.

use super::{Block, Document};
use crate::draw::terminal::{Table, Tone};
use crate::units::count;
use kokkoscope_common::text::printable;
use std::io::{self, Write};

fn escaped(text: &str, is_markup: impl Fn(char) -> bool) -> String {
    printable(text).chars().flat_map(|c| is_markup(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Escapes one of our own sentences, which may hold the name of a program or a file.
fn prose(text: &str) -> String {
    escaped(text, |c| "\\`*_[]<>&|~$@#".contains(c)).replace("://", "\\://").replace("www.", "www\\.")
}

/// Writes a label as code, so that it is no link and mentions nobody. Renderers differ on some signs in a
/// table's code span, so a label with those gets HTML.
fn label(text: &str) -> String {
    match text {
        "" => String::new(),
        _ if text.contains(['`', '|', '\\', '<']) => {
            format!("<code>{}</code>", escaped(text, |c| c.is_ascii_punctuation()))
        }
        _ => format!("`{}`", printable(text)),
    }
}

fn emphasized(tone: Tone, text: &str) -> String {
    match tone {
        Tone::Strong | Tone::Good | Tone::Bad if !text.is_empty() => format!("**{}**", prose(text)),
        _ => prose(text),
    }
}

fn write_table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let titles: String = table.columns.iter().map(|column| format!(" {} |", prose(&column.0))).collect();
    writeln!(out, "| |{titles}\n|---|{}", "--:|".repeat(table.columns.len()))?;
    for line in &table.lines {
        let cells: String =
            line.cells.iter().map(|cell| format!(" {} |", emphasized(line.tone, cell))).collect();
        let note = line.note.as_ref().map(|note| format!("<br>{}", label(note))).unwrap_or_default();
        writeln!(out, "| {}{}{note} |{cells}", "&emsp;".repeat(line.indent), label(&line.name))?;
    }
    Ok(())
}

/// No line can close a fence that is longer than any run of backticks in the lines.
fn write_listing(title: Option<&str>, lines: &[String], out: &mut dyn Write) -> io::Result<()> {
    if let Some(title) = title {
        writeln!(out, "\n### {}", label(title))?;
    }
    let longest = lines.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    let text = String::from_iter(lines.iter().map(|line| format!("{}\n", printable(line))));
    writeln!(out, "\n{fence}text\n{text}{fence}")
}

impl Document {
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "## {}", self.title)?;
        for block in self.answer.iter().chain(&self.body) {
            match block {
                Block::Paragraph(tone, text) => writeln!(out, "\n{}", emphasized(*tone, text))?,
                Block::Remark(text) => writeln!(out, "\n> {}", prose(text))?,
                Block::Item(name, text) => writeln!(out, "- {}: {}", label(name), prose(text))?,
                Block::Code(title, text) => writeln!(out, "- {title}: {}", label(text))?,
                Block::Table(title, table, hidden) => {
                    writeln!(out, "\n### {title}\n")?;
                    write_table(table, out)?;
                    if *hidden > 0 {
                        writeln!(out, "\n... and {} more", count(*hidden as f64))?;
                    }
                }
                Block::Listing(title, lines) => write_listing(title.as_deref(), lines, out)?,
                Block::Flame(_) | Block::Curves(_) => {}
            }
        }
        Ok(())
    }
}
