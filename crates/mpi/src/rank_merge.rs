//! When a rank's results are merged, held back, or written on their own.

use crate::endings::{before_finalize, report_at_abort};
use crate::library::{Absent, Handle, Mpi};
use crate::reduce::{Outcome, reduce};
use kokkoscope_common::boundary::report_safely;
use kokkoscope_common::runtime::{enter, is_static, is_worker, may_report};
use kokkoscope_common::{Event, Occasion, Output, Setting, lock, process, warnings};
use kokkoscope_profile::Profile;
use std::ffi::{c_int, c_void};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once, OnceLock};
use std::time::{Duration, Instant};

pub const MERGE: Setting = Setting::flag(
    "KOKKOSCOPE_MPI",
    "Merge all ranks inside MPI_Finalize, for one report from rank 0. Every rank must load the tool.",
);
pub const TIMEOUT: Setting = Setting::new(
    "KOKKOSCOPE_MPI_TIMEOUT",
    "seconds",
    "How long that merge waits for other ranks before each writes its own results (default: 10).",
);

/// How often to look for an MPI library that is loaded late.
const SEARCH_INTERVAL: Duration = Duration::from_millis(20);

/// Whether a report gets the lines that the C++ tools print under MPI.
pub fn is_under_mpi(profile: &Profile, out: &Output) -> bool {
    let has_mpi = || !is_worker() && process::loaded_named("libmpi").next().is_some();
    profile.processes() > 1 || out.launcher().is_some() || has_mpi()
}

/// A tool whose results are a profile.
pub trait Participant: Sync {
    /// This process's results so far.
    fn profile(&self) -> Profile;

    /// Writes the tool's report.
    fn publish(&self, profile: &Profile, out: &Output) -> io::Result<()>;

    /// Saves results that wait for the merge, in case the job is aborted first.
    fn save_before_merge(&self, _profile: &Profile, _out: &Output) {}

    /// Writes the report as text only, and so leaves the files of a merge alone.
    fn print(&self, profile: &Profile, out: &Output) -> io::Result<()> {
        self.publish(profile, out)
    }
}

/// The way from a tool's report to its output: straight, or through the merge if the user asks.
pub struct RankMerge {
    /// An event checks only this flag.
    waits_for_mpi: AtomicBool,
    merge: Option<&'static Merge>,
}

struct Merge {
    participant: &'static dyn Participant,
    output: Output,
    /// Keeps apart the messages of several tools in one chain.
    tag: u16,
    limit: Duration,
    stage: Mutex<Stage>,
}

enum Stage {
    /// No MPI is loaded. The time is that of the last search for one.
    NoLibrary(Option<Instant>),
    NotRunning(Mpi),
    /// `MPI_Finalize` will call us. The profile is that of a Kokkos that has finalized already.
    Attached(Mpi, Option<Box<Profile>>),
    /// The merge is done, and had this many of our kernel calls.
    Merged(u64),
    OnItsOwn,
}

static MERGE_OF_THIS_LIBRARY: OnceLock<Merge> = OnceLock::new();

impl RankMerge {
    pub fn start(
        tool_name: &str,
        participant: &'static dyn Participant,
        output: &Output,
        by_default: bool,
    ) -> Self {
        let merge = (MERGE.switch().unwrap_or(by_default) && !is_worker()).then(|| {
            MERGE_OF_THIS_LIBRARY.get_or_init(|| Merge {
                participant,
                output: output.clone(),
                tag: tool_name.bytes().map(u16::from).sum(),
                limit: Duration::from_secs_f64(TIMEOUT.number(0.0..=1e6).unwrap_or(10.0)),
                stage: Mutex::new(Stage::NoLibrary(None)),
            })
        });
        let rank_merge = Self { waits_for_mpi: AtomicBool::new(merge.is_some()), merge };
        rank_merge.try_to_attach();
        rank_merge
    }

    /// Call at each event: nothing else tells a tool that the application has started MPI. The tools
    /// of a chain merge in the order in which they notice it, so all go by the same events.
    #[inline(always)]
    pub fn notice_mpi(&self, event: &Event<'_>) {
        let begins = matches!(event, Event::BeginKernel(_) | Event::BeginFence(_) | Event::PushRegion(_));
        if begins && self.waits_for_mpi() {
            self.try_to_attach();
        }
    }

    /// Whether `notice_mpi` has anything to do.
    #[inline(always)]
    pub fn waits_for_mpi(&self) -> bool {
        self.waits_for_mpi.load(Relaxed)
    }

    #[cold]
    fn try_to_attach(&self) {
        let Some(Ok(mut stage)) = self.merge.map(|merge| merge.stage.try_lock()) else { return };
        if let Stage::NoLibrary(searched_at) = *stage
            && searched_at.is_none_or(|then| then.elapsed() > SEARCH_INTERVAL)
        {
            *stage = match Mpi::find() {
                Ok(mpi) => Stage::NotRunning(mpi),
                Err(Absent::NotLoaded) => Stage::NoLibrary(Some(Instant::now())),
                Err(Absent::Unknown) => self.merge.map_or(Stage::OnItsOwn, |merge| {
                    merge.give_up("this MPI is not Open MPI, of the MPICH family or of the MPI 5 ABI")
                }),
            };
        }
        *stage = match std::mem::replace(&mut *stage, Stage::OnItsOwn) {
            Stage::NotRunning(mpi) if attach(&mpi) => {
                report_at_abort();
                Stage::Attached(mpi, None)
            }
            other => other,
        };
        self.waits_for_mpi.store(matches!(*stage, Stage::NoLibrary(_) | Stage::NotRunning(_)), Relaxed);
    }

