//! The tuning hooks. A variable has room for one tool's private pointer, so the router keeps one
//! for each tool and puts it in place before each call.

use crate::library::Hooks;
use crate::lock;
use crate::router::Router;
use kokkoscope_common::abi::{DeclareType, VariableInfo, VariableValue};
use std::collections::HashMap;
use std::ffi::{c_char, c_void};

/// By member and variable.
pub(crate) type ToolInfos = HashMap<(usize, usize), usize>;

impl Router {
    pub unsafe fn declare_input_type(&self, name: *const c_char, id: usize, info: *mut VariableInfo) {
        // SAFETY: Kokkos's arguments are passed on.
        unsafe { self.declare(|hooks| hooks.declare_input_type, name, id, info) };
    }

    pub unsafe fn declare_output_type(&self, name: *const c_char, id: usize, info: *mut VariableInfo) {
        // SAFETY: Kokkos's arguments are passed on.
        unsafe { self.declare(|hooks| hooks.declare_output_type, name, id, info) };
    }

    unsafe fn declare(
        &self,
        hook: impl Fn(&Hooks) -> Option<DeclareType>,
        name: *const c_char,
        id: usize,
        info: *mut VariableInfo,
    ) {
        // SAFETY: Kokkos passes the variable's description, which a tool may write to.
        unsafe {
            let Some(initial) = info.as_ref().map(|info| info.tool_provided_info) else { return };
            for (index, member) in self.members.iter().enumerate() {
                let Some(hook) = hook(&member.hooks) else { continue };
                (*info).tool_provided_info = initial;
                hook(name, id, info);
                if let Some(mut infos) = lock(&self.tool_infos) {
                    infos.insert((index, id), (*info).tool_provided_info as usize);
                }
            }
        }
    }

    /// Each tuner sees the choices of those to its left, so the last one that chooses wins.
    pub unsafe fn request_values(
        &self,
        context: usize,
        input_count: usize,
        inputs: *const VariableValue,
        output_count: usize,
        outputs: *mut VariableValue,
    ) {
        for (index, member) in self.members.iter().enumerate() {
            let Some(hook) = member.hooks.request_values else { continue };
            // SAFETY: Kokkos passes arrays of these lengths.
            unsafe {
                self.restore_infos(index, inputs, input_count);
                self.restore_infos(index, outputs, output_count);
                hook(context, input_count, inputs, output_count, outputs);
            }
        }
    }

    /// The value is passed on untouched: without a goal, Kokkos leaves it uninitialized.
    pub unsafe fn end_context(&self, context: usize, value: VariableValue) {
        for hook in self.members.iter().rev().filter_map(|member| member.hooks.end_context) {
            // SAFETY: Kokkos's arguments are passed on.
            unsafe { hook(context, value) };
        }
    }

    unsafe fn restore_infos(&self, member: usize, values: *const VariableValue, count: usize) {
        let Some(infos) = lock(&self.tool_infos) else { return };
        for index in 0..count {
            // SAFETY: there are `count` values, each with null or Kokkos's description of its variable.
            unsafe {
                let value = &*values.add(index);
                if let Some(&own) = infos.get(&(member, value.type_id))
                    && let Some(info) = value.metadata.as_mut()
                {
                    info.tool_provided_info = own as *mut c_void;
                }
            }
        }
    }
}
