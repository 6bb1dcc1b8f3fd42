//! Turns the C arguments of the tuning hooks into events, and a tuner's choices back.

use crate::abi::{self, CandidateValueType, OptimizationType, ValueType, VariableValue};
use crate::tuning::{Assignment, Candidates, Goal, Value, Variable};
use crate::{Event, Label, lock, text};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::Mutex;

/// A call of a tuning hook, with its arguments as Kokkos passed them.
#[derive(Clone, Copy)]
pub enum TuningCall {
    /// The flag says whether it is an output.
    Declare(bool, *const c_char, usize, *mut abi::VariableInfo),
    BeginContext(usize),
    DeclareGoal(usize, abi::OptimizationGoal),
    RequestValues(usize, *mut [VariableValue], *mut [VariableValue]),
    EndContext(usize, VariableValue),
}

/// The type of each declared variable is kept here, since a value's own pointer to its description is not always set.
static TYPES: Mutex<BTreeMap<usize, ValueType>> = Mutex::new(BTreeMap::new());

impl TuningCall {
    pub(super) unsafe fn send(self, send: impl Fn(Event<'_>)) {
        // SAFETY: the pointers are Kokkos's, and each union is read as its variable was declared.
        unsafe {
            match self {
                Self::Declare(is_output, name, id, info) => {
                    let Some(info) = info.as_ref() else { return };
                    lock(&TYPES).insert(id, info.value_type);
                    let (name, candidates) = (Label::from_c(name).name(), candidates(info));
                    send(Event::DeclareVariable(&Variable { id, name, is_output, candidates }));
                }
                Self::BeginContext(context) => send(Event::BeginContext(context)),
                Self::DeclareGoal(context, abi::OptimizationGoal { type_id, goal }) => {
                    let aim =
                        if goal == OptimizationType::MAXIMIZE { Goal::Maximize } else { Goal::Minimize };
                    send(Event::DeclareGoal(context, aim(type_id)));
                }
                Self::RequestValues(context, inputs, outputs) => {
                    let read = |all: *mut [_]| -> Vec<_> {
                        all.as_ref().into_iter().flatten().filter_map(|it| assignment(it)).collect()
                    };
                    let chosen = RefCell::new(read(outputs));
                    send(Event::RequestValues(context, &read(inputs), &chosen));
                    for output in outputs.as_mut().into_iter().flatten() {
                        if let Some(choice) = chosen.borrow().iter().find(|it| it.variable == output.type_id)
                        {
                            choose(output, &choice.value);
                        }
                    }
                }
                Self::EndContext(context, goal) => {
                    send(Event::EndContext(context, assignment(&goal).as_ref()))
                }
            }
        }
    }
}

fn value(value_type: ValueType, bytes: &[u8]) -> Value {
    let number = bytes.first_chunk().copied().unwrap_or_default();
    match value_type {
        ValueType::DOUBLE => Value::Real(f64::from_ne_bytes(number)),
        ValueType::INT64 => Value::Integer(i64::from_ne_bytes(number)),
        _ => Value::Text(text::decode(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into_owned()),
    }
}

/// Reads `count` values of this type in a row.
unsafe fn values<T>(value_type: ValueType, first: *const T, count: usize) -> impl Iterator<Item = Value> {
    let size = if value_type == ValueType::STRING { size_of::<abi::TuningString>() } else { 8 };
    // SAFETY: the caller points to that many values.
    let bytes =
        move |index| unsafe { std::slice::from_raw_parts(first.cast::<u8>().add(index * size), size) };
    (0..count).map(move |index| value(value_type, bytes(index)))
}

unsafe fn assignment(raw: &VariableValue) -> Option<Assignment> {
    let value_type = *lock(&TYPES).get(&raw.type_id)?;
    // SAFETY: the union holds a value of the variable's type.
    Some(Assignment { variable: raw.type_id, value: unsafe { values(value_type, &raw.value, 1) }.next()? })
}

unsafe fn candidates(info: &abi::VariableInfo) -> Candidates {
    // SAFETY: `value_quantity` says which member of the union is set.
    unsafe {
        if info.value_quantity == CandidateValueType::SET {
            let abi::ValueSet { size, values: all } = info.candidates.set;
            return Candidates::Set(values(info.value_type, all.int_value, size).collect());
        }
        let range = || {
            let abi::ValueRange { lower, upper, step, open_lower, open_upper } = info.candidates.range;
            let [lower, upper, step] = [lower, upper, step].map(|it| values(info.value_type, &it, 1).next());
            Some(Candidates::Range { lower: lower?, upper: upper?, step: step?, open_lower, open_upper })
        };
        (info.value_quantity == CandidateValueType::RANGE).then(range).flatten().unwrap_or(Candidates::Any)
    }
}

/// A value of another type than its variable's is ignored, since Kokkos would misread it.
fn choose(output: &mut VariableValue, value: &Value) {
    match (lock(&TYPES).get(&output.type_id).copied(), value) {
        (Some(ValueType::INT64), &Value::Integer(number)) => output.value.int_value = number,
        (Some(ValueType::DOUBLE), &Value::Real(number)) => output.value.double_value = number,
        (Some(ValueType::STRING), Value::Text(text)) => {
            let byte = |at| text.as_bytes().get(at).filter(|_| at < 63).map_or(0, |&byte| byte as c_char);
            output.value.string_value = std::array::from_fn(byte);
        }
        _ => crate::warnings::count("the tool chose a value of the wrong type; the choice is ignored"),
    }
}
