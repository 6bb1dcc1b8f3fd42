//! A tuner that picks the last candidate of each output, and lists what it was told.

use kokkoscope_common::tuning::{Assignment, Candidates, Goal, Variable};
use kokkoscope_common::{Output, Startup, Tool, export_tool, lock};
use std::{collections::HashMap, sync::Mutex};

#[derive(Default)]
struct Tuner {
    variables: Mutex<HashMap<usize, Variable>>,
    log: Mutex<String>,
}

impl Tool for Tuner {
    const NAME: &str = "tuner";
    const ABOUT: &str = "Picks the last candidate.";

    fn start(_: &Startup) -> Self {
        Self::default()
    }

    fn declare_variable(&self, variable: &Variable) {
        lock(&self.variables).insert(variable.id, variable.clone());
    }

    fn declare_goal(&self, context: usize, goal: Goal) {
        *lock(&self.log) += &format!("{context}: {goal:?}\n");
    }

    fn request_values(&self, context: usize, inputs: &[Assignment], outputs: &mut [Assignment]) {
        *lock(&self.log) += &format!("{context}: given {inputs:?}\n");
        for output in outputs {
            output.value = match &lock(&self.variables)[&output.variable].candidates {
                Candidates::Set(values) => values.last().unwrap_or(&output.value).clone(),
                Candidates::Range { upper, open_upper: false, .. } => upper.clone(),
                _ => continue,
            };
        }
    }

    fn end_context(&self, context: usize, reached: Option<&Assignment>) {
        *lock(&self.log) += &format!("{context}: reached {reached:?}\n");
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        out.print(lock(&self.log))
    }
}

export_tool!(Tuner: tuning);
