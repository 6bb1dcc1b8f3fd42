//! Races that programs have on purpose. The same accesses can also be a bug, so each is a warning.

use crate::engine::RunningLaunch;
use crate::happens_before::Step;
use crate::happens_before::history::RecordKind;
use crate::happens_before::targets::Target;
use crate::shadow::cells::word;

/// A *status* view has at most this many bytes. A kernel tells the host through it how the launch went.
const LARGEST_STATUS: usize = 64;
/// A placeholder is read at least this often by one instruction, which a stencil's element is not.
const MANY_READS: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Idiom {
    /// Some iterations raise a flag, and others look at it in order to stop early.
    Flag,
    /// An iteration that has run out of room raises a flag, and says how much it needs.
    Retry,
    /// An iteration only says how much room it needs, and the host has then made a view larger and run the kernel
    /// again.
    Growth,
    /// Idle threads read the first element in place of one of their own, and do not use it.
    Placeholder,
}

impl Idiom {
    pub fn fix(self) -> &'static str {
        match self {
            Self::Flag => "use Kokkos::atomic_store and atomic_load for the flag",
            Self::Retry | Self::Growth => "use an atomic, such as Kokkos::atomic_max",
            Self::Placeholder => {
                "let idle threads skip the read; if its value is used, write to another view"
            }
        }
    }

    pub fn why_harmless(self) -> &'static str {
        match self {
            Self::Flag => "it looks like a flag, and is harmless if the reader may see it either way",
            Self::Retry => {
                "the writer also raised a flag, and it is harmless if that makes the host repeat the kernel"
            }
            Self::Growth => {
                "the host then allocated more and ran the kernel again, so it is harmless if that repeats until all fits"
            }
            Self::Placeholder => "it is harmless if idle threads read element 0 only as a placeholder",
        }
    }
}

fn is_status(target: &Target) -> bool {
    !target.is_scratch && target.range.len() <= LARGEST_STATUS
}

fn is_raised(target: &Target, granule: usize) -> bool {
    word(target.block.data(target.history.granule_at(granule))) == 1
}

/// Whether the view is a status that iterations must share. With few iterations, each may have an element to itself.
pub fn is_shared_status(running: &RunningLaunch, target: &Target) -> bool {
    let elements = target.range.len() / target.history.granule_at(0).len();
    is_status(target) && running.recorder.schedule.iterations.count() > elements as u64
}

/// Returns the idiom of a race on a status view. `steps` are those of the two accesses.
pub fn of_status(
    running: &RunningLaunch,
    target: &Target,
    address: usize,
    steps: [Step; 2],
    are_stores: bool,
) -> Option<Idiom> {
    if !is_shared_status(running, target) {
        return None;
    }
    let granule = target.history.granule_of(address);
    let flags = running.targets.all.iter().filter(|it| is_status(it) && it.instruction.kind.is_write());
    let mut flags =
        flags.flat_map(|flag| flag.history.granules(flag.range.clone()).map(move |(it, _)| (flag, it)));
    if flags.any(|(flag, it)| {
        it != granule
            && is_raised(flag, it)
            && steps.contains(&flag.history.get(RecordKind::Write, it).step())
    }) {
        return Some(Idiom::Retry);
    }
    (!are_stores && is_raised(target, granule)).then_some(Idiom::Flag)
}

/// Whether an instruction reads element 0 as a placeholder. The counts are complete only when the launch has ended.
pub fn is_placeholder(read: &Target) -> bool {
    let [of_first, of_others] = read.reads.get();
    of_first >= MANY_READS && of_others > 0
}
