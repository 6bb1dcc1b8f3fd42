//! `kokkoscope report` and `kokkoscope diff`.

use crate::arguments::{DiffOptions, Format, ReportOptions};
use crate::streams::print;
use kokkoscope_report::formats::{csv, folded, hatchet, html, json, text, trace};
use kokkoscope_report::terminal::Screen;
use kokkoscope_report::{Analysis, Diff, Inputs, Result};
use std::io::{self, Write};
use std::process::ExitCode;

pub fn report(options: &ReportOptions) -> Result<ExitCode> {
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
            let timelines = trace::Timelines::open(inputs.timelines(selection)?)?;
            return print(|out| timelines.write(out));
        }
    };
    let report = inputs.report(selection)?;
    print(|out| write(&Analysis::new(&report), out))
}

pub fn diff(options: &DiffOptions) -> Result<ExitCode> {
    let read = |path| Inputs::find(std::slice::from_ref(path))?.report(options.view.run.unwrap_or_default());
    let (old, new) = (read(&options.old)?, read(&options.new)?);
    let (old, new) = (Analysis::new(&old), Analysis::new(&new));
    let (diff, mut screen) = (Diff::new(&old, &new), Screen::stdout());
    diff.write(options.view.top, options.fail_above, &mut screen);
    print(|out| out.write_all(screen.text().as_bytes()))?;
    let regressions = options.fail_above.map_or(Ok(0), |limit| diff.regressions(limit))?;
    Ok(u8::from(regressions > 0).into())
}
