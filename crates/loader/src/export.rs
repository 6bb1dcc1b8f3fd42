//! What the `kokkosp_*` symbols of a library that loads others do.

use crate::list;
use crate::router::Router;
use crate::selector::Role;
use kokkoscope_common::boundary::Connector;
use kokkoscope_common::runtime::is_static;
use kokkoscope_common::{Tool, abi};
use std::ffi::{c_char, c_int};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

/// A chain or selector. Its methods are those of a `Connector`, and also serve a forked child.
pub struct Loader<T> {
    pub connector: Connector<T>,
    role: Role,
    /// This is set once this library has begun to load its list, or has left that to another.
    is_list_taken: AtomicBool,
    router: OnceLock<Router>,
}

impl<T: Tool> Loader<T> {
    pub const fn new(role: Role) -> Self {
        let is_list_taken = AtomicBool::new(false);
        Self { connector: Connector::new(), role, is_list_taken, router: OnceLock::new() }
    }

    /// Is called by a loader further left, which has taken over the list.
    pub fn join(&self) -> Role {
        self.is_list_taken.store(true, Relaxed);
        self.role
    }

    pub unsafe fn init(&'static self, sequence: c_int, version: u64, count: u32, all: *mut abi::DeviceInfo) {
        self.connector.init(sequence, version, count, all);
        // SAFETY: these are Kokkos's arguments, but for the tool's own place in the list.
        let init = |hook: abi::Init, sequence| unsafe { hook(sequence, version, count, all) };
        // The list has members only from the second runtime on.
        for member in &self.members {
            if let Some(hook) = member.hooks.init_library {
                init(hook, member.sequence);
            }
        }
        if !is_static() && !self.is_list_taken.swap(true, Relaxed) {
            let _ = self.router.set(Router::new(list::load(self.role, sequence, init)));
        }
    }

    /// Nothing calls this at an exit without finalize, where the tools' static destructors have run.
    pub unsafe fn finalize(&self) {
        // SAFETY: Kokkos's call is passed on.
        unsafe { self.finalize_members() };
        self.connector.finalize();
    }

    pub unsafe fn print_help(&self, program: *mut c_char) {
        self.connector.print_help(program);
        for hook in self.members.iter().filter_map(|member| member.hooks.print_help) {
            // SAFETY: Kokkos's call is passed on.
            unsafe { hook(program) };
        }
    }
}

/// The other calls go straight to the router. Until the list is loaded, they reach nobody.
impl<T> Deref for Loader<T> {
    type Target = Router;

    #[inline(always)]
    fn deref(&self) -> &Router {
        // Making the empty router uses no thread-local variable, as a `HashMap` would: a static program gets here too.
        static EMPTY: LazyLock<Router> = LazyLock::new(|| Router::new(Vec::new()));
        self.router.get().unwrap_or_else(|| &EMPTY)
    }
}

/// Exports a library that loads those to its right: `export_loader!(chain: Chain)` for a `Tool`
/// that lets everything through, `export_loader!(selector: Filter)` for a [`Selector`](crate::Selector).
#[macro_export]
macro_rules! export_loader {
    (chain: $tool:ty) => {
        $crate::export_loader!(@library $tool, LOADER, $crate::Role::Chain);
    };
    (selector: $tool:ty) => {
        $crate::export_loader!(@library $tool, LOADER, {
            use $crate::{FRAME_TYPES, Selector, common::Label, common::runtime::enter};
            // A selector that has stopped lets everything through.
            unsafe extern "C" fn rejects(kind: usize, label: *const ::std::ffi::c_char) -> bool {
                // SAFETY: the loader passes Kokkos's label.
                let label = unsafe { Label::from_c(label) };
                enter(|| {
                    LOADER.connector.start_if_forked();
                    LOADER.connector.tool().is_some_and(|selector| !selector.admits(FRAME_TYPES[kind], label))
                })
            }
            extern "C" fn fences_admitted() -> bool {
                enter(|| LOADER.connector.tool().is_some_and(Selector::fences_admitted))
            }
            extern "C" fn kind() -> *const ::std::ffi::c_char {
                <$tool as Selector>::KIND.as_ptr()
            }
            $crate::Role::Selector($crate::Verdicts { rejects, fences_admitted, kind })
        });
    };
    (@library $tool:ty, $loader:ident, $role:expr) => {
        static $loader: $crate::Loader<$tool> = $crate::Loader::new($role);

        #[unsafe(no_mangle)]
        extern "C" fn kokkoscope_join_v2() -> $crate::Role {
            $loader.join()
        }

        $crate::common::__library!(
            $loader, $tool: kernels regions memory copies fences sections markers dual_views metadata tuning
        );
    };
}
