//! The macro that gives a library its `kokkosp_*` symbols.

/// Exports a [`Tool`](crate::Tool) to Kokkos, with the hooks of the named event groups only:
/// Kokkos does work for each hook that it finds.
///
/// The groups are `kernels`, `regions`, `memory`, `copies`, `fences`, `sections`, `markers`,
/// `dual_views` and `metadata`. Use the macro once, in a crate of type `cdylib`, as in
/// `export_tool!(MyTool: kernels, regions);`.
#[macro_export]
macro_rules! export_tool {
    ($tool:ty $(: $($group:ident),+ $(,)?)?) => {
        const _: () = {
            use ::std::ffi::{c_char, c_int};
            static CONNECTOR: $crate::boundary::Connector<$tool> = $crate::boundary::Connector::new();

            #[used]
            #[unsafe(link_section = ".fini_array")]
            static AT_EXIT: extern "C" fn() = {
                extern "C" fn at_exit() {
                    CONNECTOR.at_exit();
                }
                at_exit
            };

            $crate::__hooks! {
                kokkosp_init_library(sequence: c_int, version: u64, _count: u32, _devices: *mut $crate::abi::DeviceInfo)
                    => CONNECTOR.init(sequence, version);
                kokkosp_finalize_library() => CONNECTOR.finalize();
                kokkosp_request_tool_settings(_count: u32, settings: *mut $crate::abi::ToolSettings)
                    => CONNECTOR.request_settings(settings);
                kokkosp_provide_tool_programming_interface(_count: u32, interface: $crate::abi::ToolProgrammingInterface)
                    => CONNECTOR.provide_interface(&interface);
                kokkosp_parse_args(count: c_int, words: *mut *mut c_char) => CONNECTOR.parse_args(count, words);
                kokkosp_print_help(_program: *mut c_char) => CONNECTOR.print_help();
            }

            #[unsafe(no_mangle)]
            extern "C" fn kokkoscope_describe() -> *const c_char {
                CONNECTOR.describe()
            }

            $($($crate::__group!($group, CONNECTOR, $tool);)+)?
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __hooks {
    ($($symbol:ident($($parameter:ident: $type:ty),*) => $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        unsafe extern "C" fn $symbol($($parameter: $type),*) {
            // SAFETY: Kokkos calls each hook with the arguments that its header documents.
            unsafe { $call }
        }
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __group {
    (kernels, $c:ident, $tool:ty) => {
        $crate::__group!(@kernel $c, For, kokkosp_begin_parallel_for, kokkosp_end_parallel_for);
        $crate::__group!(@kernel $c, Reduce, kokkosp_begin_parallel_reduce, kokkosp_end_parallel_reduce);
        $crate::__group!(@kernel $c, Scan, kokkosp_begin_parallel_scan, kokkosp_end_parallel_scan);
        $crate::__group!(@kernel $c, Single, kokkosp_begin_single, kokkosp_end_single);
    };
    (@kernel $c:ident, $kind:ident, $begin:ident, $end:ident) => {
        $crate::__hooks! {
            $begin(label: *const c_char, device: u32, id: *mut u64)
                => $c.begin_kernel(|| $crate::FrameType::$kind, label, device, id);
            $end(id: u64) => $c.end_kernel(|| $crate::FrameType::$kind, id);
        }
    };
    (regions, $c:ident, $tool:ty) => {
        $crate::__hooks! {
            kokkosp_push_profile_region(label: *const c_char) => $c.push_region(label);
            kokkosp_pop_profile_region() => $c.pop_region();
        }
    };
    (memory, $c:ident, $tool:ty) => {
        $crate::__hooks! {
            kokkosp_allocate_data(space: $crate::SpaceHandle, label: *const c_char, at: *const ::std::ffi::c_void, bytes: u64)
                => $c.memory(<$tool as $crate::Tool>::allocate, (&space, label, at), bytes);
            kokkosp_deallocate_data(space: $crate::SpaceHandle, label: *const c_char, at: *const ::std::ffi::c_void, bytes: u64)
                => $c.memory(<$tool as $crate::Tool>::deallocate, (&space, label, at), bytes);
        }
    };
    (copies, $c:ident, $tool:ty) => {
        $crate::__hooks! {
            kokkosp_begin_deep_copy(
                to_space: $crate::SpaceHandle, to_label: *const c_char, to: *const ::std::ffi::c_void,
                from_space: $crate::SpaceHandle, from_label: *const c_char, from: *const ::std::ffi::c_void,
                bytes: u64
            ) => $c.begin_copy((&to_space, to_label, to), (&from_space, from_label, from), bytes);
            kokkosp_end_deep_copy() => $c.end_copy();
        }
    };
    (fences, $c:ident, $tool:ty) => {
        $crate::__hooks! {
            kokkosp_begin_fence(label: *const c_char, device: u32, id: *mut u64) => $c.begin_fence(label, device, id);
            kokkosp_end_fence(id: u64) => $c.end_fence(id);
        }
    };
    (sections, $c:ident, $tool:ty) => {
        $crate::__hooks! {
            kokkosp_create_profile_section(label: *const c_char, id: *mut u32) => $c.create_section(label, id);
            kokkosp_start_profile_section(id: u32) => $c.with_tool(|tool| $crate::Tool::start_section(tool, id));
            kokkosp_stop_profile_section(id: u32) => $c.with_tool(|tool| $crate::Tool::stop_section(tool, id));
            kokkosp_destroy_profile_section(id: u32) => $c.with_tool(|tool| $crate::Tool::destroy_section(tool, id));
        }
    };
    (markers, $c:ident, $tool:ty) => {
        $crate::__hooks! { kokkosp_profile_event(label: *const c_char) => $c.mark(label); }
    };
    (dual_views, $c:ident, $tool:ty) => {
        $crate::__hooks! {
            kokkosp_dual_view_modify(label: *const c_char, at: *const ::std::ffi::c_void, on_device: bool)
                => $c.dual_view(<$tool as $crate::Tool>::dual_view_modify, label, at, on_device);
            kokkosp_dual_view_sync(label: *const c_char, at: *const ::std::ffi::c_void, to_device: bool)
                => $c.dual_view(<$tool as $crate::Tool>::dual_view_sync, label, at, to_device);
        }
    };
    (metadata, $c:ident, $tool:ty) => {
        $crate::__hooks! {
            kokkosp_declare_metadata(key: *const c_char, value: *const c_char) => $c.metadata(key, value);
        }
    };
}
