//! A job's status for the terminal.

use super::groups::{Group, Job};
use super::odd::{self, Odd, Why};
use super::rank::Rank;
use crate::Damaged;
use crate::load::files::read_profile;
use crate::names::ShortNames;
use crate::places::Places;
use crate::terminal::{Screen, Table, Tone, shorten};
use crate::units::{counted, time};
use kokkoscope_common::FrameType;
use kokkoscope_profile::{RankSet, TimedFrame};
use std::collections::BTreeSet;

/// The room for a list of ranks.
const MOST_RANK_COLUMNS: usize = 60;
const EXITED: &str = "exited without finalizing Kokkos";

pub fn write(job: &Job, other_runs: usize, damaged: &Damaged, top: usize, screen: &mut Screen) {
    let program = job.run.program.rsplit('/').next().unwrap_or_default();
    let ranks = counted((job.run.ranks.count() + job.missing.count()) as f64, "rank");
    screen.paragraph(Tone::Strong, 0, &format!("{program}, {ranks}: {}", state(job)));
    if other_runs > 0 {
        let others = counted(other_runs as f64, "other run");
        screen.paragraph(Tone::Faint, 0, &format!("The files also hold {others}. --run chooses one."));
    }
    damaged.warnings().iter().for_each(|warning| screen.paragraph(Tone::Bad, 0, warning));
    if !job.missing.is_empty() {
        let advice = "If they have had time for a snapshot, they were killed or have not started Kokkos.";
        let text = match damaged.is_empty() {
            true => format!("There is no file of {}. {advice}", named(&job.missing)),
            false => format!("There is no readable file of {}.", named(&job.missing)),
        };
        screen.paragraph(Tone::Bad, 0, &text);
    }
    let odd = odd::find(job);
    match &odd {
        Some(odd) => point_at(job, odd, screen),
        None if job.run.ranks.count() > 1
            && job.missing.is_empty()
            && job.ranks().any(|it| it.partial.is_some()) =>
        {
            screen.paragraph(Tone::Plain, 0, "No rank stands out.")
        }
        None => {}
    }
    let first = odd.map(|odd| odd.groups).unwrap_or_default();
    let shown: BTreeSet<_> = first.iter().map(|group| group.ranks.first()).collect();
    let rest = job.groups.iter().filter(|group| !shown.contains(&group.ranks.first()));
    let mut notices = BTreeSet::new();
    first.iter().copied().chain(rest).take(top).for_each(|group| write_group(group, &mut notices, screen));
    if job.groups.len() > top {
        screen.blank();
        screen.more(job.groups.len(), top);
    }
    notices.iter().for_each(|notice| screen.heading(notice));
}

/// `3.20 s`, `14 min` or `2 h 05 min`
fn duration(ns: u64) -> String {
    match ns / 60_000_000_000 {
        ..2 => time(ns as f64),
        minutes @ ..120 => format!("{minutes} min"),
        minutes => format!("{} h {:02} min", minutes / 60, minutes % 60),
    }
}

/// `rank 3` or `ranks 0-2, 7`
fn named(ranks: &RankSet) -> String {
    format!(
        "rank{} {}",
        if ranks.count() > 1 { "s" } else { "" },
        shorten(&ranks.to_string(), MOST_RANK_COLUMNS)
    )
}

fn state(job: &Job) -> String {
    let length = duration(job.run.end_unix_ns.saturating_sub(job.run.start_unix_ns));
    let causes: BTreeSet<_> = job.ranks().filter(|it| !it.is_snapshot()).filter_map(Rank::cause).collect();
    let (age, dead) = (duration(job.age_ns), job.ranks_that(|rank| rank.has_died));
    let who = |ranks: &RankSet| match *ranks == job.run.ranks && job.missing.is_empty() {
        true => String::new(),
        false => format!("{} ", named(ranks)),
    };
    if !causes.is_empty() {
        let causes = Vec::from_iter(causes.into_iter().map(befell)).join(" and ");
        let struck = job.ranks_that(|rank| rank.partial.is_some() && !rank.is_snapshot());
        let who = if job.is_running() == Some(true) { who(&struck) } else { String::new() };
        return format!("{who}{causes} after {length}, {age} ago");
    }
    if job.ranks().all(|rank| rank.partial.is_none()) {
        let exited = job.ranks_that(|rank| rank.exited_without_finalize);
        let ending = match () {
            () if !exited.is_empty() => format!("{}{EXITED}", who(&exited)),
            () if !job.missing.is_empty() => format!("{}finalized Kokkos", who(&job.run.ranks)),
            () => "finished".into(),
        };
        return format!("{ending} after {length}, {age} ago");
    }
    match job.is_running() {
        Some(true) if !dead.is_empty() => {
            format!("running for {length} without {}, as of {age} ago", named(&dead))
        }
        Some(true) => format!("running for {length}, as of {age} ago"),
        _ if !dead.is_empty() => format!("{}died after {length}: the last snapshot is {age} old", who(&dead)),
        Some(false) => format!("killed or suspended after {length}: the last snapshot is {age} old"),
        None => format!("had run for {length} at its last snapshot, {age} ago"),
    }
}

/// ``kernel `dot` ``
fn frame_in_words(frame: &TimedFrame) -> String {
    let name = ShortNames::new([(frame.kind, frame.name.as_str().into())].into_iter())
        .of(frame.kind, &frame.name)
        .to_owned();
    match frame.kind {
        FrameType::Mpi => name,
        FrameType::Copy => format!("copy to `{name}`"),
        kind if kind.is_kernel() => format!("kernel `{name}`"),
        kind => format!("{kind} `{name}`"),
    }
}

