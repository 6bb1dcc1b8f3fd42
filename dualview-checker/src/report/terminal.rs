//! The checker's report on the terminal.

use crate::guard::GUARD;
use kokkoscope_findings::{File, Severity, text};
use std::path::Path;

pub const TOOL: &str = "dualview-checker";

pub fn whole_text(file: &File, json: Option<&Path>) -> String {
    let mut whole =
        text::line(TOOL, &summary(file)) + &text::findings(TOOL, &file.list) + &text::transfers(TOOL, file);
    if let Some(why) = file.nothing_checked.as_ref().filter(|_| !file.list.findings.is_empty()) {
        whole += &text::line(TOOL, why);
    } else if !file.guard && file.nothing_checked.is_none() {
        whole +=
            &text::line(TOOL, &format!("plain reads and writes were not watched; set {}=1", GUARD.name()));
    }
    whole.extend(json.map(|path| text::line(TOOL, &format!("wrote {}", path.display()))));
    whole
}

fn summary(file: &File) -> String {
    let rank = if file.rank == 0 { String::new() } else { format!("rank {}: ", file.rank) };
    if let Some(why) = file.nothing_checked.as_ref().filter(|_| file.list.findings.is_empty()) {
        return format!("{rank}nothing was checked: {why}");
    }
    let suppressed =
        if file.suppressed == 0 { String::new() } else { format!(", {} suppressed", file.suppressed) };
    format!(
        "{rank}{}, {} advice{suppressed} in {}",
        text::errors_and_warnings(&file.list),
        file.list.count(Severity::Advice),
        text::counted(file.events, "DualView event"),
    )
}
