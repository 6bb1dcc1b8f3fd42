//! One start of a command, which may run several Kokkos programs.

use super::elapsed::Elapsed;
use crate::analysis::Analysis;
use crate::load::{Inputs, Repeat, Report};
use crate::{Error, Result};
use std::path::Path;

/// `Run` is a report, or its analysis.
pub struct Execution<Run> {
    /// The runs are in the order of their start. There is at least one.
    pub runs: Vec<Run>,
    pub elapsed: Option<Elapsed>,
}

impl Execution<Report> {
    /// Completes the `reports` of a side, which are one run or the longest of each repeat, to whole executions.
    ///
    /// A run that is no repeat does not say which others its command made. So `with_other_runs` is for two
    /// sides that both have repeats.
    pub fn stored(
        reports: Vec<Report>,
        inputs: &Inputs,
        folder: &Path,
        with_other_runs: bool,
    ) -> Result<Vec<Self>> {
        if reports.iter().any(|report| report.profile.traffic.is_some()) {
            return Err(Error::about(folder, "holds a count of traffic, which has no times to compare"));
        }
        let complete = |mut report: Report| {
            let Some(repeat) = Repeat::of(&report.profile.run) else {
                return Ok(Self { runs: vec![report], elapsed: None });
            };
            match inputs.numbers_of(&repeat).count() {
                count @ 2.. if !with_other_runs => {
                    report
                        .notes
                        .push(format!("Its command made {count} Kokkos runs. Only this one is compared."));
                    Ok(Self { runs: vec![report], elapsed: None })
                }
                2.. => Ok(Self { runs: inputs.runs_of(&repeat)?, elapsed: Elapsed::read(folder, &repeat)? }),
                _ => Ok(Self { runs: vec![report], elapsed: Elapsed::read(folder, &repeat)? }),
            }
        };
        reports.into_iter().map(complete).collect()
    }

    pub fn analyze(all: &[Self]) -> Vec<Execution<Analysis<'_>>> {
        all.iter()
            .map(|it| Execution { runs: it.runs.iter().map(Analysis::new).collect(), elapsed: it.elapsed })
            .collect()
    }
}
