//! The checker's report on the terminal.

use crate::settings::GUARD;
use kokkoscope_findings::{File, text};
use std::path::Path;

pub const TOOL: &str = "dualview-checker";

pub fn whole_text(file: &File, json: Option<&Path>) -> String {
    let (alarms, _) = file.list.alarms_and_advice();
    let mut whole =
        text::findings(TOOL, alarms) + &text::transfers(TOOL, file) + &text::unused_suppressions(TOOL, file);
    if let Some(why) = file.nothing_checked.as_ref().filter(|_| !file.list.findings.is_empty()) {
        whole += &text::line(TOOL, why);
    } else if !file.guard && file.nothing_checked.is_none() {
        whole +=
            &text::line(TOOL, &format!("plain reads and writes were not watched; set {}=1", GUARD.name()));
    }
    if let Some(path) = json {
        whole += &text::line(TOOL, &format!("wrote {}", path.display()));
    }
    whole + &text::line(TOOL, &summary(file))
}

fn summary(file: &File) -> String {
    let rank = if file.rank == 0 { String::new() } else { format!("rank {}: ", file.rank) };
    if let Some(why) = file.nothing_checked.as_ref().filter(|_| file.list.findings.is_empty()) {
        return format!("{rank}nothing was checked: {why}");
    }
    let suppressed =
        if file.suppressed == 0 { String::new() } else { format!(", {} suppressed", file.suppressed) };
    format!(
        "{rank}{}{suppressed} in {}",
        text::errors_and_warnings(&file.list),
        text::counted(file.events, "DualView event"),
    )
}
