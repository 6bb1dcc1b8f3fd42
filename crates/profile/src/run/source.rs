//! What a profile was made from, and so what it cannot say.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// The run itself.
    #[default]
    Recorder,
    TimerDat,
    /// The timer's JSON or its table.
    Timer,
    StackText,
    StackJson,
    MemoryEvents,
}

impl Source {
    pub fn is_recorder(&self) -> bool {
        *self == Self::Recorder
    }

    /// Whether the source does not say what ran inside what.
    pub fn is_flat(self) -> bool {
        matches!(self, Self::TimerDat | Self::Timer)
    }

    /// Whether the source leaves out small rows, and has no sizes of copies or times of peaks.
    pub fn is_stack(self) -> bool {
        matches!(self, Self::StackText | Self::StackJson)
    }
}
