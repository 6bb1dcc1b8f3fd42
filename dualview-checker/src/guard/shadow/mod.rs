//! Which side of a view holds the newest value of each word of four bytes.
//!
//! A fault for each access would be far too slow. So pages are read-only until a write faults, which *opens* their
//! group: its contents are saved, it becomes writable, and the other side becomes unreadable. The next use of the other
//! side faults too. Then `collect_writes` compares the open groups with their saved contents, tags the words that
//! changed, and closes the groups. Groups with stale words stay unreadable, so that reading one faults.
//! Code that keeps to one side runs at full speed. The tags and the saved contents take up to 2.5 times one side's
//! memory.
//!
//! A write of the value that was there changes nothing, so it cannot be found. Wherever one may have
//! happened unseen, words are no longer taken for stale: a missed bug is better than a false one.

mod budget;
mod gpu;
mod gpu_words;
mod side;
mod tag;
mod view;
mod words;

pub use budget::StepBudget;
pub use gpu::GpuShadow;
pub use tag::{Loss, Tag, Write, Writes};
pub use view::{LostMark, Shadow};
