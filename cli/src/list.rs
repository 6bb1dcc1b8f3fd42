//! `kokkoscope list`: each library's own description and options.

use crate::libraries::{Libraries, ToolOption, describe};
use kokkoscope_report::Result;
use kokkoscope_report::terminal::{Screen, Tone};
use std::process::ExitCode;

pub fn list() -> Result<ExitCode> {
    let libraries = Libraries::locate()?;
    let mut screen = Screen::stdout();
    screen.line(Tone::Plain, &format!("Tools in {}", libraries.folder.display()));
    let tools: Vec<_> = libraries.all()?.into_iter().map(|(name, path)| (name, describe(&path))).collect();
    let described = || tools.iter().filter_map(|(_, description)| description.as_ref().ok());
    let is_shared = |option: &&ToolOption| described().all(|tool| tool.settings.contains(option));
    let write_option = |screen: &mut Screen, option: &ToolOption| {
        screen.paragraph(Tone::Good, 2, &format!("{} ({})", option.name, option.takes));
        screen.paragraph(Tone::Plain, 6, &option.help);
    };
    for (name, description) in &tools {
        screen.heading(name);
        match description {
            Ok(tool) => {
                screen.paragraph(Tone::Plain, 2, &tool.about);
                for option in tool.settings.iter().filter(|it| !is_shared(it)) {
                    write_option(&mut screen, option);
                }
            }
            Err(error) => screen.paragraph(Tone::Warning, 2, &error.to_string()),
        }
    }
    screen.heading("Options of every tool");
    for option in described().take(1).flat_map(|tool| &tool.settings).filter(is_shared) {
        write_option(&mut screen, option);
    }
    screen.blank();
    screen.paragraph(
        Tone::Faint,
        0,
        "Options are environment variables: NAME=VALUE kokkoscope run --tool TOOL -- PROGRAM",
    );
    crate::streams::print(|out| out.write_all(screen.text().as_bytes()))
}
