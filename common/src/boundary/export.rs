//! The macro that gives a library its `kokkosp_*` symbols.

use std::any::TypeId;
use std::sync::OnceLock;

/// The tool that this program exports, and its groups. It is set before `main`, for the test driver.
pub static EXPORTED: OnceLock<(TypeId, &[&str])> = OnceLock::new();

/// Exports a [`Tool`](crate::Tool) to Kokkos, with the hooks of the named event groups only:
/// Kokkos does work for each hook that it finds.
///
/// The groups are `kernels`, `regions`, `memory`, `copies`, `fences`, `sections`, `markers`,
/// `dual_views`, `metadata` and `tuning`. Use the macro once, in a crate of type `cdylib`, as in
/// `export_tool!(MyTool: kernels, regions);`.
#[macro_export]
macro_rules! export_tool {
    ($tool:ty $(: $($group:ident),+ $(,)?)?) => {
        const _: () = {
            static CONNECTOR: $crate::boundary::Connector<$tool> = $crate::boundary::Connector::new();
            $crate::__library!(CONNECTOR, $tool: $($($group)+)?);
        };
    };
}

/// Gives a loader a fast path that always declines. A `Connector` has a method of this name, which takes precedence.
pub trait NoFastPath {
    #[inline(always)]
    fn receive_fast(&self, _: crate::frames::FastEvent<'_>) -> Option<u64> {
        None
    }
}

impl<T> NoFastPath for T {}

