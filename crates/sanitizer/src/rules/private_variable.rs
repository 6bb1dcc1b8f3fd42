//! `private-variable`: a local variable is used as if the threads or lanes of a team shared it.

use crate::engine::{Engine, RunningLaunch};
use crate::happens_before::instructions::Instruction;
use crate::reports::{Draft, Key, line_of};
use crate::teams::missed_write::{MissedWrite, Use};
use kokkoscope_findings::{Finding, Severity, Subject};

pub const FIX: &str = "combine the values with a nested parallel_reduce, or keep them in scratch memory";

impl RunningLaunch {
    /// Returns the running thread's latest write in a vector loop to a variable that is declared outside the loop.
    pub(crate) fn write_of_lanes(&self) -> Option<&Instruction> {
        let team = self.recorder.schedule.team.as_ref()?;
        let (code, _) = self.variables.writes_of_lanes.get(&(team.running / team.lanes))?;
        self.instructions.get(code).map(|it| &**it)
    }
}

impl Engine {
    pub(crate) fn report_private_variable(&mut self, running: &RunningLaunch, missed: &MissedWrite) {
        let key = Key::new("private", running.kernel ^ missed.write as u64, None, missed.is_certain().into());
        if let Some(write) = running.instructions.get(&missed.write)
            && !self.reports.count(&key)
        {
            self.reports.add(key, || (!write.is_self_synchronizing()).then(|| draft(running, write, missed)));
        }
    }
}

fn draft(running: &RunningLaunch, write: &Instruction, missed: &MissedWrite) -> Draft {
    let (read, consequence) = match missed.used {
        Use::InSingle(code, single) => (Some(code), format!("{} uses only the first one's", single.name())),
        Use::InReduction => (None, "the reduction uses only the first one's".into()),
        Use::ByOthers { code, .. } => (Some(code), "another then read its own, which lacks the value".into()),
    };
    let mut locations = vec![write.location(&running.site)];
    locations.extend(read.and_then(|it| running.instructions.get(&it)).map(|it| it.location(&running.site)));
    let (name, each) =
        (missed.construct.name(), if missed.construct.divides_threads() { "thread" } else { "vector lane" });
    let message = format!(
        "a {name} wrote a variable that is declared outside it; on a GPU each {each} has its own copy, \
         and {consequence}"
    );
    let fix = if missed.construct.is_single() {
        "pass the variable as the last argument of single(), which broadcasts it"
    } else {
        FIX
    };
    let severity = if missed.is_certain() { Severity::Error } else { Severity::Warning };
    let (label, cause_keys) = (
        locations[0].kernel.clone().unwrap_or("[unnamed]".into()),
        vec![format!("race {}", line_of(&locations[0]))],
    );
    let finding = Finding::new("private-variable", severity, label, message, fix.into(), locations);
    (Finding { subject: Subject::Kernel, ..finding }, cause_keys)
}
