//! `kokkoscope report` and `status`, which show one stored run.

use crate::arguments::{Format, ReportOptions, StatusOptions};
use crate::streams::{print, print_stderr};
use kokkoscope_findings::annotations;
use kokkoscope_report::formats::{csv, folded, hatchet, html, json, markdown, text, trace};
use kokkoscope_report::terminal::Screen;
use kokkoscope_report::{Analysis, Error, Inputs, Result, Scope};
use std::io::{self, Write};
use std::process::ExitCode;

fn scope(options: &ReportOptions) -> Result<Scope> {
    let window =
        options.from.or(options.to).map(|_| options.from.unwrap_or(0)..options.to.unwrap_or(u64::MAX));
    if window.as_ref().is_some_and(|window| window.is_empty()) {
        return Err(Error::new("--to must be later than --from"));
    }
    Ok(Scope {
        rank: options.rank,
        region: options.region.clone(),
        window,
        is_loop: options.only_loop,
        step: options.step.name.clone(),
    })
}

pub fn report(options: &ReportOptions) -> Result<ExitCode> {
    if options.embed_source && options.format != Format::Html {
        return Err(Error::new("--embed-source needs --format html"));
    }
    let scope = scope(options)?;
    let (inputs, selection) = (Inputs::find(&options.paths)?, options.choice.run.unwrap_or_default());
    let write_text = |analysis: &Analysis<'_>, out: &mut dyn Write| {
        let mut screen = Screen::stdout();
        text::write(analysis, options.top, &mut screen);
        out.write_all(screen.text().as_bytes())
    };
    let write: &dyn Fn(&Analysis<'_>, &mut dyn Write) -> io::Result<()> = match options.format {
        Format::Text => &write_text,
        Format::Html if options.embed_source => &html::write_with_source,
        Format::Html => &html::write,
        Format::Markdown => &markdown::write,
        Format::Csv => &csv::write,
        Format::Json => &json::write,
        Format::Folded => &folded::write,
        Format::Hatchet => &hatchet::write,
        Format::Trace => {
            let of_loop = scope.is_loop.then(|| inputs.report(selection, &scope)).transpose()?;
            let timelines = trace::Timelines::open(inputs.timelines(selection)?, &scope, of_loop.as_ref())?;
            for warning in timelines.damaged.warnings() {
                print_stderr(format_args!("kokkoscope: {warning}\n"));
            }
            return print(|out| timelines.write(out));
        }
    };
    let report = inputs.report(selection, &scope)?;
    if options.format == Format::Text {
        print_stderr(annotations::of(report.alarms()));
    }
    print(|out| write(&Analysis::new(&report), out))
}

pub fn status(options: &StatusOptions) -> Result<ExitCode> {
    let (inputs, mut screen) = (Inputs::find(std::slice::from_ref(&options.folder))?, Screen::stdout());
    kokkoscope_report::status::write(&inputs, options.run, options.top, &mut screen)?;
    print(|out| out.write_all(screen.text().as_bytes()))
}
