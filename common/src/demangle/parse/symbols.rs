//! Whole symbols: functions, variables and what the compiler adds to them.

use super::{Id, NOTHING, Node, Parser, codes};

impl Parser<'_> {
    /// What follows `_Z`, with suffixes such as `.isra.0` and `._omp_fn.1`.
    pub(super) fn symbol(&mut self) -> Option<Id> {
        let mut symbol = self.encoding(true)?;
        while let [b'.', b'a'..=b'z' | b'0'..=b'9' | b'_'] = self.peek() {
            let start = self.rest;
            self.take(1)?;
            self.take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            while let [b'.', b'0'..=b'9'] = self.peek() {
                self.take(1)?;
                self.take_while(u8::is_ascii_digit);
            }
            let suffix = self.text(&start[..start.len() - self.rest.len()]);
            symbol = self.form("% [clone %]", &[symbol, suffix]);
        }
        Some(symbol)
    }

    /// A function or variable. The function around a local name does not show its result.
    pub(super) fn encoding(&mut self, show_result: bool) -> Option<Id> {
        self.deeper(|parser| match parser.peek()[0] {
            b'T' | b'G' => parser.special_symbol(),
            _ => parser.function_or_variable(show_result),
        })
    }

    fn function_or_variable(&mut self, show_result: bool) -> Option<Id> {
        let (name, suffix) = self.name()?;
        if matches!(self.peek()[0], 0 | b'E' | b'.') {
            return Some(if suffix == NOTHING { name } else { self.form("%%", &[name, suffix]) });
        }
        let result = if self.has_result(name) { self.type_()? } else { NOTHING };
        let result = if show_result && !(self.depth > 1 && self.is_local(name)) { result } else { NOTHING };
        let parameters = self.parameters()?;
        let function = self.add(Node::Function { result, parameters, suffix });
        Some(self.add(Node::Signature(name, function)))
    }

    fn is_local(&self, name: Id) -> bool {
        matches!(self.node(name), Node::Local(..))
    }

    /// Only the symbols of function templates have the result's type.
    fn has_result(&self, mut name: Id) -> bool {
        while let Node::Local(_, entity) = *self.node(name) {
            name = entity;
        }
        let Node::Template(mut name, _) = *self.node(name) else { return false };
        if let Node::Member(_, last) = *self.node(name) {
            name = last;
        }
        !matches!(self.node(name), Node::Structor(_) | Node::Conversion(_))
    }

    #[inline(never)]
    fn special_symbol(&mut self) -> Option<Id> {
        if self.eat("TC") {
            let [derived, base, _] = self.parts("t_t")?;
            return Some(self.form("construction vtable for %-in-%", &[base, derived]));
        }
        let (parts, form) = self.eat_from(codes::SPECIAL_SYMBOLS)?;
        let parts = self.parts(parts)?;
        Some(self.form(form, &parts))
    }

    /// Reads one part for each letter. Offsets (`_` and `c`) are not shown, and so not returned.
    pub(super) fn parts(&mut self, letters: &str) -> Option<[Id; 3]> {
        let mut parts = [NOTHING; 3];
        let mut free = parts.iter_mut();
        for letter in letters.bytes() {
            let part = match letter {
                b'a' => self.template_argument()?,
                b'e' => self.expression()?,
                b'f' => self.encoding(true)?,
                b'n' => self.name()?.0,
                b't' => self.type_()?,
                b'u' => self.member_name()?,
                _ => {
                    let offsets = if letter == b'c' { self.eat_from(&[("h", 1), ("v", 2)])? } else { 1 };
                    for _ in 0..offsets {
                        self.eat("n");
                        self.index()?;
                    }
                    continue;
                }
            };
            *free.next()? = part;
        }
        Some(parts)
    }
}
