//! Says what sets the outliers apart, and what the user can do next.

use super::groups::Job;
use super::outliers::{Outliers, Reason};
use super::rank::Rank;
use super::wording::{cause_in_words, duration, ending, frame_in_words, ranks_in_words};
use crate::draw::terminal::{Screen, Tone};
use crate::facts::ranks::union;
use crate::units::counted;

/// Returns text such as ``is in kernel `dot` for 3 s``.
fn position_in_words(rank: &Rank, is_current: bool) -> String {
    let Some(partial) = &rank.partial else { return format!("has {}", ending(rank)) };
    let position = match rank.innermost() {
        Some(frame) if rank.is_in_own_code() => {
            format!("the program's own code for {}, after {}", duration(frame.ns), frame_in_words(frame))
        }
        Some(frame) => format!("{} for {}", frame_in_words(frame), duration(frame.ns)),
        None => partial.open.last().map_or("no region or kernel".into(), |it| format!("`{it}`")),
    };
    format!("{} in {position}", if is_current { "is" } else { "was" })
}

/// Returns text such as ``in kernel `dot` ``.
fn last_frame_in_words(rank: &Rank) -> String {
    match rank.innermost() {
        Some(frame) if rank.is_in_own_code() => format!("after {}", frame_in_words(frame)),
        Some(frame) => format!("in {}", frame_in_words(frame)),
        None => "outside every kernel".into(),
    }
}

pub fn write(job: &Job, Outliers { groups, reason }: &Outliers<'_>, screen: &mut Screen) {
    let (rank, all) = (groups[0].first(), union(groups.iter().map(|group| &group.ranks)));
    let is_current = job.is_current(groups[0]);
    let (position, others) =
        (position_in_words(rank, is_current), |count: &u64| counted(*count as f64, "other rank"));
    let symptom = match reason {
        Reason::Crashed => {
            format!("{} {}", cause_in_words(rank.cause().unwrap_or_default()), last_frame_in_words(rank))
        }
        Reason::Died => format!("has died. In its last snapshot, it {position}"),
        Reason::Silent => {
            let silence = duration(job.run.end_unix_ns.saturating_sub(rank.run.end_unix_ns));
            format!("wrote its last snapshot {silence} before the others. In that, it {position}")
        }
        Reason::OthersWait(count) => format!("{position}, with {} waiting in MPI", others(count)),
        Reason::OthersAgree(count) => format!("{position}, with {} standing still elsewhere", others(count)),
        Reason::OthersIdle(count) => {
            format!(
                "{position}, with {} standing still in the program's own code, perhaps in MPI",
                others(count)
            )
        }
        Reason::Finished(count) => format!("{position}, and {} had not", others(count)),
        Reason::OthersMove => format!("{position}, while most ranks move on"),
        Reason::MaybeChance(count) => format!("{position}, with {} at one other place", others(count)),
    };
    let (title, subject) = match all.count() {
        1 => ("The odd one is", "It".into()),
        _ => ("The odd ones are", format!("Rank {}", rank.number())),
    };
    let (tone, caveat) = match reason {
        Reason::MaybeChance(_) => (Tone::Plain, "No rank seems stuck. "),
        _ => (Tone::Bad, ""),
    };
    screen.blank();
    screen.paragraph(tone, 0, &format!("{caveat}{title} {}. {subject} {symptom}.", ranks_in_words(&all)));
    let (host, pid) = (&rank.run.host, rank.run.pid);
    let next = match reason {
        Reason::Died => format!(
            "It was killed, or left by _exit. Look in the logs of {host} for process {pid}: was it out of memory?"
        ),
        Reason::Silent => format!(
            "It was probably killed or stopped. Look in the logs of {host} for process {pid}: was it out of memory?"
        ),
        Reason::MaybeChance(_) if job.is_running() == Some(true) => {
            "That may be chance. Ask again after the next snapshot.".into()
        }
        Reason::MaybeChance(_) => "That may be chance.".into(),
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
