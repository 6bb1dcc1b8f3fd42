//! Types that C++ writes around a name, as in `void (*name)(int)`: a left part and a right part.

use super::{Id, NOTHING, Node, Printer, Qualifiers, Scope};

/// What a type leaves to be written on the right.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Plain,
    Array,
    Function,
    /// A pointer or reference that leads to an array or function.
    Parenthesized,
}

impl Printer<'_> {
    #[inline(never)]
    pub(super) fn declarator(&mut self, id: Id, scope: Scope) -> Option<()> {
        match self.left(id, scope, Qualifiers::default())? {
            Shape::Plain => Some(()),
            _ => self.right(id, scope, false),
        }
    }

    #[inline(never)]
    pub(super) fn signature(&mut self, name: Id, function: Id, scope: Scope) -> Option<()> {
        let mut entity = name;
        while let Node::Local(_, inner) = *self.node(entity)? {
            entity = inner;
        }
        let inside = match *self.node(entity)? {
            Node::Template(_, arguments) => self.scopes.enter(arguments, scope)?,
            _ => scope,
        };
        self.left(function, inside, Qualifiers::default())?;
        self.print(name, scope)?;
        self.right(function, inside, false)
    }

    /// The type that a template parameter stands for. Any other type stands for itself.
    fn resolve(&mut self, mut id: Id, mut scope: Scope) -> Option<(Id, Scope)> {
        while let (&Node::TemplateParameter(position), None) = (self.node(id)?, self.lambda_head) {
            (id, scope) = self.current_argument(position, scope)?;
        }
        Some((id, scope))
    }

    /// The target and the sign of a reference. A reference to a reference collapses into one.
    fn referent(&mut self, to: Id, rvalue: bool, mut scope: Scope) -> Option<(Id, Scope, &'static str)> {
        if matches!(self.node(to)?, Node::TemplateParameter(_)) && self.lambda_head.is_none() {
            scope = self.scopes.of_first_use(to, scope);
        }
        let (target, scope) = self.resolve(to, scope)?;
        let (target, rvalue) = match *self.node(target)? {
            Node::Reference { to, rvalue: inner } => (to, rvalue && inner),
            _ => (target, rvalue),
        };
        Some((target, scope, if rvalue { "&&" } else { "&" }))
    }

    /// `outer` are the qualifiers that will follow, and that must not come twice.
    fn left(&mut self, id: Id, scope: Scope, outer: Qualifiers) -> Option<Shape> {
        let (id, scope) = self.resolve(id, scope)?;
        self.deeper(|printer| match *printer.node(id)? {
            Node::Qualified(inner, qualifiers) => {
                let shape = printer.left(inner, scope, Qualifiers(outer.0 | qualifiers.0))?;
                printer.write(Qualifiers(qualifiers.0 & !outer.0).text()).map(|()| shape)
            }
            Node::Pointer(to) => {
                let shape = printer.open(to, scope, false)?;
                printer.write("*").map(|()| shape)
            }
            Node::Reference { to, rvalue } => {
                let (to, scope, sign) = printer.referent(to, rvalue, scope)?;
                let shape = printer.open(to, scope, false)?;
                printer.write(sign).map(|()| shape)
            }
            Node::MemberPointer { class, member } => {
                let shape = printer.open(member, scope, true)?;
                let form = if printer.last == b'(' { "%::*" } else { " %::*" };
                printer.form(form, &[class], scope).map(|()| shape)
            }
            Node::Array { element, .. } => printer.left(element, scope, outer).map(|_| Shape::Array),
            Node::Function { result, .. } => {
                if result != NOTHING && printer.left(result, scope, Qualifiers::default())? == Shape::Plain {
                    printer.write(" ")?;
                }
                Some(Shape::Function)
            }
            _ => printer.print(id, scope).map(|()| Shape::Plain),
        })
    }

    /// The left part of what a pointer or reference leads to, and a parenthesis if it needs one.
    fn open(&mut self, target: Id, scope: Scope, always_spaced: bool) -> Option<Shape> {
        let parenthesis = match self.left(target, scope, Qualifiers::default())? {
            Shape::Function if self.last == b' ' || (self.last == b'*' && !always_spaced) => "(",
            Shape::Function | Shape::Array => " (",
            shape => return Some(shape),
        };
        self.write(parenthesis).map(|()| Shape::Parenthesized)
    }

    /// `in_parentheses` says that a pointer or reference leads here.
    fn right(&mut self, id: Id, scope: Scope, in_parentheses: bool) -> Option<()> {
        let (id, scope) = self.resolve(id, scope)?;
        let close = if in_parentheses { ")" } else { "" };
        self.deeper(|printer| match *printer.node(id)? {
            Node::Qualified(inner, _) => printer.right(inner, scope, in_parentheses),
            Node::Pointer(to) | Node::MemberPointer { member: to, .. } => printer.right(to, scope, true),
            Node::Reference { to, rvalue } => {
                let (to, scope, _) = printer.referent(to, rvalue, scope)?;
                printer.right(to, scope, true)
            }
            Node::Array { length, element } => {
                printer.write(close)?;
                printer.form(if printer.last == b']' { "[%]" } else { " [%]" }, &[length], scope)?;
                printer.right(element, scope, false)
            }
            Node::Function { result, parameters, suffix } => {
                printer.write(close)?;
                printer.form("(%)%", &[parameters, suffix], scope)?;
                printer.right(result, scope, false)
            }
            _ => Some(()),
        })
    }
}
