//! The tuning hooks. A variable has room for one tool's private pointer, so the router keeps one
//! for each tool and puts it in place before each call.

use crate::hooks::{Hooks, call};
use crate::lock;
use kokkoscope_common::boundary::TuningCall;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The private pointers, by member and variable.
#[derive(Default)]
pub struct Tuners(Mutex<BTreeMap<(usize, usize), usize>>);

impl Tuners {
    /// Passes a call on to the member at `index`.
    pub unsafe fn send(&self, index: usize, hooks: &Hooks, call: TuningCall) {
        // SAFETY: the pointers are null or Kokkos's own, and a tool may write to a description.
        unsafe {
            match call {
                TuningCall::Declare(is_output, name, id, info) => {
                    let hook = if is_output { hooks.declare_output_type } else { hooks.declare_input_type };
                    let Some(hook) = hook.filter(|_| !info.is_null()) else { return };
                    (*info).tool_provided_info = std::ptr::null_mut();
                    hook(name, id, info);
                    if let Some(mut pointers) = lock(&self.0) {
                        pointers.insert((index, id), (*info).tool_provided_info as usize);
                    }
                }
                TuningCall::RequestValues(context, inputs, outputs) => {
                    let Some(hook) = hooks.request_values else { return };
                    for value in [inputs, outputs].iter().filter_map(|values| values.as_ref()).flatten() {
                        let Some(pointers) = lock(&self.0) else { return };
                        let own = pointers.get(&(index, value.type_id));
                        if let Some((&own, description)) = own.zip(value.metadata.as_mut()) {
                            description.tool_provided_info = own as _;
                        }
                    }
                    hook(context, inputs.len(), inputs.cast(), outputs.len(), outputs.cast());
                }
                TuningCall::BeginContext(context) => call!(hooks.begin_context, context),
                TuningCall::DeclareGoal(context, goal) => {
                    call!(hooks.declare_optimization_goal, context, goal)
                }
                TuningCall::EndContext(context, value) => call!(hooks.end_context, context, value),
            }
        }
    }
}
