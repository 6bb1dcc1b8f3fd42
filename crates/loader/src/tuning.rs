//! The tuning hooks. A variable has room for one tool's private pointer, so the router keeps one
//! for each tool and puts it in place before each call.

use crate::hooks::Hooks;
use crate::lock;
use kokkoscope_common::boundary::TuningCall;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The private pointers, by member and variable.
#[derive(Default)]
pub struct Tuners(Mutex<BTreeMap<(usize, usize), usize>>);

impl Tuners {
    pub unsafe fn send(&self, index: usize, hooks: &Hooks, call: TuningCall) -> Option<()> {
        // SAFETY: the pointers are null or Kokkos's own, and a tool may write to a description.
        unsafe {
            match call {
                TuningCall::Declare(is_output, name, id, info) => {
                    let hook = if is_output { hooks.declare_output_type } else { hooks.declare_input_type }?;
                    info.as_mut()?.tool_provided_info = std::ptr::null_mut();
                    hook(name, id, info);
                    lock(&self.0)?.insert((index, id), (*info).tool_provided_info as usize);
                }
                TuningCall::RequestValues(context, inputs, outputs) => {
                    let hook = hooks.request_values?;
                    for value in [inputs, outputs].iter().filter_map(|values| values.as_ref()).flatten() {
                        let own = lock(&self.0)?.get(&(index, value.type_id)).copied();
                        if let Some((own, description)) = own.zip(value.metadata.as_mut()) {
                            description.tool_provided_info = own as _;
                        }
                    }
                    hook(context, inputs.len(), inputs.cast(), outputs.len(), outputs.cast());
                }
                TuningCall::BeginContext(context) => hooks.begin_context?(context),
                TuningCall::DeclareGoal(context, goal) => hooks.declare_optimization_goal?(context, goal),
                TuningCall::EndContext(context, value) => hooks.end_context?(context, value),
            }
        }
        Some(())
    }
}
