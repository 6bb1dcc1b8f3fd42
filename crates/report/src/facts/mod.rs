//! Facts that follow from a profile and the program's files alone.
//!
//! Nothing here knows a `Report` or an `Analysis`, so every other stage can use this one. `load` does, because
//! `--step` takes a short name.
//!
//! | Subject | Files |
//! |---|---|
//! | The loop | `phases` |
//! | Host time outside kernels | `gap_rows`, `waiting` |
//! | Names | `names`, `copies` |
//! | Source locations | `locations`, `stack_counts` |
//! | Source text | `source_text` |

pub mod copies;
pub mod gap_rows;
pub mod locations;
pub mod names;
pub mod order;
pub mod phases;
pub mod ranks;
pub mod source_text;
pub mod stack_counts;
pub mod waiting;
