//! A parsed name. Nodes refer to earlier nodes by position, so a back-reference copies nothing.

pub(super) type Id = u32;

/// Levels of recursion. A template nested in another takes two.
pub(super) const MAX_DEPTH: u32 = 256;

/// The node that prints nothing, for a part that is absent.
pub(super) const NOTHING: Id = 0;

pub(super) struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
    pub root: Id,
}

pub(super) enum Node<'a> {
    Identifier(&'a str),
    Text(&'a str),
    Number(u32),
    /// Fixed text in which `%` stands for the next part, and `$` for it as an operand.
    Form(&'static str, [Id; 3]),
    List(Vec<Id>),
    /// `scope::name`
    Member(Id, Id),
    /// An entity within a function.
    Local(Id, Id),
    /// A name and its ABI tag.
    Tagged(Id, Id),
    /// A constructor, destructor or conversion, whose symbol has no return type.
    Structor(Id),
    /// The type that an operator converts to.
    Conversion(Id),
    /// `head` lists its template parameters, if it declares any.
    Lambda {
        head: Id,
        parameters: Id,
        number: u32,
    },
    /// A template parameter of a lambda: how its name starts, and what comes before the name.
    Declaration(&'static str, Id),
    /// A name and its list of arguments.
    Template(Id, Id),
    TemplateParameter(u32),
    FunctionParameter(u32),
    Expansion(Id),
    /// `sizeof...`
    PackSize(Id),
    /// A fold expression, which names its packs whole.
    Fold(Id),
    Qualified(Id, Qualifiers),
    Pointer(Id),
    Reference {
        to: Id,
        rvalue: bool,
    },
    MemberPointer {
        class: Id,
        member: Id,
    },
    Array {
        length: Id,
        element: Id,
    },
    Function {
        result: Id,
        parameters: Id,
        suffix: Id,
    },
    /// A function's name and its type.
    Signature(Id, Id),
    Literal {
        of: Id,
        negative: bool,
        digits: Id,
    },
    /// A type, or nothing, and a list in braces.
    Braced(Id, Id),
}

/// A set of `const`, `volatile` and `restrict`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Qualifiers(pub u8);

impl Qualifiers {
    /// The codes in mangled order, with their bits.
    pub const CODES: [(&'static str, u8); 3] = [("r", 4), ("V", 2), ("K", 1)];

    pub fn text(self) -> &'static str {
        match self.0 {
            0 => "",
            1 => " const",
            2 => " volatile",
            3 => " const volatile",
            4 => " restrict",
            5 => " const restrict",
            6 => " volatile restrict",
            _ => " const volatile restrict",
        }
    }
}
