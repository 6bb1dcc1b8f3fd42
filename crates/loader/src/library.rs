//! One opened library and its hooks.

use crate::export::Role;
use crate::{FRAME_TYPES, own_symbols};
use kokkoscope_common::abi;
use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

/// A library that stays loaded for good. Two are equal if they are the same file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library(NonNull<c_void>);

impl Library {
    /// Local scope keeps apart two tools that define the same symbols. `RTLD_DEEPBIND` would also
    /// cut a tool off from the application's `std::cout` and `malloc`.
    pub fn open(path: &Path) -> Result<Self, String> {
        Self::dlopen(path, libc::RTLD_NOW | libc::RTLD_LOCAL)
    }

    /// The library, if the process has it already.
    pub fn loaded(path: &Path) -> Option<Self> {
        Self::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD).ok()
    }

    fn dlopen(path: &Path, flags: c_int) -> Result<Self, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the user has named this library as a tool, and `dlerror` gives null or a C string.
        unsafe {
            NonNull::new(libc::dlopen(name.as_ptr(), flags)).map(Self).ok_or_else(|| {
                let error = NonNull::new(libc::dlerror());
                error.map(|text| CStr::from_ptr(text.as_ptr()).to_string_lossy().into()).unwrap_or_default()
            })
        }
    }

    /// `F` must be the type of the function of that name.
    unsafe fn function<F>(self, name: &str) -> Option<F> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle is open, and a function pointer has the size of an address.
        unsafe {
            let address = libc::dlsym(self.0.as_ptr(), name.as_ptr());
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }

    /// If this is a chain or gate, tells it to load nothing, and returns which it is.
    pub fn join(self) -> Option<Role> {
        // SAFETY: `export_loader!` defines the symbol with this type.
        unsafe { self.function::<extern "C" fn() -> Role>("kokkoscope_join_v1") }.map(|join| join())
    }

    pub fn keep_own_calls_inside(self) {
        // SAFETY: the handle is open.
        unsafe { own_symbols::rebind(self.0.as_ptr()) };
    }
}

/// The hooks of one kind of kernel, or of fences.
#[derive(Clone, Copy, Default)]
pub struct HookPair {
    pub begin: Option<abi::Begin>,
    pub end: Option<abi::End>,
}

impl HookPair {
    pub fn exists(&self) -> bool {
        self.begin.is_some() || self.end.is_some()
    }
}

/// Some tools declare the interface as a pointer. Passed both ways, it suits either declaration.
type ProvideInterface =
    unsafe extern "C" fn(u32, abi::ToolProgrammingInterface, *const abi::ToolProgrammingInterface);

macro_rules! hooks {
    ($($name:ident: $type:ty,)*) => {
        /// Each field is the symbol of that name after `kokkosp_`.
        #[derive(Default)]
        pub struct Hooks {
            /// In the order of `FRAME_TYPES`.
            pub pairs: [HookPair; FRAME_TYPES.len()],
            $(pub $name: Option<$type>,)*
        }

        impl Hooks {
            /// `None` if the library has no hook at all.
            pub fn of(library: Library) -> Option<Self> {
                // SAFETY: Kokkos's header gives each symbol this type.
                let hooks = unsafe {
                    Self {
                        pairs: ["parallel_for", "parallel_reduce", "parallel_scan", "single", "fence"].map(|kind| HookPair {
                            begin: library.function(&format!("kokkosp_begin_{kind}")),
                            end: library.function(&format!("kokkosp_end_{kind}")),
                        }),
                        $($name: library.function(concat!("kokkosp_", stringify!($name))),)*
                    }
                };
                (hooks.pairs.iter().any(HookPair::exists) $(|| hooks.$name.is_some())*).then_some(hooks)
            }
        }
    };
}

hooks! {
    init_library: abi::Init,
    finalize_library: abi::Plain,
    request_tool_settings: abi::RequestSettings,
    provide_tool_programming_interface: ProvideInterface,
    parse_args: abi::ParseArgs,
    print_help: abi::PrintHelp,
    declare_metadata: abi::DeclareMetadata,
    push_profile_region: abi::Labelled,
    pop_profile_region: abi::Plain,
    allocate_data: abi::Memory,
    deallocate_data: abi::Memory,
    begin_deep_copy: abi::BeginDeepCopy,
    end_deep_copy: abi::Plain,
    create_profile_section: abi::CreateSection,
    start_profile_section: abi::Section,
    stop_profile_section: abi::Section,
    destroy_profile_section: abi::Section,
    profile_event: abi::Labelled,
    dual_view_modify: abi::DualView,
    dual_view_sync: abi::DualView,
    declare_input_type: abi::DeclareType,
    declare_output_type: abi::DeclareType,
    request_values: abi::RequestValues,
    begin_context: abi::BeginContext,
    end_context: abi::EndContext,
    declare_optimization_goal: abi::DeclareGoal,
}
