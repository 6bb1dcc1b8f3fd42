//! Which function template's arguments a parameter stands for.

use crate::demangle::tree::Id;

/// The function templates around a node, innermost first. `T_` is an argument of the innermost.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope(pub Option<u32>);

pub(super) struct Scopes {
    /// For each scope, the list of arguments and the scope around it.
    pub entered: Vec<(Id, Scope)>,
    /// For each `T_` behind a reference, the scope in which it was first printed. GNU keeps to that.
    first_use: Vec<Option<Scope>>,
}

impl Scopes {
    const MAX_ENTERED: usize = 1 << 16;

    pub fn new(nodes: usize) -> Self {
        Self { entered: Vec::new(), first_use: vec![None; nodes] }
    }

    pub fn enter(&mut self, arguments: Id, outer: Scope) -> Option<Scope> {
        let position = self.entered.len();
        self.entered.push((arguments, outer));
        (position < Self::MAX_ENTERED).then_some(Scope(Some(position as u32)))
    }

    pub fn of_first_use(&mut self, parameter: Id, current: Scope) -> Scope {
        *self.first_use[parameter as usize].get_or_insert(current)
    }
}
