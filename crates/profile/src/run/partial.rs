//! Where a run was when a profile was taken before its end.

use crate::StackId;
use kokkoscope_common::FrameType;
use serde::{Deserialize, Serialize};

/// Why a profile ends before its run did. A merged profile has the cause of the lowest such rank.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Partial {
    pub rank: u32,
    /// `SIGTERM` or the like, or `snapshot`.
    pub cause: String,
    /// The open regions and running kernels of all threads, outermost first.
    pub open: Vec<String>,
    /// The activity of the thread that has been at one piece of work for longest, or else was the last to end
    /// one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    /// The time between snapshots, if they are on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_ns: Option<u64>,
}

/// What one thread is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Activity {
    /// The open frames, outermost first.
    pub frames: Vec<TimedFrame>,
    /// While the thread runs the program's own code: the frame that ended before, and the time since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<TimedFrame>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TimedFrame {
    pub kind: FrameType,
    pub name: String,
    /// The time up to the moment of the profile.
    pub ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<StackId>,
}
