//! A symbol as the name that its author knows the function by.

use kokkoscope_common::Label;

/// `None` for a lambda whose debug information names no function around it.
pub fn readable(symbol: &[u8]) -> Option<String> {
    let mangled = symbol.starts_with(b"_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let name = mangled.and_then(|it| it.demangle_with_options(&options).ok());
    Some(without_arguments(&name.unwrap_or_else(|| Label::new(symbol).name())))
        .filter(|it| it != "operator()")
}

/// `solve<View<double*>>(int)::{lambda(int)#1}::operator() const` is `solve`: the line says the rest.
fn without_arguments(name: &str) -> String {
    let (name, mut short, mut depth) =
        (name.replace("(anonymous namespace)::", "").replace("[abi:cxx11]", ""), String::new(), 0_usize);
    for (at, letter) in name.char_indices() {
        match letter {
            _ if depth == 0 && short.ends_with("operator") && !letter.is_alphanumeric() && letter != '_' => {
                return short + if letter == '(' { "()" } else { name[at..].trim_end_matches(" const") };
            }
            '{' if depth == 0 && short.ends_with("::") => break,
            // What comes before a space is the return type.
            ' ' if depth == 0 && !name[at..].starts_with(" const") && !name[at..].starts_with(" [") => {
                short.clear()
            }
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => short.push(letter),
            _ => {}
        }
    }
    short.trim_end_matches("::").trim_end_matches(" const").into()
}

#[test]
fn a_function_is_named_without_its_arguments() {
    for (name, short) in [
        ("sum<View<double*, A<B> > >(View<double*>)::{lambda(int, double&)#1}::operator() const", "sum"),
        ("md::Pair<Gpu>::operator()<1, true> const", "md::Pair::operator()"),
        ("(anonymous namespace)::Grid<3>::operator<< const", "Grid::operator<<"),
        ("std::enable_if<(0)==(1), void>::type soa::copy<2>(int)", "soa::copy"),
        ("Mesh::operator_count const", "Mesh::operator_count"),
    ] {
        assert_eq!(without_arguments(name), short);
    }
}
