//! Templates: their arguments, the parameters that stand for them, and packs.

use super::{Id, Node, Printer, Scope};

impl Printer<'_> {
    #[inline(never)]
    pub(super) fn template(&mut self, name: Id, arguments: Id, scope: Scope) -> Option<()> {
        let outer = std::mem::replace(&mut self.template_arguments, arguments);
        self.print(name, scope)?;
        self.template_arguments = outer;
        self.write(if self.last == b'<' { " <" } else { "<" })?;
        self.print(arguments, scope)?;
        self.write(if self.last == b'>' { " >" } else { ">" })
    }

    #[inline(never)]
    pub(super) fn conversion(&mut self, target: Id, scope: Scope) -> Option<()> {
        let is_template = matches!(self.node(self.template_arguments)?, Node::List(_));
        let scope = if is_template { self.scopes.enter(self.template_arguments, scope)? } else { scope };
        self.form("operator %", &[target], scope)
    }

    #[inline(never)]
    pub(super) fn template_parameter(&mut self, position: u32, scope: Scope) -> Option<()> {
        if let Some(head) = self.lambda_head {
            return self.lambda_parameter(head, position as usize);
        }
        let (argument, scope) = self.current_argument(position, scope)?;
        self.print(argument, scope)
    }

    #[inline(never)]
    pub(super) fn lambda(&mut self, head: Id, parameters: Id, number: u32, scope: Scope) -> Option<()> {
        let head = if let Node::List(head) = self.node(head)? { &head[..] } else { &[] };
        let outer = self.lambda_head.replace(head);
        self.write("{lambda")?;
        for (position, &declaration) in head.iter().enumerate() {
            self.form(if position == 0 { "<% " } else { ", % " }, &[declaration], scope)?;
            self.lambda_parameter(head, position)?;
        }
        self.form(if head.is_empty() { "(%)" } else { ">(%)" }, &[parameters], scope)?;
        self.lambda_head = outer;
        self.write_number("#", number as usize, "}")
    }

    /// The template parameters that a lambda does not declare come from `auto`.
    fn lambda_parameter(&mut self, head: &[Id], position: usize) -> Option<()> {
        match head.get(position).and_then(|&declaration| self.node(declaration)) {
            Some(Node::Declaration(name, _)) => self.write_number(name, position, ""),
            _ => self.write_number("auto:", position + 1, ""),
        }
    }

    /// A template argument, and the scope in which it was written.
    fn argument(&mut self, position: u32, scope: Scope) -> Option<(Id, Scope)> {
        let (arguments, outer) = self.scopes.entered[scope.0? as usize];
        let Node::List(arguments) = self.node(arguments)? else { return None };
        Some((*arguments.get(position as usize)?, outer))
    }

    /// A template argument and its scope. Of a pack, it gives only the element that is being expanded.
    pub(super) fn current_argument(&mut self, position: u32, scope: Scope) -> Option<(Id, Scope)> {
        let (argument, outer) = self.argument(position, scope)?;
        match (self.node(argument)?, self.pack_position) {
            (Node::List(pack), Some(position)) => Some((*pack.get(position)?, outer)),
            _ => Some((argument, outer)),
        }
    }

    #[inline(never)]
    pub(super) fn expansion(&mut self, pattern: Id, scope: Scope) -> Option<()> {
        let length = if self.lambda_head.is_some() { None } else { self.pack_length(pattern, scope)? };
        let Some(length) = length else { return self.form("$...", &[pattern], scope) };
        let outer = self.pack_position;
        for position in 0..length {
            self.pack_position = Some(position);
            self.write(if position > 0 { ", " } else { "" })?;
            self.print(pattern, scope)?;
        }
        self.pack_position = outer;
        Some(())
    }

    #[inline(never)]
    pub(super) fn pack_size(&mut self, pack: Id, scope: Scope) -> Option<()> {
        let length = self.pack_length(pack, scope)?;
        self.write_number("", length.unwrap_or(0), "")
    }

    pub(super) fn fold(&mut self, fold: Id, scope: Scope) -> Option<()> {
        let outer = self.pack_position.take();
        self.print(fold, scope)?;
        self.pack_position = outer;
        Some(())
    }

    /// The length of the first pack that a pattern names. The outer `None` is failure.
    fn pack_length(&mut self, pattern: Id, scope: Scope) -> Option<Option<usize>> {
        let mut pending = vec![pattern];
        while let Some(id) = pending.pop() {
            match *self.node(id)? {
                Node::TemplateParameter(position) => {
                    let Some((argument, _)) = self.argument(position, scope) else { continue };
                    if let Node::List(pack) = self.node(argument)? {
                        return Some(Some(pack.len()));
                    }
                }
                Node::List(ref items) => {
                    self.steps_left = self.steps_left.checked_sub(items.len())?;
                    pending.extend(items.iter().rev());
                }
                Node::Form(_, parts) => pending.extend(parts.iter().rev()),
                Node::Member(first, second)
                | Node::Local(first, second)
                | Node::Template(first, second)
                | Node::Signature(first, second)
                | Node::Braced(first, second)
                | Node::MemberPointer { class: first, member: second }
                | Node::Array { length: first, element: second }
                | Node::Function { result: first, parameters: second, .. } => pending.extend([second, first]),
                Node::Qualified(inner, _)
                | Node::Pointer(inner)
                | Node::Reference { to: inner, .. }
                | Node::Literal { of: inner, .. }
                | Node::PackSize(inner)
                | Node::Fold(inner) => pending.push(inner),
                _ => {}
            }
        }
        Some(None)
    }
}
