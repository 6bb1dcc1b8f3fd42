//! What happens within the running team: its lanes take turns, and pass nested loops, barriers and collectives.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    TeamLoop,
    VectorLoop,
    TeamVectorLoop,
    SinglePerTeam,
    SinglePerThread,
    Barrier,
    TeamCollective,
    VectorCollective,
}

impl Construct {
    pub(crate) fn is_single(self) -> bool {
        matches!(self, Self::SinglePerTeam | Self::SinglePerThread)
    }

    /// Whether the construct gives the threads of a team different work.
    pub(crate) fn divides_threads(self) -> bool {
        matches!(self, Self::TeamLoop | Self::TeamVectorLoop | Self::SinglePerTeam)
    }

    pub(crate) fn divides_lanes(self) -> bool {
        matches!(self, Self::VectorLoop | Self::TeamVectorLoop) || self.is_single()
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::TeamLoop => "TeamThreadRange",
            Self::VectorLoop => "ThreadVectorRange",
            Self::TeamVectorLoop => "TeamVectorRange",
            Self::SinglePerTeam => "single(PerTeam)",
            Self::SinglePerThread => "single(PerThread)",
            Self::Barrier => "team_barrier()",
            Self::TeamCollective => "reduction, scan or broadcast over the team",
            Self::VectorCollective => "reduction, scan or broadcast over lanes",
        }
    }
}

/// A nested loop or a `single` that a lane is in.
#[derive(Clone, Copy, Debug)]
pub struct Nest {
    pub construct: Construct,
    pub length: u64,
    /// The variables that are declared outside a loop lie above this address.
    pub frame: usize,
}

/// An event of the running team. `fake-gpu/Kokkos_FakeGpu_Sanitizer.hpp` describes each.
#[derive(Clone, Copy, Debug)]
pub enum TeamEvent {
    /// A lane runs for the first time, and its variables lie below `stack`.
    Starts {
        thread: usize,
        lane: usize,
        stack: usize,
    },
    Resumes {
        thread: usize,
        lane: usize,
    },
    /// The running lane may have to wait here. The address is that of the call.
    Reaches(Construct, usize),
    Enters(Nest, usize),
    Leaves,
    LanesPass,
    TeamPasses,
    /// The lane's value in a reduction differs from that of its thread's first lane.
    Disagrees,
    /// A reduction over the team has this result. Here and below, a value is given by its first eight bytes.
    HasResult(u64),
    /// The lane's contribution to the kernel's sum has this address and this initial value.
    BeginsContribution(usize, u64),
    EndsContribution(u64),
}
