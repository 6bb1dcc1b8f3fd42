//! The `kokkosp_*` symbols of a library that loads others.

use crate::list;
use crate::router::Router;
use kokkoscope_common::{FrameType, abi};
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How a loader asks a gate, which may be another library.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Verdicts {
    /// Takes a position in `FRAME_TYPES` and a label.
    pub rejects: unsafe extern "C" fn(usize, *const c_char) -> bool,
    pub fences_admitted: extern "C" fn() -> bool,
}

/// What `kokkoscope_join_v1` returns. A change to it needs a new symbol name.
#[repr(C, u8)]
#[derive(Clone, Copy)]
pub enum Role {
    Chain,
    Gate(Verdicts),
}

/// The loading half of a chain or gate.
#[derive(Default)]
pub struct Loader {
    /// Set once this library has begun to load its list, or has left that to another.
    is_settled: AtomicBool,
    router: OnceLock<Router>,
}

impl Loader {
    pub const fn new() -> Self {
        Self { is_settled: AtomicBool::new(false), router: OnceLock::new() }
    }

    /// Another loader has taken over the list.
    pub fn join(&self) {
        self.is_settled.store(true, Relaxed);
    }

    pub unsafe fn init(
        &self,
        role: Role,
        sequence: c_int,
        version: u64,
        count: u32,
        devices: *mut abi::DeviceInfo,
    ) {
        // SAFETY: these are Kokkos's arguments, but for the tool's own place in the list.
        let init = |hook: abi::Init, sequence| unsafe { hook(sequence, version, count, devices) };
        if let Some(router) = self.router.get() {
            router.init_again(init);
        } else if !self.is_settled.swap(true, Relaxed) {
            let _ = self.router.set(Router::new(list::load(role, sequence, init)));
        }
    }

    #[inline(always)]
    pub fn route(&self, event: impl FnOnce(&Router)) {
        if let Some(router) = self.router.get() {
            event(router);
        }
    }

    /// The position of `kind` in `FRAME_TYPES`.
    pub const fn position(kind: FrameType) -> usize {
        let mut position = 0;
        while crate::FRAME_TYPES[position] as u8 != kind as u8 {
            position += 1;
        }
        position
    }
}

