//! Reads a mangled name from left to right. Each byte is read once and makes at most a few nodes.

mod codes;
mod expressions;
mod names;
mod symbols;
mod types;

use super::tree::{Id, MAX_DEPTH, NOTHING, Node, Tree};

/// The tree of a whole `_Z` symbol or type name.
pub(super) fn parse(mangled: &str) -> Option<Tree<'_>> {
    // Compilers write the scope in `A::b` in two ways that look alike at first.
    Parser::whole(mangled, true).or_else(|| Parser::whole(mangled, false))
}

struct Parser<'a> {
    rest: &'a str,
    nodes: Vec<Node<'a>>,
    /// What `S_`, `S0_` and so on refer to.
    substitutions: Vec<Id>,
    /// The name that a constructor or destructor repeats.
    last_identifier: Id,
    /// Template arguments after the type of a conversion belong to the operator.
    in_conversion: bool,
    /// Whether the scope of a dependent name is a list that ends in `E`, or one type.
    scopes_are_lists: bool,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn whole(mangled: &'a str, scopes_are_lists: bool) -> Option<Tree<'a>> {
        let mut parser = Parser {
            rest: mangled,
            nodes: vec![Node::Text("")],
            substitutions: Vec::new(),
            last_identifier: NOTHING,
            in_conversion: false,
            scopes_are_lists,
            depth: 0,
        };
        let root = if parser.eat("_Z") { parser.symbol() } else { parser.type_() }?;
        parser.rest.is_empty().then_some(Tree { nodes: parser.nodes, root })
    }

    /// Every cycle in the grammar passes through here.
    #[inline(always)]
    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Option<Id>) -> Option<Id> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let id = read(self);
        self.depth -= 1;
        id
    }

    /// The next two bytes, with zeros past the end.
    fn peek(&self) -> [u8; 2] {
        [0, 1].map(|at| self.rest.as_bytes().get(at).copied().unwrap_or(0))
    }

    fn take(&mut self, bytes: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(bytes)?;
        self.rest = rest;
        Some(taken)
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(wanted).count()).unwrap_or_default()
    }

    fn eat(&mut self, code: &str) -> bool {
        self.rest.starts_with(code) && self.take(code.len()).is_some()
    }

    fn expect(&mut self, code: &str) -> Option<()> {
        self.eat(code).then_some(())
    }

    /// What a table has for the code that comes next.
    fn eat_from<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(code, _)| self.eat(code)).map(|&(_, meaning)| meaning)
    }

    fn number(&mut self) -> Option<u32> {
        self.take_while(u8::is_ascii_digit).parse().ok().filter(|&number| number < u32::MAX / 2)
    }

    /// `_` is 0, `0_` is 1, and so on.
    fn index(&mut self) -> Option<u32> {
        let index = if self.peek()[0] == b'_' { 0 } else { self.number()? + 1 };
        self.expect("_").map(|()| index)
    }

    fn list_until(&mut self, end: &str, item: fn(&mut Self) -> Option<Id>) -> Option<Id> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
        }
        Some(self.add(Node::List(items)))
    }

    fn node(&self, id: Id) -> &Node<'a> {
        &self.nodes[id as usize]
    }

    fn add(&mut self, node: Node<'a>) -> Id {
        self.nodes.push(node);
        self.nodes.len() as Id - 1
    }

    fn text(&mut self, text: &'a str) -> Id {
        self.add(Node::Text(text))
    }

    fn form(&mut self, form: &'static str, parts: &[Id]) -> Id {
        self.add(Node::Form(form, [0, 1, 2].map(|at| parts.get(at).copied().unwrap_or(NOTHING))))
    }

    fn substitutable(&mut self, id: Id) -> Id {
        self.substitutions.push(id);
        id
    }
}
