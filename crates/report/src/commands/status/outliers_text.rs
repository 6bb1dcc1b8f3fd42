//! Says what sets the outliers apart, and what the user can do next.

use super::groups::Job;
use super::outliers::{Odd, Why};
use super::rank::Rank;
use super::wording::{befell, duration, ending, frame_in_words, named};
use crate::draw::terminal::{Screen, Tone};
use crate::units::counted;
use kokkoscope_profile::RankSet;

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

/// ``in kernel `dot` ``
fn last_place(rank: &Rank) -> String {
    match rank.innermost() {
        Some(frame) if rank.is_in_own_code() => format!("after {}", frame_in_words(frame)),
        Some(frame) => format!("in {}", frame_in_words(frame)),
        None => "outside every kernel".into(),
    }
}

pub fn write(job: &Job, Odd { groups, why }: &Odd<'_>, screen: &mut Screen) {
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
