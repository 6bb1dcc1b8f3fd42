//! The one set of hooks, which pass each call to the tool that the program has selected.

#![allow(unsafe_code, reason = "it passes on Kokkos's calls")]

use kit::boundary::Connector;
use kit::runtime::declare_linked_in;
use kit::{Event, Label, Tool, abi, warnings};
use std::ffi::c_char;
use std::sync::OnceLock;

/// The names that the static library of the C++ tools has for two of ours.
const OLDER_NAMES: [(&str, &str); 2] = [("highwater_mark", "hwm"), ("highwater_mark_mpi", "hwm_mpi")];

pub struct Linked {
    pub connector: &'static dyn AnyConnector,
    /// The tool's event groups, as a C string.
    pub groups: &'static str,
}

static SELECTED: OnceLock<&Linked> = OnceLock::new();

pub fn select(name: Label<'_>, tools: &[(&str, &'static Linked)]) -> Option<&'static str> {
    let wanted = name.to_string().replace('-', "_");
    let wanted = OLDER_NAMES.iter().find(|(older, _)| *older == wanted).map_or(&*wanted, |(_, ours)| ours);
    let Some(&(_, tool)) = tools.iter().find(|(name, _)| *name == wanted) else {
        let names = Vec::from_iter(tools.iter().map(|(name, _)| name.replace('_', "-"))).join(", ");
        warnings::once(format!("no tool \"{name}\" is linked in, so none runs; there are: {names}"));
        return None;
    };
    declare_linked_in();
    let too_late =
        |_| warnings::once(format!("a tool has been selected already, so \"{name}\" does not run"));
    SELECTED.set(tool).map_err(too_late).ok().map(|()| tool.groups)
}

/// Declares the calls of a `Connector` of any tool, and the same calls of the selected one.
macro_rules! calls {
    ($($call:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {
        pub trait AnyConnector: Sync {
            $(unsafe fn $call(&'static self, $($parameter: $type),*) -> $result;)*
        }

        impl<T: Tool> AnyConnector for Connector<T> {
            $(#[allow(unused_unsafe)]
            unsafe fn $call(&'static self, $($parameter: $type),*) -> $result {
                // SAFETY: Kokkos's arguments are passed on.
                unsafe { Connector::$call(self, $($parameter),*) }
            })*
        }

        impl Selected {
            $(unsafe fn $call(&self, $($parameter: $type),*) -> $result {
                // SAFETY: Kokkos's arguments are passed on.
                SELECTED.get().map(|it| unsafe { it.connector.$call($($parameter),*) }).unwrap_or_default()
            })*
        }
    };
}

struct Selected;

calls! {
    init(sequence: i32, version: u64, count: u32, devices: *mut abi::DeviceInfo) -> ();
    finalize() -> ();
    request_settings(count: u32, settings: *mut abi::ToolSettings) -> ();
    provide_interface(count: u32, interface: abi::ToolProgrammingInterface) -> ();
    parse_args(words: &[Label<'_>]) -> ();
    print_help(program: *mut c_char) -> ();
    receive(event: Event<'_>) -> u64;
}

kit::__library!(@hooks "kokkoscope_" Selected: kernels regions memory copies fences sections markers dual_views metadata);
