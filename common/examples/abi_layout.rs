//! Prints the layout of the `abi` module, for `tests/project/test_abi_layout.py`.
//!
//! Each line is a C expression, a tab, and the value that Kokkos's header must give it.

use kokkoscope_common::abi::*;
use std::mem::offset_of;

fn field_size<T, F>(_: fn(T) -> F) -> usize {
    size_of::<F>()
}

/// Pairs a C type, and its fields or constants, with ours.
macro_rules! layout {
    ($kind:ident $c:ident = $rust:ty) => {
        println!("sizeof({} {})\t{}", stringify!($kind), stringify!($c), size_of::<$rust>());
        println!("_Alignof({} {})\t{}", stringify!($kind), stringify!($c), align_of::<$rust>());
    };
    ($kind:ident $c:ident = $rust:ident { $($c_field:ident: $field:ident),* }) => {
        layout!($kind $c = $rust);
        let c = stringify!($kind $c);
        $(
            println!("offsetof({c}, {})\t{}", stringify!($c_field), offset_of!($rust, $field));
            #[allow(unsafe_code, unused_unsafe, reason = "the fields of unions")]
            // SAFETY: the closure gives the field's type, and is never called.
            let size = field_size(|value: $rust| unsafe { value.$field });
            println!("sizeof((({c} *)0)->{})\t{size}", stringify!($c_field));
        )*
    };
    ($kind:ident $c:ident = $rust:ident [$($c_constant:ident: $constant:ident),*]) => {
        layout!($kind $c = $rust);
        $(println!("{}\t{}", stringify!($c_constant), $rust::$constant.0);)*
    };
}

#[rustfmt::skip]
fn main() {
    println!("KOKKOSP_INTERFACE_VERSION\t{INTERFACE_VERSION}");
    println!("sizeof(Kokkos_Tools_Tuning_String)\t{}", size_of::<TuningString>());

    // The handle's one field is private, and fills it.
    layout!(struct Kokkos_Profiling_SpaceHandle = SpaceHandle);
    println!("offsetof(struct Kokkos_Profiling_SpaceHandle, name)\t0");
    println!("sizeof(((struct Kokkos_Profiling_SpaceHandle *)0)->name)\t{}", size_of::<SpaceHandle>());

    layout!(struct Kokkos_Profiling_KokkosPDeviceInfo = DeviceInfo { deviceID: device_id });
    layout!(struct Kokkos_Tools_ToolProgrammingInterface = ToolProgrammingInterface {
        fence: fence, padding: padding
    });
    layout!(struct Kokkos_Tools_ToolSettings = ToolSettings {
        requires_global_fencing: requires_global_fencing, padding: padding
    });
    layout!(union Kokkos_Tools_VariableValue_ValueUnion = Value {
        int_value: int_value, double_value: double_value, string_value: string_value
    });
    layout!(union Kokkos_Tools_VariableValue_ValueUnionSet = Values {
        int_value: int_value, double_value: double_value, string_value: string_value
    });
    layout!(struct Kokkos_Tools_ValueSet = ValueSet { size: size, values: values });
    layout!(struct Kokkos_Tools_ValueRange = ValueRange {
        lower: lower, upper: upper, step: step, openLower: open_lower, openUpper: open_upper
    });
    layout!(union Kokkos_Tools_VariableInfo_SetOrRange = Candidates { set: set, range: range });
    layout!(struct Kokkos_Tools_OptimizationGoal = OptimizationGoal { type_id: type_id, goal: goal });
    layout!(struct Kokkos_Tools_VariableInfo = VariableInfo {
        type: value_type, category: category, valueQuantity: value_quantity, candidates: candidates,
        toolProvidedInfo: tool_provided_info
    });
    layout!(struct Kokkos_Tools_VariableValue = VariableValue {
        type_id: type_id, value: value, metadata: metadata
    });

    layout!(enum Kokkos_Tools_OptimizationType = OptimizationType [
        Kokkos_Tools_Minimize: MINIMIZE, Kokkos_Tools_Maximize: MAXIMIZE
    ]);
    layout!(enum Kokkos_Tools_VariableInfo_ValueType = ValueType [
        kokkos_value_double: DOUBLE, kokkos_value_int64: INT64, kokkos_value_string: STRING
    ]);
    layout!(enum Kokkos_Tools_VariableInfo_StatisticalCategory = StatisticalCategory [
        kokkos_value_categorical: CATEGORICAL, kokkos_value_ordinal: ORDINAL,
        kokkos_value_interval: INTERVAL, kokkos_value_ratio: RATIO
    ]);
    layout!(enum Kokkos_Tools_VariableInfo_CandidateValueType = CandidateValueType [
        kokkos_value_set: SET, kokkos_value_range: RANGE, kokkos_value_unbounded: UNBOUNDED
    ]);
}
