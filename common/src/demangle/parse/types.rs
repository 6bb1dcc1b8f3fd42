//! Types and template arguments.

use super::{Id, NOTHING, Node, Parser, codes};
use crate::demangle::tree::Qualifiers;

impl Parser<'_> {
    pub(super) fn type_(&mut self) -> Option<Id> {
        self.deeper(|parser| {
            let new = match parser.peek() {
                [b'1'..=b'9' | b'N' | b'Z', _] | [b'S', b't'] => parser.name()?.0,
                [b'S', _] => {
                    let known = parser.substitution()?;
                    if parser.peek()[0] != b'I' {
                        return Some(known);
                    }
                    parser.with_arguments(known)?
                }
                _ => match parser.eat_from(codes::BUILTIN_TYPES) {
                    Some(builtin) => return Some(parser.text(builtin)),
                    None => parser.compound_type()?,
                },
            };
            Some(parser.substitutable(new))
        })
    }

    #[inline(never)]
    fn compound_type(&mut self) -> Option<Id> {
        let qualifiers = self.qualifiers();
        let node = match self.peek() {
            [b'F', _] | [b'D', b'o' | b'O'] => return self.function_type(qualifiers),
            _ if qualifiers != Qualifiers::default() => Node::Qualified(self.type_()?, qualifiers),
            [b'T', _] => return self.parameter_type(),
            _ if self.eat("P") => Node::Pointer(self.type_()?),
            _ if self.eat("R") => Node::Reference { to: self.type_()?, rvalue: false },
            _ if self.eat("O") => Node::Reference { to: self.type_()?, rvalue: true },
            _ if self.eat("M") => Node::MemberPointer { class: self.type_()?, member: self.type_()? },
            _ if self.eat("A") => Node::Array { length: self.length()?, element: self.type_()? },
            _ if self.eat("Dp") => Node::Expansion(self.type_()?),
            _ => return self.rare_type(),
        };
        Some(self.add(node))
    }

    #[inline(never)]
    fn rare_type(&mut self) -> Option<Id> {
        if self.eat("u") {
            return self.identifier();
        }
        let (form, parts) = if self.eat("Dt") || self.eat("DT") {
            let expression = self.expression()?;
            self.expect("E")?;
            ("decltype (%)", [expression, NOTHING])
        } else if self.eat("Dv") {
            let length = self.length()?;
            ("% __vector(%)", [self.type_()?, length])
        } else if self.eat("U") {
            let qualifier = self.identifier()?;
            let qualifier = self.with_arguments(qualifier)?;
            ("% %", [self.type_()?, qualifier])
        } else {
            (self.eat_from(&[("C", "% _Complex"), ("G", "% _Imaginary")])?, [self.type_()?, NOTHING])
        };
        Some(self.form(form, &parts))
    }

    pub(super) fn qualifiers(&mut self) -> Qualifiers {
        Qualifiers(Qualifiers::CODES.iter().filter(|(code, _)| self.eat(code)).map(|(_, bit)| bit).sum())
    }

    fn length(&mut self) -> Option<Id> {
        let length = match self.take_while(u8::is_ascii_digit) {
            "" if self.peek()[0] != b'_' => self.expression()?,
            digits => self.text(digits),
        };
        self.expect("_").map(|()| length)
    }

    #[inline(never)]
    fn function_type(&mut self, qualifiers: Qualifiers) -> Option<Id> {
        let exceptions = if self.eat("DO") {
            let condition = self.list_until("E", Self::expression)?;
            self.form(" noexcept(%)", &[condition])
        } else if self.eat("Do") {
            self.text(" noexcept")
        } else {
            NOTHING
        };
        self.expect("F")?;
        // `extern "C"` is not shown.
        self.eat("Y");
        let result = self.type_()?;
        let parameters = self.parameters()?;
        let form = self.eat_from(&[("E", "%%"), ("RE", "%% &"), ("OE", "%% &&")])?;
        let qualifiers = self.text(qualifiers.text());
        let suffix = self.form(form, &[exceptions, qualifiers]);
        Some(self.add(Node::Function { result, parameters, suffix }))
    }

    /// One type or more. A lone `void` stands for none.
    pub(super) fn parameters(&mut self) -> Option<Id> {
        let mut types = vec![self.type_()?];
        while !matches!(self.peek(), [0 | b'E' | b'.', _] | [b'R' | b'O', b'E']) {
            types.push(self.type_()?);
        }
        if matches!(types[..], [only] if matches!(self.node(only), Node::Text("void"))) {
            types.clear();
        }
        Some(self.add(Node::List(types)))
    }

    fn parameter_type(&mut self) -> Option<Id> {
        let parameter = self.template_parameter()?;
        if self.in_conversion || self.peek()[0] != b'I' {
            return Some(parameter);
        }
        self.substitutable(parameter);
        self.with_arguments(parameter)
    }

    pub(super) fn template_parameter(&mut self) -> Option<Id> {
        self.expect("T")?;
        let position = self.index()?;
        Some(self.add(Node::TemplateParameter(position)))
    }

    /// The name with the template arguments that follow it, if any do.
    pub(super) fn with_arguments(&mut self, name: Id) -> Option<Id> {
        if !self.eat("I") {
            return Some(name);
        }
        let outer = (self.last_identifier, std::mem::take(&mut self.in_conversion));
        let arguments = self.list_until("E", Self::template_argument)?;
        (self.last_identifier, self.in_conversion) = outer;
        Some(self.add(Node::Template(name, arguments)))
    }

    pub(super) fn template_argument(&mut self) -> Option<Id> {
        self.deeper(|parser| match parser.peek() {
            [b'L', _] => parser.expression(),
            [b'X', _] => {
                parser.take(1)?;
                let expression = parser.expression()?;
                parser.expect("E").map(|()| expression)
            }
            [b'I' | b'J', _] => {
                parser.take(1)?;
                parser.list_until("E", Self::template_argument)
            }
            // Clang declares the type of a value parameter before its argument.
            [b'T', b'n'] => {
                parser.take(2)?;
                parser.type_()?;
                parser.template_argument()
            }
            _ => parser.type_(),
        })
    }
}
