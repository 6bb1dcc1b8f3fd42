//! The findings and the summary of a run, for a pull request or the summary of a CI job.

use super::text::write_profile_summary;
use crate::analysis::Analysis;
use crate::analysis::remarks::findings::CheckerResult;
use crate::draw::document::{Block, Document};
use crate::draw::terminal::{Screen, Tone};
use kokkoscope_findings::text;
use std::io::{self, Write};

const WIDTH: usize = 120;

pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (mut answer, mut body) = (Vec::new(), Vec::new());
    for check @ CheckerResult(found) in analysis.checker_results() {
        answer.push(Block::Paragraph(Tone::Strong, check.headline()));
        answer.extend(check.notes().into_iter().map(Block::Remark));
        for finding in &found.list.findings {
            let mut lines = text::details(finding);
            lines.extend((found.ranks.count() > 1).then(|| format!("ranks: {}", finding.ranks)));
            body.push(Block::Listing(Some(text::title(finding)), lines));
        }
    }
    answer.extend([analysis.contention(), analysis.warnings()].concat().into_iter().map(Block::Remark));
    if !analysis.profile.nodes.is_empty() {
        let mut screen = Screen::new(WIDTH, false);
        write_profile_summary(analysis, &mut screen);
        body.push(Block::Listing(None, screen.text().lines().map(String::from).collect()));
    }
    Document { title: "Kokkoscope", answer, body }.write_markdown(out)
}
