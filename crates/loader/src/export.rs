//! What the `kokkosp_*` symbols of a library that loads others do.

use crate::gate::Role;
use crate::list;
use crate::router::Router;
use kokkoscope_common::boundary::{Connector, TuningCall};
use kokkoscope_common::{Event, Label, Tool, abi};
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A chain or gate. Its methods are those of a `Connector`, and also serve a forked child.
pub struct Loader<T> {
    pub connector: Connector<T>,
    role: Role,
    /// Set once this library has begun to load its list, or has left that to another.
    is_settled: AtomicBool,
    router: OnceLock<Router>,
}

impl<T: Tool> Loader<T> {
    pub const fn new(role: Role) -> Self {
        Self {
            connector: Connector::new(),
            role,
            is_settled: AtomicBool::new(false),
            router: OnceLock::new(),
        }
    }

    /// Another loader has taken over the list.
    pub fn join(&self) -> Role {
        self.is_settled.store(true, Relaxed);
        self.role
    }

    pub unsafe fn init(&'static self, sequence: c_int, version: u64, count: u32, all: *mut abi::DeviceInfo) {
        self.connector.init(sequence, version, count, all);
        // SAFETY: these are Kokkos's arguments, but for the tool's own place in the list.
        let init = |hook: abi::Init, sequence| unsafe { hook(sequence, version, count, all) };
        if let Some(router) = self.router.get() {
            router
                .members
                .iter()
                .for_each(|it| _ = it.hooks.init_library.map(|hook| init(hook, it.sequence)));
        } else if !self.is_settled.swap(true, Relaxed) {
            let _ = self.router.set(Router::new(list::load(self.role, sequence, init)));
        }
    }

    /// Nothing calls this at an exit without finalize, where the tools' static destructors have run.
    pub unsafe fn finalize(&self) {
        // SAFETY: here and below, Kokkos's call is passed on.
        self.router.get().inspect(|router| unsafe { router.finalize() });
        self.connector.finalize();
    }

    pub unsafe fn print_help(&self, program: *mut c_char) {
        self.connector.print_help(program);
        let members = self.router.get().into_iter().flat_map(|router| &router.members);
        // SAFETY: see `finalize`.
        members.filter_map(|member| member.hooks.print_help).for_each(|hook| unsafe { hook(program) });
    }

    pub unsafe fn request_settings(&self, count: u32, settings: *mut abi::ToolSettings) {
        // SAFETY: see `finalize`.
        self.router.get().inspect(|router| unsafe { router.request_settings(count, settings) });
    }

    pub unsafe fn provide_interface(&self, count: u32, interface: abi::ToolProgrammingInterface) {
        // SAFETY: see `finalize`.
        self.router.get().inspect(|router| unsafe { router.provide_interface(count, interface) });
    }

    pub fn parse_args(&self, words: &[Label<'_>]) {
        self.router.get().inspect(|router| router.parse_args(words));
    }

    #[inline(always)]
    pub unsafe fn receive(&self, event: Event<'_>) -> u64 {
        // SAFETY: see `finalize`.
        if let Some(router) = self.router.get() { unsafe { router.receive(event) } } else { 0 }
    }

    pub unsafe fn tune(&self, call: TuningCall) {
        // SAFETY: see `finalize`.
        self.router.get().inspect(|router| unsafe { router.tuners.pass_on(&router.members, call) });
    }
}

/// Exports a library that loads those to its right: `export_loader!(chain: Chain)` for a `Tool`
/// that lets everything through, `export_loader!(gate: Filter)` for a [`Gate`](crate::Gate).
#[macro_export]
macro_rules! export_loader {
    (chain: $tool:ty) => {
        $crate::export_loader!(@library $tool, LOADER, $crate::Role::Chain);
    };
    (gate: $tool:ty) => {
        $crate::export_loader!(@library $tool, LOADER, {
            use $crate::{FRAME_TYPES, Gate, common::Label, common::boundary::enter};
            // A gate that has stopped lets everything through.
            unsafe extern "C" fn rejects(kind: usize, label: *const ::std::ffi::c_char) -> bool {
                // SAFETY: the loader passes Kokkos's label.
                let label = unsafe { Label::from_c(label) };
                enter(|| LOADER.connector.tool().is_some_and(|gate| !gate.admits(FRAME_TYPES[kind], label)))
            }
            extern "C" fn fences_admitted() -> bool {
                enter(|| LOADER.connector.tool().is_some_and(Gate::fences_admitted))
            }
            $crate::Role::Gate($crate::Verdicts { rejects, fences_admitted })
        });
    };
    (@library $tool:ty, $loader:ident, $role:expr) => {
        static $loader: $crate::Loader<$tool> = $crate::Loader::new($role);

        #[unsafe(no_mangle)]
        extern "C" fn kokkoscope_join_v1() -> $crate::Role {
            $loader.join()
        }

        $crate::common::__library!(
            $loader, $tool: kernels regions memory copies fences sections markers dual_views metadata tuning
        );
    };
}