/// Exports a library that loads those to its right: `export_loader!(chain: Chain)` for a `Tool`
/// that lets everything through, `export_loader!(gate: Filter)` for a [`Gate`](crate::Gate).
#[macro_export]
macro_rules! export_loader {
    (chain: $tool:ty) => {
        $crate::export_loader!(@library $tool, CONNECTOR, $crate::Role::Chain);
    };
    (gate: $tool:ty) => {
        $crate::export_loader!(@library $tool, CONNECTOR, {
            // A gate that has stopped lets everything through.
            unsafe extern "C" fn rejects(kind: usize, label: *const c_char) -> bool {
                CONNECTOR.with_tool(|gate| {
                    // SAFETY: the loader passes Kokkos's label.
                    let label = unsafe { $crate::common::Label::from_c(label) };
                    !$crate::Gate::admits(gate, $crate::FRAME_TYPES[kind], label)
                })
            }
            extern "C" fn fences_admitted() -> bool {
                CONNECTOR.with_tool($crate::Gate::fences_admitted)
            }
            $crate::Role::Gate($crate::Verdicts { rejects, fences_admitted })
        });
    };
    (@library $tool:ty, $connector:ident, $role:expr) => {
        const _: () = {
            use ::std::ffi::{c_char, c_int, c_void};
            use $crate::common::{FrameType, SpaceHandle, abi, boundary::Connector};

            static $connector: Connector<$tool> = Connector::new();
            static LOADER: $crate::Loader = $crate::Loader::new();
            const ROLE: $crate::Role = $role;

            #[unsafe(no_mangle)]
            extern "C" fn kokkoscope_join_v1() -> $crate::Role {
                LOADER.join();
                ROLE
            }

            #[unsafe(no_mangle)]
            extern "C" fn kokkoscope_describe() -> *const c_char {
                $connector.describe()
            }

            // The loaded tools are not finalized here: their static destructors have run.
            #[used]
            #[unsafe(link_section = ".fini_array")]
            static AT_EXIT: extern "C" fn() = {
                extern "C" fn at_exit() {
                    $connector.at_exit();
                }
                at_exit
            };

            $crate::common::__hooks! {
                kokkosp_init_library(sequence: c_int, version: u64, count: u32, devices: *mut abi::DeviceInfo) => {
                    $connector.init(sequence, version);
                    LOADER.init(ROLE, sequence, version, count, devices);
                };
                kokkosp_finalize_library() => {
                    LOADER.route(|router| router.finalize());
                    $connector.finalize();
                };
                kokkosp_print_help(program: *mut c_char) => {
                    $connector.print_help();
                    LOADER.route(|router| router.print_help(program));
                };
            }

            $crate::export_loader!(@frames LOADER:
                For kokkosp_begin_parallel_for kokkosp_end_parallel_for,
                Reduce kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce,
                Scan kokkosp_begin_parallel_scan kokkosp_end_parallel_scan,
                Single kokkosp_begin_single kokkosp_end_single,
                Fence kokkosp_begin_fence kokkosp_end_fence
            );

            $crate::export_loader!(@routed LOADER:
                kokkosp_request_tool_settings => request_settings(count: u32, settings: *mut abi::ToolSettings);
                kokkosp_provide_tool_programming_interface
                    => provide_interface(count: u32, interface: abi::ToolProgrammingInterface);
                kokkosp_parse_args => parse_args(count: c_int, words: *mut *mut c_char);
                kokkosp_declare_metadata => metadata(key: *const c_char, value: *const c_char);
                kokkosp_push_profile_region => push_region(label: *const c_char);
                kokkosp_pop_profile_region => pop_region();
                kokkosp_allocate_data
                    => allocate(space: SpaceHandle, label: *const c_char, at: *const c_void, bytes: u64);
                kokkosp_deallocate_data
                    => deallocate(space: SpaceHandle, label: *const c_char, at: *const c_void, bytes: u64);
                kokkosp_begin_deep_copy => begin_copy(
                    to_space: SpaceHandle, to_label: *const c_char, to: *const c_void,
                    from_space: SpaceHandle, from_label: *const c_char, from: *const c_void,
                    bytes: u64
                );
                kokkosp_end_deep_copy => end_copy();
                kokkosp_create_profile_section => create_section(label: *const c_char, id: *mut u32);
                kokkosp_start_profile_section => start_section(id: u32);
                kokkosp_stop_profile_section => stop_section(id: u32);
                kokkosp_destroy_profile_section => destroy_section(id: u32);
                kokkosp_profile_event => mark(label: *const c_char);
                kokkosp_dual_view_modify => dual_view_modify(label: *const c_char, at: *const c_void, on_device: bool);
                kokkosp_dual_view_sync => dual_view_sync(label: *const c_char, at: *const c_void, to_device: bool);
                kokkosp_declare_input_type
                    => declare_input_type(name: *const c_char, id: usize, info: *mut abi::VariableInfo);
                kokkosp_declare_output_type
                    => declare_output_type(name: *const c_char, id: usize, info: *mut abi::VariableInfo);
                kokkosp_request_values => request_values(
                    context: usize,
                    input_count: usize, inputs: *const abi::VariableValue,
                    output_count: usize, outputs: *mut abi::VariableValue
                );
                kokkosp_begin_context => begin_context(context: usize);
                kokkosp_end_context => end_context(context: usize, value: abi::VariableValue);
                kokkosp_declare_optimization_goal => declare_goal(context: usize, goal: abi::OptimizationGoal);
            );
        };
    };
    (@frames $loader:ident: $($kind:ident $begin:ident $end:ident),*) => {
        $crate::common::__hooks! {$(
            $begin(label: *const c_char, device: u32, id: *mut u64) => $loader.route(|router| {
                router.begin(const { $crate::Loader::position(FrameType::$kind) }, label, device, id)
            });
            $end(id: u64)
                => $loader.route(|router| router.end(const { $crate::Loader::position(FrameType::$kind) }, id));
        )*}
    };
    (@routed $loader:ident: $($symbol:ident => $method:ident($($parameter:ident: $type:ty),*);)*) => {
        $crate::common::__hooks! {$(
            $symbol($($parameter: $type),*) => $loader.route(|router| router.$method($($parameter),*));
        )*}
    };
}
