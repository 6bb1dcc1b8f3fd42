//! One run of a study: its size, and where its time went.
//!
//! *Imbalance* is the time in which ranks wait for each other, or how much longer the busiest rank works than
//! the mean if that is more. It is taken out of the time in MPI. On a GPU, kernels and copies count with their
//! device time, fences do not count, and gaps count only as far as no other time covers them.

use crate::analysis::Analysis;
use crate::analysis::costs::Subject;
use crate::units::counted;
use kokkoscope_common::FrameType;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LossCause {
    Kernels,
    Copies,
    Fences,
    Gaps,
    Mpi,
    Imbalance,
    /// Shared cores have no time of their own, and show in all the other causes.
    Cores,
}

/// The costs of one cause and name, with their time as a mean over the ranks.
pub struct Row<'a> {
    pub ns: f64,
    /// The longest of the costs that have this name.
    pub subject: Subject<'a>,
}

pub struct Point<'a> {
    pub run: &'a Analysis<'a>,
    /// The loop, or the whole run.
    pub part: &'a Analysis<'a>,
    pub ranks: u64,
    pub threads: u64,
    /// The keys are a cause and a short name.
    pub rows: BTreeMap<(LossCause, String), Row<'a>>,
}

impl<'a> Point<'a> {
    pub fn new(run: &'a Analysis<'a>, takes_loop: bool) -> Self {
        let (part, mut rows) = (if takes_loop { run.loop_or_whole() } else { run }, BTreeMap::new());
        for cost in part.costs() {
            let (cause, name) = match cost.subject {
                Subject::Gap(gap) => (LossCause::Gaps, part.gap_title(gap)),
                Subject::Row(at) => {
                    let cause = match part.rows[at].kind {
                        // On a GPU a fence waits for kernels that are counted already.
                        FrameType::Fence if part.has_device_times() => continue,
                        FrameType::Fence => LossCause::Fences,
                        FrameType::Copy => LossCause::Copies,
                        FrameType::Mpi => LossCause::Mpi,
                        _ => LossCause::Kernels,
                    };
                    (cause, part.short_name(&part.rows[at]))
                }
            };
            let ns = part.mean(cost.ns());
            rows.entry((cause, name)).or_insert(Row { ns: 0.0, subject: cost.subject }).ns += ns;
        }
        let launched = run.profile.run.size.map_or(0, u64::from);
        let threads = run.profile.run.threads.map_or(1, u64::from).max(1);
        Self { run, part, ranks: run.profile.processes().max(launched), threads, rows }
    }

    pub fn workers(&self) -> f64 {
        self.ranks as f64 * self.threads as f64
    }

    /// Returns text such as `4 ranks`, `8 threads` or `4 ranks × 8 threads`.
    pub fn size(&self) -> String {
        let (ranks, threads) = (counted(self.ranks as f64, "rank"), counted(self.threads as f64, "thread"));
        match self.run.profile.run.threads {
            None => ranks,
            Some(_) if self.ranks == 1 => threads,
            Some(_) => format!("{ranks} × {threads}"),
        }
    }

    /// The job waits for its slowest rank.
    pub fn ns(&self) -> f64 {
        self.part.profile.spread(&self.part.profile.wall).max_ns as f64
    }

    pub fn ns_of(&self, key: &(LossCause, String)) -> f64 {
        self.rows.get(key).map_or(0.0, |row| row.ns)
    }

    /// Whether the time in MPI is mostly in barriers and reductions, whose messages cannot be made larger.
    pub fn is_mpi_mostly_collective(&self) -> bool {
        let is_collective =
            |name: &str| ["barrier", "reduce", "scan"].iter().any(|word| name.to_lowercase().contains(word));
        let calls = self.rows.iter().filter(|((cause, _), _)| *cause == LossCause::Mpi);
        calls.map(|((_, name), row)| if is_collective(name) { row.ns } else { -row.ns }).sum::<f64>() > 0.0
    }

    /// Returns the rank that works longest outside MPI, and by how much it exceeds the mean.
    pub fn imbalance(&self) -> (u32, f64) {
        let ranks = &self.run.report.ranks;
        let is_of_this_part = self.part.phase_name == "loop" || self.run.steady_loop().is_none();
        let work: Vec<_> = ranks.iter().map(|it| (it.rank, it.host.wall - it.host.mpi)).collect();
        match work.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| is_of_this_part) {
            Some(&(rank, most)) => (rank, most - work.iter().map(|it| it.1).sum::<f64>() / work.len() as f64),
            None => {
                (self.part.profile.spread(&self.part.profile.wall).slowest, self.ns() - self.part.host.wall)
            }
        }
    }

    /// Ranks wait for each other in MPI or at the end, so that part of those times is imbalance.
    pub fn time_of(&self, cause: LossCause) -> f64 {
        let of_rows =
            self.rows.iter().filter(|(key, _)| key.0 == cause).fold(0.0, |sum, (_, row)| sum + row.ns);
        match cause {
            LossCause::Imbalance => self.imbalance().1.max(self.part.all_waiting().ns),
            LossCause::Mpi => {
                (of_rows + self.ns() - self.part.host.wall - self.time_of(LossCause::Imbalance))
                    .clamp(0.0, of_rows)
            }
            // What the host does while the GPU works costs nothing.
            LossCause::Gaps if self.part.has_device_times() => {
                let others = [LossCause::Kernels, LossCause::Copies, LossCause::Mpi, LossCause::Imbalance]
                    .map(|it| self.time_of(it));
                (self.ns() - others.iter().sum::<f64>()).clamp(0.0, of_rows)
            }
            LossCause::Gaps => self.part.host.outside,
            _ => of_rows,
        }
    }
}
