//! A job's status for the terminal.

use super::groups::{Job, RankGroup};
use super::rank::Rank;
use super::state::state;
use super::wording::{MOST_RANK_COLUMNS, duration, ending, frame_in_words, ranks_in_words};
use super::{outliers, outliers_text};
use crate::draw::terminal::{Screen, Table, Tone, shorten};
use crate::facts::locations::UserLocations;
use crate::load::Damaged;
use crate::load::files::read_profile;
use crate::units::counted;
use std::collections::BTreeSet;

pub fn write(job: &Job, other_runs: usize, damaged: &Damaged, top: usize, screen: &mut Screen) {
    let program = job.run.program.rsplit('/').next().unwrap_or_default();
    let ranks = counted((job.run.ranks.count() + job.missing.count()) as f64, "rank");
    screen.paragraph(Tone::Strong, 0, &format!("{program}, {ranks}: {}", state(job)));
    if other_runs > 0 {
        let others = counted(other_runs as f64, "other run");
        screen.paragraph(Tone::Faint, 0, &format!("The files also hold {others}. --run chooses one."));
    }
    for warning in damaged.warnings() {
        screen.paragraph(Tone::Bad, 0, &warning);
    }
    if !job.missing.is_empty() {
        let advice = "If they have had time for a snapshot, they were killed or have not started Kokkos.";
        let text = match damaged.is_empty() {
            true => format!("There is no file of {}. {advice}", ranks_in_words(&job.missing)),
            false => format!("There is no readable file of {}.", ranks_in_words(&job.missing)),
        };
        screen.paragraph(Tone::Bad, 0, &text);
    }
    let outliers = outliers::find(job);
    match &outliers {
        Some(outliers) => outliers_text::write(job, outliers, screen),
        None if job.run.ranks.count() > 1
            && job.missing.is_empty()
            && job.ranks().any(|it| it.partial.is_some()) =>
        {
            screen.paragraph(Tone::Plain, 0, "No rank stands out.")
        }
        None => {}
    }
    let first = outliers.map(|outliers| outliers.groups).unwrap_or_default();
    let shown: BTreeSet<_> = first.iter().map(|group| group.ranks.first()).collect();
    let rest = job.groups.iter().filter(|group| !shown.contains(&group.ranks.first()));
    let mut notices = BTreeSet::new();
    for group in first.iter().copied().chain(rest).take(top) {
        write_group(group, &mut notices, screen);
    }
    if job.groups.len() > top {
        screen.blank();
        screen.more(job.groups.len(), top);
    }
    for notice in &notices {
        screen.heading(notice);
    }
}

fn write_group(group: &RankGroup, notices: &mut BTreeSet<String>, screen: &mut Screen) {
    let rank = group.first();
    let remark = match rank.cause() {
        None => format!(": {}", ending(rank)),
        Some(_) if rank.has_died => ": died after this snapshot".into(),
        Some(_) if group.is_silent => ": no longer writing snapshots".into(),
        Some("snapshot") => String::new(),
        Some(cause) => format!(": at {cause}"),
    };
    let who = match group.ranks.count() {
        1 => format!("Rank {} (process {} on {})", rank.number(), rank.run.pid, rank.run.host),
        count => format!(
            "{} ({})",
            counted(count as f64, "rank"),
            shorten(&group.ranks.to_string(), MOST_RANK_COLUMNS)
        ),
    };
    screen.heading(&format!("{who}{remark}"));
    let Some(partial) = &rank.partial else { return };
    let mut table = Table::new([("for", 0)], "in");
    let Some(activity) = &partial.activity else {
        for (depth, name) in partial.open.iter().enumerate() {
            table.add(["unknown".into()], name).indent = depth;
        }
        return table.draw(screen);
    };
    // Without its lines a status is still of use, and the file may just have been replaced.
    let profile = read_profile(&rank.path).unwrap_or_default();
    let locations = UserLocations::new(&profile);
    for (depth, frame) in activity.frames.iter().chain(&activity.after).enumerate() {
        let of_members = group.members.iter().filter_map(Rank::activity);
        let times = of_members.filter_map(|it| Some(it.frames.iter().chain(&it.after).nth(depth)?.ns));
        let (least, most) = times.fold((u64::MAX, 0), |(least, most), ns| (least.min(ns), most.max(ns)));
        let mut span = vec![duration(least), duration(most)];
        span.dedup();
        let after = if depth == activity.frames.len() { "the program's own code, after " } else { "" };
        let line = table.add([span.join(" to ")], &format!("{after}{}", frame_in_words(frame)));
        (line.indent, line.note) = (depth, locations.of(frame.stack).map(|location| location.in_words()));
    }
    if table.lines.is_empty() {
        screen.paragraph(Tone::Plain, 2, "No region or kernel has begun.");
    }
    table.draw(screen);
    notices.extend(locations.notices());
}