    /// Takes the profile of a tool's `report` to its output.
    pub fn report(&self, participant: &dyn Participant, profile: Profile, out: &Output) -> io::Result<()> {
        let Some(merge) = self.merge else { return participant.publish(&profile, out) };
        if out.occasion() == Occasion::Finalize {
            self.try_to_attach();
        }
        // The lock is held while writing, so that a snapshot cannot land on the merged files.
        let mut stage = lock(&merge.stage);
        match &mut *stage {
            Stage::Merged(calls) if *calls >= kernel_calls(&profile) => return Ok(()),
            Stage::Merged(_) => {
                merge.warn(
                    "kernels ran after MPI_Finalize, and the merge lacks them; \
                     each rank that ran some adds its own report as text",
                );
                return participant.print(&profile, out);
            }
            _ if out.occasion().partial_cause().is_some() => {}
            Stage::Attached(_, held) if out.occasion() == Occasion::Finalize => {
                participant.save_before_merge(&profile, out);
                *held = Some(Box::new(profile));
                return Ok(());
            }
            Stage::Attached(..) => *stage = merge.give_up(NO_MPI_FINALIZE),
            Stage::NoLibrary(_) if is_static() => {
                *stage = merge.give_up("the MPI of a statically linked program cannot be found")
            }
            Stage::NoLibrary(_) => *stage = merge.give_up("the program has loaded no MPI library"),
            Stage::NotRunning(_) => *stage = merge.give_up("no Kokkos event came while MPI was running"),
            Stage::OnItsOwn => {}
        }
        participant.publish(&profile, out)
    }

    /// For `Tool::process_ends`: writes what was waiting for a merge that never came.
    pub fn process_ends(&self) {
        if let Some(merge) = self.merge
            && let Stage::Attached(_, Some(held)) =
                std::mem::replace(&mut *lock(&merge.stage), Stage::OnItsOwn)
        {
            merge.give_up(NO_MPI_FINALIZE);
            report_safely(|| merge.participant.publish(&held, &merge.output));
        }
    }
}

const NO_MPI_FINALIZE: &str = "the program ends without MPI_Finalize";

fn kernel_calls(profile: &Profile) -> u64 {
    profile.nodes.iter().filter(|node| node.kind.is_kernel()).map(|node| node.host.calls).sum()
}

impl Merge {
    /// Only ranks 0 and 1 warn. Either may be the rank that failed, and the others would only repeat them.
    fn warn(&self, message: &str) {
        if self.output.rank() < 2 {
            let asked_by = MERGE.raw().map(|_| format!("{}: ", MERGE.name())).unwrap_or_default();
            warnings::warn("mpi", format_args!("{asked_by}{message}"));
        }
    }

    fn give_up(&self, why: &str) -> Stage {
        self.warn(&format!("{why}; each rank writes its own results"));
        Stage::OnItsOwn
    }

    #[allow(unsafe_code)]
    fn run(&self) -> io::Result<()> {
        let Stage::Attached(mpi, held) = std::mem::replace(&mut *lock(&self.stage), Stage::OnItsOwn) else {
            return Ok(());
        };
        let mut own = held.as_deref().cloned().unwrap_or_else(|| self.participant.profile());
        let calls = kernel_calls(&own);
        // SAFETY: this runs in the callback of `MPI_Finalize`.
        let (rank, size) = unsafe { mpi.rank_and_size() };
        own.set_rank(rank);
        own.run.size = Some(size);
        match reduce(&mpi, (rank, size), self.tag, own, self.limit) {
            Some(outcome) => {
                // The lock is held while writing, so that a signal's report waits for the merged one.
                let mut stage = lock(&self.stage);
                *stage = Stage::Merged(calls);
                match outcome {
                    Outcome::Merged(merged) => return self.participant.publish(&merged, &self.output),
                    Outcome::Delivered => self.output.remove_files(),
                }
            }
            None => {
                let seconds = self.limit.as_secs_f64();
                self.give_up(&format!("a rank did not reach MPI_Finalize within {seconds} s"));
                return held.map_or(Ok(()), |profile| self.participant.publish(&profile, &self.output));
            }
        }
        Ok(())
    }
}

/// Registers the merge with `MPI_Finalize`. If this thread may not call MPI now, the thread that calls
/// `MPI_Finalize` will do that. Returns false unless MPI is running.
#[allow(unsafe_code)]
fn attach(mpi: &Mpi) -> bool {
    fn attach_late() {
        static ONCE: Once = Once::new();
        let Some(merge) = MERGE_OF_THIS_LIBRARY.get().filter(|_| may_report()) else { return };
        if let Stage::Attached(mpi, _) = &*lock(&merge.stage) {
            // SAFETY: the application is about to call MPI on this thread.
            ONCE.call_once(|| _ = unsafe { mpi.call_at_finalize(at_mpi_finalize) });
        }
    }
    match mpi.allows_this_thread() {
        // SAFETY: MPI has said so.
        Some(true) => unsafe { mpi.call_at_finalize(at_mpi_finalize) },
        Some(false) => {
            before_finalize(attach_late);
            true
        }
        None => false,
    }
}

extern "C" fn at_mpi_finalize(_: Handle, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    enter(|| {
        if let Some(merge) = MERGE_OF_THIS_LIBRARY.get()
            && may_report()
        {
            report_safely(|| merge.run());
        }
    });
    0
}
