//! What a tuner is told, and what it chooses: the group `tuning`.
//!
//! Kokkos sends these events only if it was built with `Kokkos_ENABLE_TUNING`.

/// A value of a [`Variable`].
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    Integer(i64),
    Real(f64),
    /// Kokkos keeps up to 63 bytes.
    Text(String),
}

/// The values that a [`Variable`] can take.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Candidates {
    Set(Vec<Value>),
    /// A bound that is open is no candidate itself.
    Range {
        lower: Value,
        upper: Value,
        step: Value,
        open_lower: bool,
        open_upper: bool,
    },
    Any,
}

/// A parameter that a tuner may choose, or a fact that it may go by.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Variable {
    pub id: usize,
    pub name: String,
    /// Whether the tuner chooses it.
    pub is_output: bool,
    pub candidates: Candidates,
}

/// The value of the [`Variable`] with this id.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Assignment {
    pub variable: usize,
    pub value: Value,
}

/// What to aim for, with the id of a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Goal {
    Minimize(usize),
    Maximize(usize),
}
