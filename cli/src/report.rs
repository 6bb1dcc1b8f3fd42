//! `kokkoscope report` and `kokkoscope diff`.

use crate::arguments::{DiffOptions, Format, ReportOptions};
use crate::streams::print;
use kokkoscope_report::formats::{csv, folded, hatchet, html, json, text, trace};
use kokkoscope_report::terminal::Screen;
use kokkoscope_report::{Analysis, Diff, Error, Inputs, Result, Scope};
use std::io::{self, Write};
use std::process::ExitCode;

fn scope(options: &ReportOptions) -> Result<Scope> {
    let window =
        options.from.or(options.to).map(|_| options.from.unwrap_or(0)..options.to.unwrap_or(u64::MAX));
    if window.as_ref().is_some_and(|window| window.is_empty()) {
        return Err(Error::new("--to must be later than --from"));
    }
    Ok(Scope { rank: options.rank, region: options.region.clone(), window, is_loop: options.only_loop })
}

pub fn report(options: &ReportOptions) -> Result<ExitCode> {
    let mut scope = scope(options)?;
    let (inputs, selection) = (Inputs::find(&options.paths)?, options.view.run.unwrap_or_default());
    let write_text = |analysis: &Analysis<'_>, out: &mut dyn Write| {
        let mut screen = Screen::stdout();
        text::write(analysis, options.view.top, &mut screen);
        out.write_all(screen.text().as_bytes())
    };
    let write: &dyn Fn(&Analysis<'_>, &mut dyn Write) -> io::Result<()> = match options.format {
        Format::Text => &write_text,
        Format::Html => &html::write,
        Format::Csv => &csv::write,
        Format::Json => &json::write,
        Format::Folded => &folded::write,
        Format::Hatchet => &hatchet::write,
        Format::Trace => {
            if scope.is_loop {
                scope.window = Some(inputs.report(selection, &scope)?.profile.span());
            }
            let timelines = trace::Timelines::open(inputs.timelines(selection)?, &scope)?;
            return print(|out| timelines.write(out));
        }
    };
    let report = inputs.report(selection, &scope)?;
    print(|out| write(&Analysis::new(&report), out))
}

pub fn diff(options: &DiffOptions) -> Result<ExitCode> {
    let read = |path| {
        Inputs::find(std::slice::from_ref(path))?
            .report(options.view.run.unwrap_or_default(), &Scope::default())
    };
    let (old, new) = (read(&options.old)?, read(&options.new)?);
    let (old, new) = (Analysis::new(&old), Analysis::new(&new));
    let (diff, mut screen) = (Diff::new(&old, &new), Screen::stdout());
    diff.write(options.view.top, options.fail_above, &mut screen);
    print(|out| out.write_all(screen.text().as_bytes()))?;
    let regressions = options.fail_above.map_or(Ok(0), |limit| diff.regressions(limit))?;
    Ok(u8::from(regressions > 0).into())
}
