//! The phases of a run that has a loop, and their names.
//!
//! `kokkoscope_profile` finds the loop of each rank before any merge, and cuts the profile at its ends.

use kokkoscope_profile::{Phases, Profile, SteadyLoop};

pub(crate) struct Phase<'a> {
    /// The name by which the output calls the phase, such as `set-up` or `other loop 2`.
    pub name: String,
    pub profile: &'a Profile,
    /// The main loop, except in a phase between the loops: that has its own loop or none.
    pub steady: Option<&'a SteadyLoop>,
}

/// Lists the main loop, the set-up and the wind-down, and then all else that lies between the last two.
pub(crate) fn named(phases: &Phases) -> Vec<Phase<'_>> {
    let Phases { profiles: [set_up, main_loop, wind_down], others, steady, .. } = phases;
    let first = [("loop", main_loop), ("set-up", set_up), ("wind-down", wind_down)];
    let mut all =
        Vec::from(first.map(|(name, profile)| Phase { name: name.into(), profile, steady: Some(steady) }));
    for (at, other) in others.iter().enumerate() {
        let name = if other.steady.is_some() { "other loop" } else { "time between loops" };
        let number =
            1 + others[..at].iter().filter(|it| it.steady.is_some() == other.steady.is_some()).count();
        let name = if number == 1 { name.into() } else { format!("{name} {number}") };
        all.push(Phase { name, profile: &other.profile, steady: other.steady.as_ref() });
    }
    all
}
