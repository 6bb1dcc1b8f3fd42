//! The fixed codes of the Itanium C++ ABI, with GNU's spelling of each.

/// Types that are never the target of a back-reference.
#[rustfmt::skip]
pub(super) const BUILTIN_TYPES: &[(&str, &str)] = &[
    ("i", "int"), ("d", "double"), ("v", "void"), ("m", "unsigned long"), ("l", "long"),
    ("j", "unsigned int"), ("b", "bool"), ("f", "float"), ("c", "char"), ("a", "signed char"),
    ("h", "unsigned char"), ("s", "short"), ("t", "unsigned short"), ("x", "long long"),
    ("y", "unsigned long long"), ("n", "__int128"), ("o", "unsigned __int128"), ("e", "long double"),
    ("g", "__float128"), ("w", "wchar_t"), ("z", "..."), ("Da", "auto"), ("Dc", "decltype(auto)"),
    ("Dn", "decltype(nullptr)"), ("Du", "char8_t"), ("Ds", "char16_t"), ("Di", "char32_t"), ("Dh", "half"),
    ("Df", "decimal32"), ("Dd", "decimal64"), ("De", "decimal128"), ("DF16_", "_Float16"),
    ("DF32_", "_Float32"), ("DF64_", "_Float64"), ("DF128_", "_Float128"), ("DF32x", "_Float32x"),
    ("DF64x", "_Float64x"), ("DF16b", "std::bfloat16_t"),
];

/// Short forms of standard classes: the constructor's name and the class's.
#[rustfmt::skip]
pub(super) const STANDARD_CLASSES: &[(&str, (&str, &str))] = &[
    ("Sa", ("allocator", "std::allocator")), ("Sb", ("basic_string", "std::basic_string")),
    ("Ss", ("basic_string", "std::basic_string<char, std::char_traits<char>, std::allocator<char> >")),
    ("Si", ("basic_istream", "std::basic_istream<char, std::char_traits<char> >")),
    ("So", ("basic_ostream", "std::basic_ostream<char, std::char_traits<char> >")),
    ("Sd", ("basic_iostream", "std::basic_iostream<char, std::char_traits<char> >")),
];

/// Operators with one operand.
#[rustfmt::skip]
pub(super) const UNARY_OPERATORS: &[(&str, &str)] = &[
    ("ps", "+"), ("ng", "-"), ("ad", "&"), ("de", "*"), ("co", "~"), ("nt", "!"), ("pp", "++"),
    ("mm", "--"),
];

/// Operators with two operands.
#[rustfmt::skip]
pub(super) const BINARY_OPERATORS: &[(&str, &str)] = &[
    ("pl", "+"), ("mi", "-"), ("ml", "*"), ("dv", "/"), ("rm", "%"), ("an", "&"), ("or", "|"), ("eo", "^"),
    ("ls", "<<"), ("rs", ">>"), ("aS", "="), ("pL", "+="), ("mI", "-="), ("mL", "*="), ("dV", "/="),
    ("rM", "%="), ("aN", "&="), ("oR", "|="), ("eO", "^="), ("lS", "<<="), ("rS", ">>="), ("eq", "=="),
    ("ne", "!="), ("lt", "<"), ("gt", ">"), ("le", "<="), ("ge", ">="), ("ss", "<=>"), ("aa", "&&"),
    ("oo", "||"), ("cm", ","), ("pm", "->*"), ("pt", "->"), ("ds", ".*"),
];

/// The other operators that a class can define.
#[rustfmt::skip]
pub(super) const OTHER_OPERATORS: &[(&str, &str)] = &[
    ("cl", "()"), ("ix", "[]"), ("nw", " new"), ("na", " new[]"), ("dl", " delete"), ("da", " delete[]"),
    ("aw", " co_await"),
];

/// Expressions: the parts that follow the code (see `Parser::parts`), and their form.
#[rustfmt::skip]
pub(super) const EXPRESSIONS: &[(&str, (&str, &str))] = &[
    ("pp_", ("e", "++$")), ("mm_", ("e", "--$")), ("pp", ("e", "$++")), ("mm", ("e", "$--")),
    ("gt", ("ee", "($>$)")), ("ix", ("ee", "$[%]")), ("qu", ("eee", "$?$ : $")), ("dt", ("eu", "$.$")),
    ("pt", ("eu", "$->$")), ("st", ("t", "sizeof (%)")), ("sz", ("e", "sizeof $")),
    ("at", ("t", "alignof (%)")), ("az", ("e", "alignof $")), ("sc", ("te", "static_cast<%>(%)")),
    ("dc", ("te", "dynamic_cast<%>(%)")), ("cc", ("te", "const_cast<%>(%)")),
    ("rc", ("te", "reinterpret_cast<%>(%)")), ("ti", ("t", "typeid (%)")), ("te", ("e", "typeid $")),
    ("nx", ("e", "noexcept (%)")), ("tw", ("e", "throw $")), ("tr", ("", "throw")), ("gs", ("e", "::%")),
    ("dl", ("e", "delete $")), ("da", ("e", "delete[] $")), ("aw", ("e", "co_await $")),
    ("di", ("ue", ".%=$")), ("dx", ("ee", "[%]=$")), ("fpT", ("", "this")),
];

/// Symbols that the compiler makes for its own use, in the same way.
#[rustfmt::skip]
pub(super) const SPECIAL_SYMBOLS: &[(&str, (&str, &str))] = &[
    ("TV", ("t", "vtable for %")), ("TT", ("t", "VTT for %")), ("TI", ("t", "typeinfo for %")),
    ("TS", ("t", "typeinfo name for %")), ("TH", ("n", "TLS init function for %")),
    ("TW", ("n", "TLS wrapper function for %")), ("TA", ("a", "template parameter object for %")),
    ("GV", ("n", "guard variable for %")), ("GTt", ("f", "transaction clone for %")),
    ("GTn", ("f", "non-transaction clone for %")), ("Th", ("_f", "non-virtual thunk to %")),
    ("Tv", ("__f", "virtual thunk to %")), ("Tc", ("ccf", "covariant return thunk to %")),
];
