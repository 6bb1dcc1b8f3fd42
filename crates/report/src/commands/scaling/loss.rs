//! Names what stops a program from scaling.

use super::point::{LossCause, Point};
use super::study::Scaling;
use crate::analysis::costs::Subject;
use crate::analysis::counts::largest;
use crate::draw::document::Block;
use crate::draw::terminal::Tone;
use crate::units::{percent, ratio, time};

/// From this efficiency on, no cause is named.
const GOOD_EFFICIENCY: f64 = 0.9;

impl LossCause {
    pub const ALL: [Self; 6] =
        [Self::Kernels, Self::Copies, Self::Fences, Self::Gaps, Self::Mpi, Self::Imbalance];

    pub fn title(self) -> &'static str {
        ["kernels", "copies", "fences", "gaps", "MPI", "imbalance", "shared cores"][self as usize]
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Kernels => {
                "It may be bound by memory bandwidth, work on ghost cells, or have too little to do on each core or GPU."
            }
            Self::Copies => "Copy only the part that a rank needs, or copy less often.",
            Self::Fences => "Fence less often, or only the instance that has the work.",
            Self::Gaps => {
                "That time outside Kokkos's kernels does not shrink. Share it out, or do it less often."
            }
            Self::Mpi => "Send fewer and larger messages, or let kernels run while they travel.",
            Self::Cores => "Give each thread a core of its own, and run it again.",
            Self::Imbalance => "The ranks wait for whichever has most to do. Share the work out more evenly.",
        }
    }
}

impl<'a> Scaling<'a> {
    /// Returns the cause with the most time lost at the largest size, or `None` if the program scales well.
    /// Shared cores come before any other cause.
    pub(super) fn limiter(&self) -> Option<(LossCause, f64)> {
        let point = self.largest();
        let losses = LossCause::ALL.map(|cause| (cause, self.lost(point, |it| it.time_of(cause))));
        let crowded = point.run.shared_cores().map(|_| (LossCause::Cores, self.lost(point, Point::ns)));
        crowded.or(largest(losses)).filter(|_| self.efficiency(point, Point::ns) < GOOD_EFFICIENCY)
    }

    /// Returns the name of the row that has the largest part in a cause, and a sentence about it.
    pub(super) fn culprit(&self, cause: LossCause) -> Option<(String, String)> {
        let (point, part) = (self.largest(), self.largest().part);
        let with_location = |text: String, subject: &Subject<'_>| {
            let (_, name, location) = part.describe(subject);
            (name, text + &location.map(|location| format!(", {location}")).unwrap_or_default())
        };
        if cause == LossCause::Imbalance
            && let Some((&row, waiting)) = part.waiting().iter().max_by(|a, b| a.1.ns.total_cmp(&b.1.ns))
            && let Some(work) = part.cause_of_waiting(row)
        {
            let (name, text) = with_location(work.facts, &work.subject);
            let call = part.subject_name(&Subject::Row(row));
            return Some((
                name,
                format!(
                    "{text}. It is followed by ~{} of waiting {} in {call}",
                    time(waiting.ns),
                    waiting.for_whom()
                ),
            ));
        }
        if cause != LossCause::Imbalance {
            let keys = point.rows.keys().filter(|key| key.0 == cause);
            let (key, _) = largest(keys.map(|key| (key, self.lost(point, |it| it.ns_of(key)))))?;
            let (ns, ideal) = (point.ns_of(key), self.ideal(point, |it| it.ns_of(key)));
            let time = |ns| part.work_time(&point.rows[key].subject, ns);
            let text = match ideal {
                0.0 => format!("{}, and none on {}", time(ns), self.smallest().size()),
                _ => format!("{} in place of {}", time(ns), time(ideal)),
            };
            return Some(with_location(text, &point.rows[key].subject));
        }
        let uneven = point.rows.iter().filter(|(key, _)| key.0 != LossCause::Mpi).map(|(key, row)| {
            let spread = part.profile.spread(match row.subject {
                Subject::Row(at) => part.rows[at].work(),
                Subject::Gap(gap) => &gap.host,
            });
            ((key, spread.slowest, spread.max_ns), spread.max_ns as f64 - row.ns)
        });
        let ((key, rank, most), _) = largest(uneven.filter(|it| it.0.1 == point.imbalance().0))?;
        let text =
            format!("{} on rank {rank}, and {} in the mean", time(most as f64), time(point.ns_of(key)));
        Some(with_location(text, &point.rows[key].subject))
    }

    pub(super) fn answer(&self) -> Vec<Block> {
        let point = self.largest();
        let efficiency =
            format!("On {} the efficiency is {}", point.size(), percent(self.efficiency(point, Point::ns)));
        let Some((cause, lost)) = self.limiter() else {
            return vec![Block::Paragraph(
                Tone::Good,
                format!("{efficiency}. Nothing stops the scaling yet."),
            )];
        };
        let all = self.lost(point, Point::ns);
        let share = match ratio(lost, all) {
            _ if cause == LossCause::Cores => "up to all".into(),
            1.0.. => "all".into(),
            share => percent(share),
        };
        let culprit = self.culprit(cause).map(|(name, text)| Block::Item(name, text));
        let (what, lead) = (cause.title(), if culprit.is_some() { " The largest part:" } else { "" });
        let text = format!(
            "{efficiency}. The scaling is stopped by {what}, with {share} of the {} lost.{lead}",
            time(all)
        );
        let remedy = match cause {
            LossCause::Mpi if point.is_mpi_mostly_collective() => {
                "Let the ranks meet less often: drop barriers, and join reductions into one."
            }
            _ => cause.remedy(),
        };
        let remedy = Block::Paragraph(Tone::Faint, remedy.into());
        [Block::Paragraph(Tone::Bad, text)].into_iter().chain(culprit).chain([remedy]).collect()
    }
}
