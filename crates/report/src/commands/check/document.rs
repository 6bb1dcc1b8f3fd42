//! Decides whether the runs keep their limits, and says so in a document.

use super::limits::Limits;
use crate::analysis::Analysis;
use crate::draw::document::{Block, Document};
use crate::draw::terminal::{Table, Tone};
use crate::units::counted;
use crate::{Error, Result};

impl Limits {
    /// Checks all repeats of a command. The document is of the first that breaks a limit, or else of the last.
    pub fn check(&self, runs: &[Analysis<'_>]) -> Result<(Document, bool)> {
        let outcomes = runs.iter().map(|run| self.check_one(run)).collect::<Result<Vec<_>>>()?;
        let at = outcomes.iter().position(|(_, passes)| !passes).unwrap_or(runs.len() - 1);
        let (mut document, passes) = outcomes.into_iter().nth(at).expect("there is a run");
        if runs.len() > 1 {
            let text = format!("All {} repeats were checked. This is number {}.", runs.len(), at + 1);
            document.answer.push(Block::Paragraph(Tone::Faint, text));
        }
        Ok((document, passes))
    }

    /// Lists what the run has of each limit, and says whether it keeps them all.
    fn check_one(&self, run: &Analysis<'_>) -> Result<(Document, bool)> {
        if let Some(why) = run.why_incomplete() {
            return Err(Error::new(format_args!("limits cannot be checked on this run. {why}")));
        }
        let (mut table, mut broken) = (Table::new([("run", 0), ("limit", 0), ("", 0)], ""), 0);
        for limit in &self.all {
            let title = limit.kind.title();
            let measured = limit
                .measure(run)
                .map_err(|why| Error::new(format_args!("{}: {title}: {why}", limit.defined_at)))?;
            let (unit, is_broken) = (limit.kind.unit(), limit.is_broken_by(measured.total));
            let mut amounts = [measured.total, limit.most].map(|amount| unit.show(amount));
            if is_broken && amounts[0] == amounts[1] {
                amounts = [measured.total, limit.most].map(|amount| amount.to_string());
            }
            let line = table
                .add(amounts.into_iter().chain([if is_broken { "broken" } else { "kept" }.into()]), &title);
            if is_broken {
                (line.tone, line.note) = (Tone::Bad, measured.culprit(unit));
                broken += 1;
            }
        }
        let steps =
            run.steady_loop().map(|it| format!(", {}", counted(it.steps as f64, "step"))).unwrap_or_default();
        let mut body = vec![Block::Paragraph(Tone::Strong, run.title() + &steps)];
        body.extend(run.steady_loop().map(|it| Block::Paragraph(Tone::Faint, run.what_was_counted(it))));
        body.extend([run.warnings(), run.notices()].concat().into_iter().map(Block::Remark));
        body.extend(run.has_ranks().then(|| {
            Block::Paragraph(
                Tone::Faint,
                "Counts are means per rank. A peak is the highest of any rank.".into(),
            )
        }));
        body.push(Block::Table("Limits".into(), table, 0));
        let tone = if broken > 0 { Tone::Bad } else { Tone::Good };
        let answer = vec![Block::Paragraph(
            tone,
            format!("{broken} of {} broken.", counted(self.all.len() as f64, "limit")),
        )];
        Ok((Document { title: "Kokkoscope check", answer, body }, broken == 0))
    }
}
