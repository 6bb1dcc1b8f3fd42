//! `kokkoscope status`: what each rank of a running or killed job is doing, from its last snapshot.

mod groups;
mod outliers;
mod outliers_text;
mod rank;
mod state;
mod text;
mod wording;

use crate::Result;
use crate::draw::terminal::Screen;
use crate::load::{Inputs, Selection};
use groups::Job;
use std::time::SystemTime;

/// Writes the status, with at most `top` groups of ranks.
pub fn write(inputs: &Inputs, selection: Option<Selection>, top: usize, screen: &mut Screen) -> Result<()> {
    let (run, others) = inputs.run_with_profiles(selection)?;
    let now_ns = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let mut damaged = inputs.damaged.clone();
    let ranks = rank::read_all(run.paths(), &mut damaged);
    if let Some(error) = damaged.error().filter(|_| ranks.is_empty()) {
        return Err(error);
    }
    text::write(&Job::new(run.run.clone(), ranks, now_ns), others, &damaged, top, screen);
    Ok(())
}