/// The symbols of a library whose calls go to `$c`: a `Connector`, or a loader with the same methods.
#[doc(hidden)]
#[macro_export]
macro_rules! __library {
    ($c:ident, $tool:ty: $($group:ident)*) => {
        $crate::__library!(@hooks "" $c: $($group)*);

        #[unsafe(no_mangle)]
        extern "C" fn kokkoscope_describe() -> *const ::std::ffi::c_char {
            $crate::runtime::enter(|| Some($crate::boundary::Connector::<$tool>::describe()))
                .unwrap_or_default()
                .as_ptr()
        }

        #[unsafe(no_mangle)]
        extern "C" fn kokkoscope_owner_v2() -> &'static $crate::runtime::Owner {
            &$crate::runtime::OWN
        }

        #[unsafe(no_mangle)]
        extern "C" fn kokkoscope_snapshot_v1() {
            $crate::runtime::snapshot();
        }

        #[used]
        #[unsafe(link_section = ".init_array")]
        static AT_LOAD: extern "C" fn() = {
            extern "C" fn at_load() {
                $crate::runtime::use_own_heap();
                let _ = $crate::boundary::EXPORTED.set((::std::any::TypeId::of::<$tool>(), &[$(stringify!($group)),*]));
            }
            at_load
        };
    };
    // The name of each hook starts with `$p`.
    (@hooks $p:literal $c:ident: $($group:ident)*) => {
        const _: () = {
            #[allow(unused_imports)]
            use {::std::ffi::{c_char, c_int, c_void}, $crate::boundary::{NoFastPath, TuningCall, arguments::*}};
            #[allow(unused_imports)]
            use $crate::{DeviceId, Event, FrameType, Label, SpaceHandle, abi, frames::{FastEvent, UnmeasuredLabel}};

            $crate::__hooks! { $p;
                kokkosp_init_library(sequence: c_int, version: u64, count: u32, devices: *mut abi::DeviceInfo)
                    => $c.init(sequence, version, count, devices);
                kokkosp_finalize_library() => $c.finalize();
                kokkosp_request_tool_settings(count: u32, settings: *mut abi::ToolSettings)
                    => $c.request_settings(count, settings);
                kokkosp_provide_tool_programming_interface(count: u32, interface: abi::ToolProgrammingInterface)
                    => $c.provide_interface(count, interface);
                kokkosp_parse_args(count: c_int, list: *mut *mut c_char)
                    => $c.parse_args(&Vec::from_iter(words(count, list)));
                kokkosp_print_help(program: *mut c_char) => $c.print_help(program);
            }
            $($crate::__library!(@$group $p $c);)*
        };
    };
    (@kernels $p:literal $c:ident) => {
        $crate::__library!(@kernel $p $c, For, kokkosp_begin_parallel_for, kokkosp_end_parallel_for);
        $crate::__library!(@kernel $p $c, Reduce, kokkosp_begin_parallel_reduce, kokkosp_end_parallel_reduce);
        $crate::__library!(@kernel $p $c, Scan, kokkosp_begin_parallel_scan, kokkosp_end_parallel_scan);
        $crate::__library!(@kernel $p $c, Single, kokkosp_begin_single, kokkosp_end_single);
    };
    (@kernel $p:literal $c:ident, $kind:ident, $begin:ident, $end:ident) => { $crate::__frequent_hooks! { $p $c;
        $begin(label: *const c_char, device: u32, id: *mut u64) -> id
            => FastEvent::Begin(FrameType::$kind, UnmeasuredLabel::from_c(label), DeviceId(device)),
            Event::BeginKernel($crate::Kernel { kind: FrameType::$kind, label: Label::from_c(label), device: DeviceId(device) });
        $end(raw: u64) => FastEvent::End(FrameType::$kind, Some(raw)), Event::EndKernel(FrameType::$kind, id(raw));
    }};
    (@fences $p:literal $c:ident) => { $crate::__frequent_hooks! { $p $c;
        kokkosp_begin_fence(label: *const c_char, device: u32, id: *mut u64) -> id
            => FastEvent::Begin(FrameType::Fence, UnmeasuredLabel::from_c(label), DeviceId(device)),
            Event::BeginFence($crate::Fence { label: Label::from_c(label), device: DeviceId(device) });
        kokkosp_end_fence(raw: u64) => FastEvent::End(FrameType::Fence, Some(raw)), Event::EndFence(id(raw));
    }};
    (@regions $p:literal $c:ident) => { $crate::__frequent_hooks! { $p $c;
        kokkosp_push_profile_region(label: *const c_char)
            => FastEvent::Begin(FrameType::Region, UnmeasuredLabel::from_c(label), DeviceId(0)),
            Event::PushRegion(Label::from_c(label));
        kokkosp_pop_profile_region() => FastEvent::End(FrameType::Region, None), Event::PopRegion;
    }};
    (@memory $p:literal $c:ident) => { $crate::__hooks! { $p;
        kokkosp_allocate_data(space: SpaceHandle, label: *const c_char, at: *const c_void, bytes: u64)
            => $c.receive(Event::Allocate(allocation(side(&space, label, at), bytes)));
        kokkosp_deallocate_data(space: SpaceHandle, label: *const c_char, at: *const c_void, bytes: u64)
            => $c.receive(Event::Deallocate(allocation(side(&space, label, at), bytes)));
    }};
    (@copies $p:literal $c:ident) => { $crate::__hooks! { $p;
        kokkosp_begin_deep_copy(
            to_space: SpaceHandle, to_label: *const c_char, to: *const c_void,
            from_space: SpaceHandle, from_label: *const c_char, from: *const c_void, bytes: u64
        ) => $c.receive(Event::BeginCopy(
            $crate::DeepCopy { to: side(&to_space, to_label, to), from: side(&from_space, from_label, from), bytes }
        ));
        kokkosp_end_deep_copy() => $c.receive(Event::EndCopy);
    }};
    (@sections $p:literal $c:ident) => { $crate::__hooks! { $p;
        kokkosp_create_profile_section(label: *const c_char, id: *mut u32)
            => store(id, $c.receive(Event::CreateSection(Label::from_c(label))) as u32);
        kokkosp_start_profile_section(id: u32) => $c.receive(Event::StartSection(id));
        kokkosp_stop_profile_section(id: u32) => $c.receive(Event::StopSection(id));
        kokkosp_destroy_profile_section(id: u32) => $c.receive(Event::DestroySection(id));
    }};
    (@markers $p:literal $c:ident) => { $crate::__hooks! { $p;
        kokkosp_profile_event(label: *const c_char) => $c.receive(Event::Mark(Label::from_c(label)));
    }};
    (@dual_views $p:literal $c:ident) => { $crate::__hooks! { $p;
        kokkosp_dual_view_modify(label: *const c_char, at: *const c_void, on_device: bool)
            => $c.receive(Event::DualViewModify(dual_view(Label::from_c(label), at, on_device)));
        kokkosp_dual_view_sync(label: *const c_char, at: *const c_void, to_device: bool)
            => $c.receive(Event::DualViewSync(dual_view(Label::from_c(label), at, to_device)));
    }};
    (@metadata $p:literal $c:ident) => { $crate::__hooks! { $p;
        kokkosp_declare_metadata(key: *const c_char, value: *const c_char)
            => $c.receive(Event::Metadata(Label::from_c(key), Label::from_c(value)));
    }};
    (@tuning $p:literal $c:ident) => { $crate::__hooks! { $p;
        kokkosp_declare_input_type(name: *const c_char, id: usize, info: *mut abi::VariableInfo)
            => $c.tune(TuningCall::Declare(false, name, id, info));
        kokkosp_declare_output_type(name: *const c_char, id: usize, info: *mut abi::VariableInfo)
            => $c.tune(TuningCall::Declare(true, name, id, info));
        kokkosp_begin_context(context: usize) => $c.tune(TuningCall::BeginContext(context));
        kokkosp_declare_optimization_goal(context: usize, goal: abi::OptimizationGoal)
            => $c.tune(TuningCall::DeclareGoal(context, goal));
        kokkosp_request_values(
            context: usize, given: usize, inputs: *mut abi::VariableValue, asked: usize, outputs: *mut abi::VariableValue
        ) => $c.tune(TuningCall::RequestValues(
            context, ::std::ptr::slice_from_raw_parts_mut(inputs, given), ::std::ptr::slice_from_raw_parts_mut(outputs, asked)
        ));
        kokkosp_end_context(context: usize, value: abi::VariableValue) => $c.tune(TuningCall::EndContext(context, value));
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __hooks {
    ($prefix:literal; $($symbol:ident($($parameter:ident: $type:ty),*) => $call:expr;)*) => {$(
        #[unsafe(export_name = concat!($prefix, stringify!($symbol)))]
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe extern "C" fn $symbol($($parameter: $type),*) {
            // SAFETY: Kokkos calls each hook with the arguments that its header documents.
            $crate::runtime::enter(#[inline(always)] || unsafe { _ = $call });
        }
    )*};
}

/// Hooks that try the fast path first. The general path is a separate function, so that it costs the fast path nothing.
#[doc(hidden)]
#[macro_export]
macro_rules! __frequent_hooks {
    ($prefix:literal $c:ident; $($symbol:ident($($parameter:ident: $type:ty),*) $(-> $id:ident)? => $fast:expr, $event:expr;)*) => {$(
        #[unsafe(export_name = concat!($prefix, stringify!($symbol)))]
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe extern "C" fn $symbol($($parameter: $type),*) {
            #[inline(never)]
            unsafe extern "C" fn general($($parameter: $type),*) {
                // SAFETY: Kokkos calls each hook with the arguments that its header documents.
                $crate::runtime::enter(#[inline(always)] || unsafe {
                    let _answer = $c.receive($event);
                    $(store($id, _answer);)?
                });
            }
            /// A call of this tells the compiler to lay the fast path out straight.
            #[cold]
            #[inline(never)]
            unsafe extern "C" fn rarely($($parameter: $type),*) {
                // SAFETY: as above.
                unsafe { general($($parameter),*) }
            }
            // SAFETY: as above.
            unsafe {
                let answer = $crate::runtime::stop_panics(#[inline(always)] || $c.receive_fast($fast));
                let Some(_answer) = answer else { return rarely($($parameter),*) };
                $(store($id, _answer);)?
            }
        }
    )*};
}
