//! The hooks of one loaded tool, and the way from an event back to its C call.

use crate::selector::FRAME_TYPES;
use kokkoscope_common::boundary::arguments::pointer;
use kokkoscope_common::runtime::Library;
use kokkoscope_common::{Address, Allocation, DeepCopy, DualViewEvent, Event, Label, abi};
use std::ffi::c_char;

/// Some tools declare the interface as a pointer. Passed both ways, it suits either declaration.
type ProvideInterface =
    unsafe extern "C" fn(u32, abi::ToolProgrammingInterface, *const abi::ToolProgrammingInterface);

/// Calls a hook, if the tool has it.
macro_rules! call {
    ($hook:expr $(, $argument:expr)*) => {
        if let Some(hook) = $hook {
            hook($($argument),*);
        }
    };
}
pub(crate) use call;

macro_rules! hooks {
    ($($name:ident: $type:ty,)*) => {
        /// Each field is the symbol of that name after `kokkosp_`.
        #[derive(Default)]
        pub struct Hooks {
            /// The begin and end hooks, in the order of `FRAME_TYPES`.
            pub pairs: [(Option<abi::Begin>, Option<abi::End>); FRAME_TYPES.len()],
            $(pub $name: Option<$type>,)*
        }

        impl Hooks {
            /// `None` if the library has no hook at all.
            pub fn of(library: Library) -> Option<Self> {
                // SAFETY: Kokkos's header gives each symbol this type.
                let hooks = unsafe {
                    let pair = |kind| {
                        (library.function(&format!("kokkosp_begin_{kind}")), library.function(&format!("kokkosp_end_{kind}")))
                    };
                    let pairs = ["parallel_for", "parallel_reduce", "parallel_scan", "single", "fence"].map(pair);
                    Self { pairs, $($name: library.function(concat!("kokkosp_", stringify!($name))),)* }
                };
                ((0..FRAME_TYPES.len()).any(|kind| hooks.takes(kind)) $(|| hooks.$name.is_some())*).then_some(hooks)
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

/// A label that came from a hook is followed by its zero byte.
#[inline(always)]
pub fn c_string(label: Label<'_>) -> *const c_char {
    label.bytes().as_ptr().cast()
}

impl Hooks {
    /// Whether the tool has a hook for the frames at this position of `FRAME_TYPES`.
    pub fn takes(&self, kind: usize) -> bool {
        !matches!(self.pairs[kind], (None, None))
    }

    /// Passes on an event that came from a hook, unless it is a kernel's or fence's. `section` is the
    /// tool's own id for the section that the event names or creates.
    #[inline(always)]
    pub unsafe fn send(&self, event: Event<'_>, section: &mut u32) {
        // SAFETY: each hook gets the arguments that Kokkos passed.
        unsafe {
            let memory = |hook: Option<abi::Memory>, Allocation { space, label, address, bytes }| {
                call!(hook, *space, c_string(label), pointer(address), bytes)
            };
            let dual_view = |hook: Option<abi::DualView>, DualViewEvent { label, address }| {
                call!(hook, c_string(label), pointer(address), matches!(address, Address::Device(_)))
            };
            match event {
                Event::PushRegion(label) => call!(self.push_profile_region, c_string(label)),
                Event::PopRegion => call!(self.pop_profile_region),
                Event::Allocate(allocation) => memory(self.allocate_data, allocation),
                Event::Deallocate(allocation) => memory(self.deallocate_data, allocation),
                Event::BeginCopy(DeepCopy { to, from, bytes }) => {
                    let [a, b] = [to, from].map(|it| (*it.space, c_string(it.label), pointer(it.address)));
                    call!(self.begin_deep_copy, a.0, a.1, a.2, b.0, b.1, b.2, bytes);
                }
                Event::EndCopy => call!(self.end_deep_copy),
                Event::CreateSection(label) => call!(self.create_profile_section, c_string(label), section),
                Event::StartSection(_) => call!(self.start_profile_section, *section),
                Event::StopSection(_) => call!(self.stop_profile_section, *section),
                Event::DestroySection(_) => call!(self.destroy_profile_section, *section),
                Event::Mark(label) => call!(self.profile_event, c_string(label)),
                Event::DualViewModify(side) => dual_view(self.dual_view_modify, side),
                Event::DualViewSync(side) => dual_view(self.dual_view_sync, side),
                Event::Metadata(key, value) => call!(self.declare_metadata, c_string(key), c_string(value)),
                _ => {}
            }
        }
    }
}
