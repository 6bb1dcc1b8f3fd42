//! Values of template arguments, and the expressions in `decltype` and `enable_if`.

use super::{Id, NOTHING, Node, Parser, codes};

impl Parser<'_> {
    #[inline(never)]
    pub(super) fn expression(&mut self) -> Option<Id> {
        self.deeper(|parser| {
            if let Some((parts, form)) = parser.eat_from(codes::EXPRESSIONS) {
                let parts = parser.parts(parts)?;
                return Some(parser.form(form, &parts));
            }
            match parser.peek() {
                [b'L', _] => parser.literal(),
                [b'T', _] => parser.template_parameter(),
                [b'1'..=b'9', _] | [b'o', b'n'] => parser.member_name(),
                [b's', b'r'] => parser.dependent_name(),
                [b'f', b'L'] if parser.rest.as_bytes().get(2).is_some_and(u8::is_ascii_digit) => {
                    parser.operation()
                }
                [b'f', b'l' | b'r' | b'L' | b'R'] => parser.fold(),
                _ => parser.operation(),
            }
        })
    }

    #[inline(never)]
    fn literal(&mut self) -> Option<Id> {
        self.expect("L")?;
        let literal = if self.eat("_Z") || self.eat("Z") {
            self.encoding(true)?
        } else {
            let of = self.type_()?;
            let negative = self.eat("n");
            match self.take_while(|&byte| byte != b'E') {
                "" if matches!(self.node(of), Node::Text("decltype(nullptr)")) => of,
                "" => return None,
                digits => {
                    let digits = self.text(digits);
                    self.add(Node::Literal { of, negative, digits })
                }
            }
        };
        self.expect("E").map(|()| literal)
    }

    /// What follows `.` or `->`.
    pub(super) fn member_name(&mut self) -> Option<Id> {
        if matches!(&self.peek(), b"gs" | b"sr") {
            return self.expression();
        }
        let name = self.name_in(NOTHING)?;
        self.with_arguments(name)
    }

    #[inline(never)]
    fn dependent_name(&mut self) -> Option<Id> {
        self.expect("sr")?;
        let is_list = self.scopes_are_lists && self.peek()[0].is_ascii_digit();
        let scope = if is_list { self.path(false)? } else { self.type_()? };
        let name = self.name_in(scope)?;
        self.with_arguments(name)
    }

    #[inline(never)]
    fn fold(&mut self) -> Option<Id> {
        let code = self.take(2)?;
        let sign = self.eat_from(codes::BINARY_OPERATORS)?;
        let sign = self.text(sign);
        let first = self.expression()?;
        let fold = match code {
            "fl" => self.form("(...%$)", &[sign, first]),
            "fr" => self.form("($%...)", &[first, sign]),
            _ => {
                let (middle, second) = (self.form("%...%", &[sign, sign]), self.expression()?);
                self.form("($%$)", &[first, middle, second])
            }
        };
        Some(self.add(Node::Fold(fold)))
    }

    #[inline(never)]
    fn operation(&mut self) -> Option<Id> {
        if let Some(sign) = self.eat_from(codes::BINARY_OPERATORS) {
            let parts = [self.expression()?, self.text(sign), self.expression()?];
            return Some(self.form("$%$", &parts));
        }
        if let Some(sign) = self.eat_from(codes::UNARY_OPERATORS) {
            let operand = self.expression()?;
            let parts = [self.text(sign), self.without_parameters(operand)];
            return Some(self.form("%$", &parts));
        }
        let node = match self.take(2)? {
            code @ ("fp" | "fL") => {
                // `fL` also counts the lists of parameters between the use and the declaration.
                if code == "fL" {
                    self.number()?;
                    self.expect("p")?;
                }
                self.qualifiers();
                Node::FunctionParameter(self.index()? + 1)
            }
            "sp" => Node::Expansion(self.expression()?),
            "sZ" => Node::PackSize(self.expression()?),
            "il" => Node::Braced(NOTHING, self.list_until("E", Self::expression)?),
            "tl" => Node::Braced(self.type_()?, self.list_until("E", Self::expression)?),
            "cl" => {
                let callee = self.expression()?;
                let callee = if let Node::Signature(name, _) = *self.node(callee) { name } else { callee };
                Node::Form("$(%)", [callee, self.list_until("E", Self::expression)?, NOTHING])
            }
            "cv" => {
                let target = self.type_()?;
                let value =
                    if self.eat("_") { self.list_until("E", Self::expression) } else { self.expression() };
                Node::Form("(%)$", [target, value?, NOTHING])
            }
            "nw" | "na" => return self.new_expression(),
            _ => return None,
        };
        Some(self.add(node))
    }

    fn new_expression(&mut self) -> Option<Id> {
        let is_placed = self.peek()[0] != b'_';
        let place = self.list_until("_", Self::expression)?;
        let made = self.type_()?;
        let initializer = if self.eat("E") {
            NOTHING
        } else if self.eat("pi") {
            let arguments = self.list_until("E", Self::expression)?;
            self.form("(%)", &[arguments])
        } else {
            self.expression()?
        };
        Some(self.form(if is_placed { "new (%) %%" } else { "new %%%" }, &[place, made, initializer]))
    }

    /// GNU writes `&A::f` for a plain function in a scope, and the whole signature for any other.
    fn without_parameters(&self, operand: Id) -> Id {
        let Node::Signature(name, function) = *self.node(operand) else { return operand };
        match (self.node(name), self.node(function)) {
            (Node::Member(..), Node::Function { suffix: NOTHING, .. }) => name,
            _ => operand,
        }
    }
}
