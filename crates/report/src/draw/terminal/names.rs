//! Shortens long C++ names while keeping what tells them apart.

use kokkoscope_common::text::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const NOISE: [&str; 5] =
    ["Kokkos::Impl::", "Kokkos::Experimental::", "Kokkos::", "std::", "(anonymous namespace)::"];

/// Makes one printable line of at most `width` columns. It gives up, in this order: well-known namespaces,
/// template and function arguments from the innermost outwards, and the middle.
pub fn shorten(name: &str, width: usize) -> String {
    let name = printable(name);
    if name.width() <= width {
        return name.into_owned();
    }
    let plain = NOISE.iter().fold(name.into_owned(), |name, noise| without_scope(&name, noise));
    let mut short = plain.clone();
    for depth in (0..4).rev() {
        if short.width() <= width {
            return short;
        }
        short = fold_brackets(&plain, depth).unwrap_or(short);
    }
    // In Kokkos's own kernels, the view's label is what matters.
    if short.width() > width {
        short = short.replace("View::initialization [", "init [").replace("] via memset", "]");
    }
    cut_middle(short, width)
}

/// Removes a namespace. The end of a longer word, as in `PairKokkos::`, stays.
fn without_scope(name: &str, scope: &str) -> String {
    let mut parts = name.split(scope);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |short, part| {
        let is_in_word = short.ends_with(|last: char| last.is_alphanumeric() || last == '_');
        short + if is_in_word { scope } else { "" } + part
    })
}

/// Replaces what is inside more than `most` brackets. Returns `None` if they do not pair up, as in `a < b`.
fn fold_brackets(name: &str, most: usize) -> Option<String> {
    let (mut short, mut depth) = (String::new(), 0_usize);
    for c in name.chars() {
        if matches!(c, '>' | ')') {
            depth = depth.checked_sub(1)?;
        }
        if depth <= most {
            short.push(c);
        } else if !short.ends_with('…') {
            short.push('…');
        }
        depth += usize::from(matches!(c, '<' | '('));
    }
    (depth == 0).then_some(short)
}

fn cut_middle(name: String, width: usize) -> String {
    if name.width() <= width {
        return name;
    }
    let room = width.saturating_sub(1);
    let head = prefix(name.chars(), room - room / 2);
    let tail = prefix(name.chars().rev(), room / 2);
    let tail: String = tail.chars().rev().collect();
    format!("{}…{}", head.trim_end_matches('…'), tail.trim_start_matches('…'))
}

/// Takes as many characters as fit in `width` columns.
pub(super) fn prefix(text: impl Iterator<Item = char>, width: usize) -> String {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0).max(1);
        used <= width
    };
    text.take_while(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_functor_and_its_tag_outlive_the_arguments() {
        let pair = "PairLJ<Kokkos::Cuda, Kokkos::View<double*, Kokkos::LayoutLeft>>";
        let name = format!("{pair}/TagCompute<1>");
        assert_eq!(shorten(&name, 100), name);
        assert_eq!(shorten(&name, 60), "PairLJ<Cuda, View<double*, LayoutLeft>>/TagCompute<1>");
        assert_eq!(shorten(&name, 40), "PairLJ<Cuda, View<…>>/TagCompute<1>");
        assert_eq!(shorten(&name, 25), "PairLJ<…>/TagCompute<…>");
        assert_eq!(shorten(&name, 11), "PairL…te<…>");
    }

    #[test]
    fn an_initialization_keeps_its_view() {
        assert_eq!(shorten("Kokkos::View::initialization [density] via memset", 30), "init [density]");
        assert_eq!(
            shorten("Kokkos::View::initialization [MdKokkos::f] via memset", 30),
            "init [MdKokkos::f]"
        );
    }

    #[test]
    fn wide_characters_and_escape_codes_are_measured_as_shown() {
        assert_eq!(shorten("核核核核核核", 9), "核核…核核");
        assert_eq!(shorten("\x1b[2J", 20), "\\x1b[2J");
        assert_eq!(shorten("all x < limit in the domain", 15), "all x <… domain");
    }
}