/// A rank that has finalized Kokkos may still run, or may have failed later.
fn ending(rank: &Rank) -> &'static str {
    if rank.exited_without_finalize { EXITED } else { "finalized Kokkos" }
}

/// ``is in kernel `dot` for 3 s``
fn whereabouts(rank: &Rank, is_current: bool) -> String {
    let Some(partial) = &rank.partial else { return format!("has {}", ending(rank)) };
    let place = match rank.innermost() {
        Some(frame) if rank.is_in_own_code() => {
            format!("the program's own code for {}, after {}", duration(frame.ns), frame_in_words(frame))
        }
        Some(frame) => format!("{} for {}", frame_in_words(frame), duration(frame.ns)),
        None => partial.open.last().map_or("no region or kernel".into(), |it| format!("`{it}`")),
    };
    format!("{} in {place}", if is_current { "is" } else { "was" })
}

/// `got SIGSEGV` or `called MPI_Abort`
fn befell(cause: &str) -> String {
    format!("{} {cause}", if cause.starts_with("SIG") { "got" } else { "called" })
}

/// ``in kernel `dot` ``
fn last_place(rank: &Rank) -> String {
    match rank.innermost() {
        Some(frame) if rank.is_in_own_code() => format!("after {}", frame_in_words(frame)),
        Some(frame) => format!("in {}", frame_in_words(frame)),
        None => "outside every kernel".into(),
    }
}

fn point_at(job: &Job, Odd { groups, why }: &Odd<'_>, screen: &mut Screen) {
    let (rank, mut all) = (groups[0].first(), RankSet::default());
    groups.iter().for_each(|group| all.add(&group.ranks));
    let is_current = job.is_current(groups[0]);
    let (place, others) = (whereabouts(rank, is_current), |count: &u64| counted(*count as f64, "other rank"));
    let finding = match why {
        Why::Crashed => format!("{} {}", befell(rank.cause().unwrap_or_default()), last_place(rank)),
        Why::Died => format!("has died. In its last snapshot, it {place}"),
        Why::Silent => {
            let silence = duration(job.run.end_unix_ns.saturating_sub(rank.run.end_unix_ns));
            format!("wrote its last snapshot {silence} before the others. In that, it {place}")
        }
        Why::OthersWait(count) => format!("{place}, with {} waiting in MPI", others(count)),
        Why::OthersAgree(count) => format!("{place}, with {} standing still elsewhere", others(count)),
        Why::OthersIdle(count) => {
            format!(
                "{place}, with {} standing still in the program's own code, perhaps in MPI",
                others(count)
            )
        }
        Why::Finished(count) => format!("{place}, and {} had not", others(count)),
        Why::OthersMove => format!("{place}, while most ranks move on"),
        Why::MaybeChance(count) => format!("{place}, with {} at one other place", others(count)),
    };
    let (title, subject) = match all.count() {
        1 => ("The odd one is", "It".into()),
        _ => ("The odd ones are", format!("Rank {}", rank.number())),
    };
    let (tone, doubt) = match why {
        Why::MaybeChance(_) => (Tone::Plain, "No rank seems stuck. "),
        _ => (Tone::Bad, ""),
    };
    screen.blank();
    screen.paragraph(tone, 0, &format!("{doubt}{title} {}. {subject} {finding}.", named(&all)));
    let (host, pid) = (&rank.run.host, rank.run.pid);
    let next = match why {
        Why::Died => format!(
            "It was killed, or left by _exit. Look in the logs of {host} for process {pid}: was it out of memory?"
        ),
        Why::Silent => format!(
            "It was probably killed or stopped. Look in the logs of {host} for process {pid}: was it out of memory?"
        ),
        Why::MaybeChance(_) if job.is_running() == Some(true) => {
            "That may be chance. Ask again after the next snapshot.".into()
        }
        Why::MaybeChance(_) => "That may be chance.".into(),
        _ if rank.partial.is_none() => {
            "Look for a way out of the program that skips what the others wait for.".into()
        }
        _ if is_current => {
            format!("To see its stack, run on {host}: gdb -p {pid} -batch -ex 'thread apply all bt'")
        }
        _ => format!("For all that it did before: kokkoscope report {}", rank.path.display()),
    };
    screen.paragraph(Tone::Plain, 0, &next);
}

fn write_group(group: &Group, notices: &mut BTreeSet<String>, screen: &mut Screen) {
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
        partial
            .open
            .iter()
            .enumerate()
            .for_each(|(depth, name)| table.add(["unknown".into()], name).indent = depth);
        return table.draw(screen);
    };
    // Without its lines a status is still of use, and the file may just have been replaced.
    let profile = read_profile(&rank.path).unwrap_or_default();
    let places = Places::new(&profile);
    for (depth, frame) in activity.frames.iter().chain(&activity.after).enumerate() {
        let of_members = group.members.iter().filter_map(Rank::activity);
        let times = of_members.filter_map(|it| Some(it.frames.iter().chain(&it.after).nth(depth)?.ns));
        let (least, most) = times.fold((u64::MAX, 0), |(least, most), ns| (least.min(ns), most.max(ns)));
        let mut span = vec![duration(least), duration(most)];
        span.dedup();
        let after = if depth == activity.frames.len() { "the program's own code, after " } else { "" };
        let line = table.add([span.join(" to ")], &format!("{after}{}", frame_in_words(frame)));
        (line.indent, line.note) = (depth, places.of(frame.stack).map(|place| place.in_words()));
    }
    if table.lines.is_empty() {
        screen.paragraph(Tone::Plain, 2, "No region or kernel has begun.");
    }
    table.draw(screen);
    notices.extend(places.notices());
}
