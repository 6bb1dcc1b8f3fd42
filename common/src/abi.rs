//! The C interface between Kokkos and a tool, as `Kokkos_Profiling_C_Interface.h` lays it out.
//!
//! Only a library that passes raw events on to other libraries needs this module. Each callback
//! type names the `kokkosp_*` symbols that have it.

#![allow(missing_docs, reason = "the names are those of the C header")]

pub use crate::space::SpaceHandle;
use std::ffi::{c_char, c_int, c_uint, c_void};

/// The newest interface version known. Newer ones are accepted: the interface only grows.
pub const INTERFACE_VERSION: u64 = 20_240_906;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct DeviceInfo {
    pub device_id: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ToolProgrammingInterface {
    pub fence: Option<ToolFence>,
    pub padding: [*const c_void; 31],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ToolSettings {
    pub requires_global_fencing: bool,
    pub padding: [u8; 255],
}

pub type TuningString = [c_char; 64];

#[repr(C)]
#[derive(Clone, Copy)]
pub union Value {
    pub int_value: i64,
    pub double_value: f64,
    pub string_value: TuningString,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union Values {
    pub int_value: *mut i64,
    pub double_value: *mut f64,
    pub string_value: *mut TuningString,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ValueSet {
    pub size: usize,
    pub values: Values,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ValueRange {
    pub lower: Value,
    pub upper: Value,
    pub step: Value,
    pub open_lower: bool,
    pub open_upper: bool,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union Candidates {
    pub set: ValueSet,
    pub range: ValueRange,
}

/// C enums are numbers here, so that a value from a newer Kokkos is no undefined behaviour.
macro_rules! c_enum {
    ($name:ident { $($constant:ident = $value:literal),* }) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub c_uint);
        impl $name {
            $(pub const $constant: Self = Self($value);)*
        }
    };
}

c_enum!(OptimizationType { MINIMIZE = 0, MAXIMIZE = 1 });
c_enum!(ValueType { DOUBLE = 0, INT64 = 1, STRING = 2 });
c_enum!(StatisticalCategory { CATEGORICAL = 0, ORDINAL = 1, INTERVAL = 2, RATIO = 3 });
c_enum!(CandidateValueType { SET = 0, RANGE = 1, UNBOUNDED = 2 });

#[repr(C)]
#[derive(Clone, Copy)]
pub struct OptimizationGoal {
    pub type_id: usize,
    pub goal: OptimizationType,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct VariableInfo {
    pub value_type: ValueType,
    pub category: StatisticalCategory,
    pub value_quantity: CandidateValueType,
    pub candidates: Candidates,
    pub tool_provided_info: *mut c_void,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct VariableValue {
    pub type_id: usize,
    pub value: Value,
    pub metadata: *mut VariableInfo,
}

/// What a tool calls to wait for a device.
pub type ToolFence = unsafe extern "C" fn(u32);
/// `init_library`
pub type Init = unsafe extern "C" fn(c_int, u64, u32, *mut DeviceInfo);
/// `finalize_library`, `pop_profile_region`, `end_deep_copy`
pub type Plain = unsafe extern "C" fn();
/// `parse_args`
pub type ParseArgs = unsafe extern "C" fn(c_int, *mut *mut c_char);
/// `print_help`
pub type PrintHelp = unsafe extern "C" fn(*mut c_char);
/// `begin_parallel_for`, `begin_parallel_reduce`, `begin_parallel_scan`, `begin_single`, `begin_fence`
pub type Begin = unsafe extern "C" fn(*const c_char, u32, *mut u64);
/// The `end_*` of each [`Begin`].
pub type End = unsafe extern "C" fn(u64);
/// `push_profile_region`, `profile_event`
pub type Labelled = unsafe extern "C" fn(*const c_char);
/// `allocate_data`, `deallocate_data`
pub type Memory = unsafe extern "C" fn(SpaceHandle, *const c_char, *const c_void, u64);
/// `create_profile_section`
pub type CreateSection = unsafe extern "C" fn(*const c_char, *mut u32);
/// `start_profile_section`, `stop_profile_section`, `destroy_profile_section`
pub type Section = unsafe extern "C" fn(u32);
/// `begin_deep_copy`: the destination, the source, the bytes.
pub type BeginDeepCopy = unsafe extern "C" fn(
    SpaceHandle,
    *const c_char,
    *const c_void,
    SpaceHandle,
    *const c_char,
    *const c_void,
    u64,
);
/// `dual_view_sync`, `dual_view_modify`
pub type DualView = unsafe extern "C" fn(*const c_char, *const c_void, bool);
/// `declare_metadata`
pub type DeclareMetadata = unsafe extern "C" fn(*const c_char, *const c_char);
/// `provide_tool_programming_interface`
pub type ProvideInterface = unsafe extern "C" fn(u32, ToolProgrammingInterface);
/// `request_tool_settings`
pub type RequestSettings = unsafe extern "C" fn(u32, *mut ToolSettings);
/// `declare_output_type`, `declare_input_type`
pub type DeclareType = unsafe extern "C" fn(*const c_char, usize, *mut VariableInfo);
/// `request_values`
pub type RequestValues = unsafe extern "C" fn(usize, usize, *const VariableValue, usize, *mut VariableValue);
/// `begin_context`
pub type BeginContext = unsafe extern "C" fn(usize);
/// `end_context`
pub type EndContext = unsafe extern "C" fn(usize, VariableValue);
/// `declare_optimization_goal`
pub type DeclareGoal = unsafe extern "C" fn(usize, OptimizationGoal);
