//! `kokkoscope diff`, `check` and `scaling`, which compare stored runs with each other or with limits.

use crate::arguments::{CheckOptions, DiffOptions, DocumentFormat, DocumentOptions, ScalingOptions};
use crate::streams::print;
use kokkoscope_report::terminal::Screen;
use kokkoscope_report::{
    Analysis, Comparison, Document, Execution, Inputs, Limits, Report, Result, Scaling, Scope, Threshold,
};
use serde_json::Value;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

fn inputs(path: &PathBuf) -> Result<Inputs> {
    Inputs::find(std::slice::from_ref(path))
}

pub fn analyses(reports: &[Report]) -> Vec<Analysis<'_>> {
    reports.iter().map(Analysis::new).collect()
}

fn write_text(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let mut screen = Screen::stdout();
    document.write_text(&mut screen);
    out.write_all(screen.text().as_bytes())
}

fn print_as(
    options: &DocumentOptions,
    document: impl FnOnce(usize) -> Document,
    json: impl FnOnce() -> Value,
) -> Result<ExitCode> {
    print(|out| match options.format {
        DocumentFormat::Text => write_text(&document(options.top), out),
        DocumentFormat::Markdown => document(options.top).write_markdown(out),
        DocumentFormat::Html => document(options.top).write_html(out),
        DocumentFormat::Json => writeln!(out, "{}", json()),
    })
}

fn exit_code(passes: bool) -> ExitCode {
    u8::from(!passes).into()
}

pub fn print_comparison(comparison: &Comparison<'_>, options: &DocumentOptions) -> Result<ExitCode> {
    print_as(options, |top| comparison.document(top), || comparison.json())?;
    comparison.passes().map(exit_code)
}

pub fn diff(options: &DiffOptions) -> Result<ExitCode> {
    let sides = [inputs(&options.old)?, inputs(&options.new)?];
    let has_choice = |side: &Inputs| side.runs.len() > 1;
    let read = |side: &Inputs| {
        let is_meant = has_choice(side) || !sides.iter().any(has_choice);
        side.repeats(options.choice.run.filter(|_| is_meant).unwrap_or_default())
    };
    let (old, new) = (read(&sides[0])?, read(&sides[1])?);
    let are_repeats = old.len() > 1 && new.len() > 1;
    let old = Execution::stored(old, &sides[0], &options.old, are_repeats)?;
    let new = Execution::stored(new, &sides[1], &options.new, are_repeats)?;
    let (old, new) = (Execution::analyze(&old), Execution::analyze(&new));
    let threshold = options.fail_above.map(|percent| Threshold { percent, includes_memory: true });
    let comparison = Comparison::new(&old, &new, threshold).of_paths([&options.old, &options.new]);
    print_comparison(&comparison, &options.output)
}

pub fn check(options: &CheckOptions) -> Result<ExitCode> {
    let limits = Limits::read(&options.limits)?;
    let scope = Scope { step: options.step.name.clone().or(limits.step.clone()), ..Scope::default() };
    let reports = Inputs::find(&options.paths)?
        .repeats_of_one_program(options.choice.run.unwrap_or_default(), &scope)?;
    let (document, passes) = limits.check(&analyses(&reports))?;
    print(|out| write_text(&document, out))?;
    Ok(exit_code(passes))
}

pub fn scaling(options: &ScalingOptions) -> Result<ExitCode> {
    let mut reports = Vec::new();
    for path in &options.folders {
        let runs = inputs(path)?.all_repeats()?;
        let name =
            if runs.len() > 1 { format!("a run in {}", path.display()) } else { path.display().to_string() };
        reports.extend(runs.into_iter().map(|repeats| (name.clone(), repeats)));
    }
    let runs: Vec<_> = reports.iter().map(|(name, repeats)| (name.clone(), analyses(repeats))).collect();
    let scaling = Scaling::new(&runs, options.weak)?;
    print_as(&options.output, |top| scaling.document(top), || scaling.json())
}
