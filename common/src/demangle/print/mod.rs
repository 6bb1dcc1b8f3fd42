//! Spells a tree as GNU does, within a budget of bytes, steps and depth.
//!
//! A method returns `None` when a budget is spent or a reference leads nowhere, which fails the whole name.

mod declarators;
mod scopes;
mod templates;

use super::tree::{Id, MAX_DEPTH, NOTHING, Node, Qualifiers, Tree};
use scopes::{Scope, Scopes};

const STEPS_PER_BYTE: usize = 4;

/// The name, unless it is longer than `max_bytes` or refers to arguments that it lacks.
pub(super) fn print(tree: &Tree<'_>, max_bytes: usize) -> Option<String> {
    let mut printer = Printer {
        nodes: &tree.nodes,
        out: String::new(),
        last: 0,
        max_bytes,
        steps_left: max_bytes * STEPS_PER_BYTE,
        depth: 0,
        scopes: Scopes::new(tree.nodes.len()),
        template_arguments: NOTHING,
        pack_position: Some(0),
        lambda_head: None,
    };
    printer.print(tree.root, Scope::default())?;
    Some(printer.out)
}

struct Printer<'a> {
    nodes: &'a [Node<'a>],
    out: String,
    /// The last byte written, even if it was taken back: GNU closes with `>>` after an empty pack.
    last: u8,
    max_bytes: usize,
    /// Empty packs print nothing, so bytes alone do not bound the work.
    steps_left: usize,
    depth: u32,
    scopes: Scopes,
    /// The arguments of the template whose name is being printed, for a conversion to one of them.
    template_arguments: Id,
    /// The element that the name of a pack stands for, or `None` for all of them.
    pack_position: Option<usize>,
    /// Within a lambda's parameters, the template parameters that it declares.
    lambda_head: Option<&'a [Id]>,
}

impl<'a> Printer<'a> {
    /// Looks at a node, which costs a step.
    fn node(&mut self, id: Id) -> Option<&'a Node<'a>> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        self.nodes.get(id as usize)
    }

    #[inline(always)]
    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn write(&mut self, text: &str) -> Option<()> {
        self.last = text.bytes().last().unwrap_or(self.last);
        (self.out.len() + text.len() <= self.max_bytes).then(|| self.out.push_str(text))
    }

    #[inline(never)]
    fn write_number(&mut self, before: &str, number: usize, after: &str) -> Option<()> {
        self.write(&format!("{before}{number}{after}"))
    }

    fn print(&mut self, id: Id, scope: Scope) -> Option<()> {
        self.deeper(|printer| match *printer.node(id)? {
            Node::Identifier(text) | Node::Text(text) => printer.write(text),
            Node::Number(number) => printer.write_number("", number as usize, ""),
            Node::Form(form, ref parts) => printer.form(form, parts, scope),
            Node::List(ref items) => printer.list(items, scope),
            Node::Member(outer, name) | Node::Local(outer, name) => {
                printer.form("%::%", &[outer, name], scope)
            }
            Node::Tagged(name, tag) => printer.form("%[abi:%]", &[name, tag], scope),
            Node::Structor(name) => printer.print(name, scope),
            Node::Conversion(target) => printer.conversion(target, scope),
            Node::Lambda { head, parameters, number } => printer.lambda(head, parameters, number, scope),
            Node::Declaration(_, kind) => printer.print(kind, scope),
            Node::Template(name, arguments) => printer.template(name, arguments, scope),
            Node::TemplateParameter(position) => printer.template_parameter(position, scope),
            Node::FunctionParameter(number) => printer.write_number("{parm#", number as usize, "}"),
            Node::Expansion(pattern) => printer.expansion(pattern, scope),
            Node::PackSize(pack) => printer.pack_size(pack, scope),
            Node::Fold(fold) => printer.fold(fold, scope),
            Node::Signature(name, function) => printer.signature(name, function, scope),
            Node::Literal { of, negative, digits } => printer.literal(of, negative, digits, scope),
            Node::Braced(of, items) => printer.form("%{%}", &[of, items], scope),
            Node::Qualified(..)
            | Node::Pointer(_)
            | Node::Reference { .. }
            | Node::MemberPointer { .. }
            | Node::Array { .. }
            | Node::Function { .. } => printer.declarator(id, scope),
        })
    }

    #[inline(never)]
    fn form(&mut self, form: &str, parts: &[Id], scope: Scope) -> Option<()> {
        let mut parts = parts.iter();
        for piece in form.as_bytes() {
            match piece {
                b'%' => self.print(*parts.next()?, scope)?,
                b'$' => self.operand(*parts.next()?, scope)?,
                _ => self.write(char::from(*piece).encode_utf8(&mut [0; 4]))?,
            }
        }
        Some(())
    }

    fn operand(&mut self, id: Id, scope: Scope) -> Option<()> {
        match self.node(id)? {
            Node::Identifier(_) | Node::Member(..) | Node::Braced(..) | Node::FunctionParameter(_) => {
                self.print(id, scope)
            }
            _ => self.form("(%)", &[id], scope),
        }
    }

    /// Only the empty packs at the end of a list lose their commas.
    #[inline(never)]
    fn list(&mut self, items: &[Id], scope: Scope) -> Option<()> {
        let mut end = self.out.len();
        for (position, &item) in items.iter().enumerate() {
            self.write(if position > 0 { ", " } else { "" })?;
            let start = self.out.len();
            self.print(item, scope)?;
            if self.out.len() > start {
                end = self.out.len();
            }
        }
        self.out.truncate(end);
        Some(())
    }

    #[inline(never)]
    fn literal(&mut self, of: Id, negative: bool, digits: Id, scope: Scope) -> Option<()> {
        let builtin = if let Node::Text(name) = *self.node(of)? { name } else { "" };
        let (is_cast, form) = match (builtin, self.node(digits)?) {
            ("bool", Node::Text("0")) if !negative => (false, "false"),
            ("bool", Node::Text("1")) if !negative => (false, "true"),
            ("int", _) => (false, "%"),
            ("unsigned int", _) => (false, "%u"),
            ("long", _) => (false, "%l"),
            ("unsigned long", _) => (false, "%ul"),
            ("long long", _) => (false, "%ll"),
            ("unsigned long long", _) => (false, "%ull"),
            ("float" | "double" | "long double" | "__float128" | "half", _) => (true, "[%]"),
            _ => (true, "%"),
        };
        self.form(if is_cast { "(%)" } else { "" }, &[of], scope)?;
        self.write(if negative { "-" } else { "" })?;
        self.form(form, &[digits], scope)
    }
}
