//! `libkokkoscope.a`: the connectors in one archive, of which `include/kokkoscope/tools.hpp` selects one.
//!
//! The connectors all export the same symbols, so they cannot be linked together. This crate compiles
//! their sources again instead, with an `export_tool!` that exports nothing.

extern crate self as kokkoscope_common;

mod selected;

use kit::*;

macro_rules! linked_tool {
    ($tool:ty: $($group:ident),+) => {
        static CONNECTOR: kit::boundary::Connector<$tool> = kit::boundary::Connector::new();
        pub static LINKED: $crate::selected::Linked =
            $crate::selected::Linked { connector: &CONNECTOR, groups: concat!($(stringify!($group), " ",)+ "\0") };
    };
}
use linked_tool as export_tool;

macro_rules! tools {
    ($($module:ident = $path:literal,)*) => {
        $(#[path = $path] mod $module;)*
        /// The tools, by the names of their libraries.
        static TOOLS: &[(&str, &selected::Linked)] = &[$((stringify!($module), &$module::LINKED)),*];
    };
}

tools! {
    chrome_tracing = "../../chrome-tracing/src/lib.rs",
    hwm = "../../memory-hwm/src/lib.rs",
    hwm_mpi = "../../memory-hwm-mpi/src/lib.rs",
    kernel_logger = "../../../kernel-logger/src/lib.rs",
    kernel_timer = "../../../simple-kernel-timer/src/lib.rs",
    memory_events = "../../../memory-events/src/lib.rs",
    memory_usage = "../../memory-usage/src/lib.rs",
    nvtx_connector = "../../nvtx-connector/src/lib.rs",
    nvtx_focused_connector = "../../nvtx-focused-connector/src/lib.rs",
    papi_connector = "../../papi-connector/src/lib.rs",
    roctx_connector = "../../roctx-connector/src/lib.rs",
    space_time_stack = "../../../space-time-stack/src/lib.rs",
    systemtap_connector = "../../systemtap-connector/src/lib.rs",
    view_of_views_bug_finder = "../../view-of-views-bug-finder/src/lib.rs",
    vtune_connector = "../../vtune-connector/src/lib.rs",
    vtune_focused_connector = "../../vtune-focused-connector/src/lib.rs",
}

/// Returns the tool's event groups, each followed by a space. After a warning, null.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "C" fn kokkoscope_select_tool_v1(name: *const std::ffi::c_char) -> *const u8 {
    runtime::use_own_heap();
    // SAFETY: the header passes a C string.
    let groups = runtime::enter(|| selected::select(unsafe { Label::from_c(name) }, TOOLS));
    groups.map_or(std::ptr::null(), str::as_ptr)
}
