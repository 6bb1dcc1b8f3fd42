//! Names: plain, nested in a scope, or local to a function.

use super::{Id, NOTHING, Node, Parser, codes};

impl Parser<'_> {
    /// A name, and what follows the parameters if it names a method, such as ` const`.
    pub(super) fn name(&mut self) -> Option<(Id, Id)> {
        if self.eat("N") {
            let suffix = self.method_suffix();
            return Some((self.path(true)?, suffix));
        }
        if self.eat("Z") {
            return self.local_name();
        }
        let is_known = self.peek()[0] == b'S' && self.peek() != *b"St";
        let name = if is_known { self.substitution()? } else { self.unscoped_name()? };
        if !is_known && self.peek()[0] == b'I' {
            self.substitutable(name);
        }
        Some((self.with_arguments(name)?, NOTHING))
    }

    #[inline(never)]
    fn unscoped_name(&mut self) -> Option<Id> {
        let scope = if self.eat("St") { self.text("std") } else { NOTHING };
        self.name_in(scope)
    }

    #[inline(never)]
    fn method_suffix(&mut self) -> Id {
        let qualifiers = self.qualifiers().text();
        let reference = self.eat_from(&[("R", "% &"), ("O", "% &&")]);
        let suffix = if qualifiers.is_empty() { NOTHING } else { self.text(qualifiers) };
        reference.map_or(suffix, |form| self.form(form, &[suffix]))
    }

    /// The parts of `a::b<c>::d`, up to and with the closing `E`.
    pub(super) fn path(&mut self, scopes_are_substitutable: bool) -> Option<Id> {
        let mut path = match self.peek() {
            [b'S', b't'] => self.take(2).map(|_| self.text("std"))?,
            [b'S', _] => self.substitution()?,
            _ => NOTHING,
        };
        loop {
            path = match self.peek() {
                [b'I', _] if path != NOTHING => self.with_arguments(path)?,
                [b'T', _] if path == NOTHING => self.template_parameter()?,
                [b'D', b't' | b'T'] if path == NOTHING => self.type_()?,
                // Marks the variable whose initializer holds a lambda.
                [b'M', _] => {
                    self.take(1)?;
                    continue;
                }
                _ => self.name_in(path)?,
            };
            if self.eat("E") {
                return Some(path);
            }
            if scopes_are_substitutable {
                self.substitutable(path);
            }
        }
    }

    #[inline(never)]
    fn local_name(&mut self) -> Option<(Id, Id)> {
        let mut function = self.encoding(false)?;
        self.expect("E")?;
        if self.eat("d") {
            let number = self.index()? + 1;
            let number = self.add(Node::Number(number));
            function = self.form("%::{default arg#%}", &[function, number]);
        }
        let mut suffix = NOTHING;
        let entity = self.deeper(|parser| {
            let entity;
            (entity, suffix) =
                if parser.eat("s") { (parser.text("string literal"), NOTHING) } else { parser.name()? };
            Some(entity)
        })?;
        self.skip_discriminator()?;
        Some((self.add(Node::Local(function, entity)), suffix))
    }

    /// The number that tells apart equal names in one function is not shown.
    fn skip_discriminator(&mut self) -> Option<()> {
        match self.peek() {
            [b'_', b'0'..=b'9'] => self.take(2).map(drop),
            [b'_', b'_'] => self.take(2).and_then(|_| self.index()).map(drop),
            _ => Some(()),
        }
    }

    /// One name without `::`, as a member of `scope` if there is one.
    #[inline(never)]
    pub(super) fn name_in(&mut self, scope: Id) -> Option<Id> {
        let mut name = match self.peek() {
            [b'1'..=b'9', _] => self.identifier()?,
            [b'L', _] => {
                self.take(1)?;
                let name = self.identifier()?;
                self.skip_discriminator().map(|()| name)?
            }
            [b'C' | b'D', _] => self.structor()?,
            [b'U', _] => self.unnamed_type()?,
            _ => self.operator_name()?,
        };
        let class = self.last_identifier;
        while self.eat("B") {
            let tag = self.identifier()?;
            name = self.add(Node::Tagged(name, tag));
        }
        self.last_identifier = class;
        Some(if scope == NOTHING { name } else { self.add(Node::Member(scope, name)) })
    }

    pub(super) fn identifier(&mut self) -> Option<Id> {
        let length = self.number()?;
        let text = self.take(length as usize).filter(|text| !text.is_empty())?;
        let is_anonymous = matches!(text.strip_prefix("_GLOBAL_").map(str::as_bytes), Some([_, b'N', ..]));
        self.last_identifier =
            self.add(Node::Identifier(if is_anonymous { "(anonymous namespace)" } else { text }));
        Some(self.last_identifier)
    }

    fn structor(&mut self) -> Option<Id> {
        let form = match self.take(2)?.as_bytes() {
            [b'C', b'1'..=b'5'] => "%",
            [b'D', b'0'..=b'5'] => "~%",
            // An inherited constructor, which is named after the base class.
            b"CI" => self.take(1).and_then(|_| self.type_()).map(|_| "%")?,
            _ => return None,
        };
        let class = Some(self.last_identifier).filter(|&class| class != NOTHING)?;
        let name = self.form(form, &[class]);
        Some(self.add(Node::Structor(name)))
    }

    fn unnamed_type(&mut self) -> Option<Id> {
        if self.eat("Ut") {
            let number = self.index()? + 1;
            let number = self.add(Node::Number(number));
            let name = self.form("{unnamed type#%}", &[number]);
            return Some(self.substitutable(name));
        }
        self.expect("Ul")?;
        let mut head = Vec::new();
        while let [b'T', b'y' | b'n' | b't' | b'p'] = self.peek() {
            head.push(self.declaration()?);
        }
        let head = if head.is_empty() { NOTHING } else { self.add(Node::List(head)) };
        let parameters = self.parameters()?;
        self.expect("E")?;
        let number = self.index()? + 1;
        Some(self.add(Node::Lambda { head, parameters, number }))
    }

    /// A template parameter of a lambda, as in `[]<class T, int n>`.
    #[inline(never)]
    fn declaration(&mut self) -> Option<Id> {
        self.deeper(|parser| {
            let is_pack = parser.eat("Tp");
            let (name, kind) = match parser.take(2)? {
                "Ty" => ("$T", parser.text("typename")),
                "Tn" => ("$N", parser.type_()?),
                "Tt" => {
                    let parameters = parser.list_until("E", Self::declaration)?;
                    ("$TT", parser.form("template<%> class", &[parameters]))
                }
                _ => return None,
            };
            let kind = if is_pack { parser.form("%...", &[kind]) } else { kind };
            Some(parser.add(Node::Declaration(name, kind)))
        })
    }

    fn operator_name(&mut self) -> Option<Id> {
        self.eat("on");
        if self.eat("cv") {
            let outer = std::mem::replace(&mut self.in_conversion, true);
            let target = self.type_()?;
            self.in_conversion = outer;
            return Some(self.add(Node::Conversion(target)));
        }
        if self.eat("li") {
            let suffix = self.identifier()?;
            return Some(self.form("operator\"\" %", &[suffix]));
        }
        let tables = [codes::OTHER_OPERATORS, codes::BINARY_OPERATORS, codes::UNARY_OPERATORS];
        let sign = tables.into_iter().find_map(|table| self.eat_from(table))?;
        let sign = self.text(sign);
        Some(self.form("operator%", &[sign]))
    }

    /// A back-reference, or the short form of a standard class.
    #[inline(never)]
    pub(super) fn substitution(&mut self) -> Option<Id> {
        if let Some((constructor, class)) = self.eat_from(codes::STANDARD_CLASSES) {
            self.last_identifier = self.text(constructor);
            return Some(self.text(class));
        }
        self.expect("S")?;
        let position = match self.take_while(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()) {
            "" => 0,
            digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
        };
        self.expect("_")?;
        self.substitutions.get(position).copied()
    }
}
