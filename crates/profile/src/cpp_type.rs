//! Short names for kernels without a label.
//!
//! Kokkos names such a kernel after its functor's type and tag, which can be thousands of characters. The short
//! name keeps the user's class, tag or enclosing function: `md::Compute<md::PairLj<Kokkos::Cuda>, 4>` becomes
//! `Compute<PairLj>`.

/// What is kept beside the name of the class, tag or function. Each level also keeps what those before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// Template arguments that are the user's classes.
    OwnTypes,
    /// Template arguments that are numbers and truth values.
    Values,
    AllTypes,
    Namespaces,
}

/// How GCC, Clang, nvcc and their demanglers write a lambda.
const LAMBDAS: [&str; 6] = ["{lambda(", "<lambda(", "(lambda at ", "'lambda", "$_", "__nv_"];
const UNNAMED_SCOPES: [&str; 2] = ["(anonymous namespace)", "{anonymous}"];
/// Kokkos 4 puts these around the functor of a reduction.
const REDUCTION_WRAPPERS: [&str; 2] = ["CombinedFunctorReducer", "CombinedReductionFunctorWrapper"];
const LIBRARIES: [&str; 4] = ["Kokkos", "std", "desul", "__gnu_cxx"];
#[rustfmt::skip]
const BUILT_IN: [&str; 11] =
    ["void", "bool", "char", "short", "int", "long", "unsigned", "signed", "float", "double", "size_t"];
/// A name of this length may well be a label that only looks like a type, and needs no shortening.
const SHORT_ENOUGH: usize = 32;
const MOST_DEPTH: usize = 3;
/// No name is shown longer.
pub const MOST_CHARACTERS: usize = 80;

/// Whether the name is surely no label that a user wrote.
pub fn is_unlabelled(name: &str) -> bool {
    let is_tagged =
        name.split_once('/').is_some_and(|(functor, tag)| tag.starts_with(&format!("{functor}::")));
    // The Kokkos libraries put template arguments in their own labels.
    let is_template = !name.starts_with("Kokkos") && name.contains('<') && name.contains("Kokkos::");
    let marks = LAMBDAS.iter().chain(&UNNAMED_SCOPES);
    is_tagged || is_template || (name.contains("::") && marks.into_iter().any(|mark| name.contains(mark)))
}

pub fn is_type(name: &str) -> bool {
    let is_library_label = name.starts_with("Kokkos") && !name.contains("::Impl::") && name.len() <= 80;
    let starts_word = |text: &str| text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let is_template = name.contains('<') && !name.split('>').skip(1).any(starts_word);
    let has_form = starts_word(name) && (is_template || (name.contains('/') && name.contains("::")));
    let is_one_word = || split(name, " ").is_some_and(|words| words.len() == 1);
    is_unlabelled(name) || (name.len() > SHORT_ENOUGH && !is_library_label && has_form && is_one_word())
}

/// `None` if the name is no type.
pub fn shorten(name: &str, detail: Detail) -> Option<String> {
    let parts = split(name, "/").filter(|_| is_type(name))?;
    let shorts = parts.iter().enumerate().map(|(at, part)| path(part, detail, 0, at > 0));
    Some(shorts.collect::<Option<Vec<_>>>()?.join("/")).filter(|short| !short.is_empty())
}

/// The name to show for any label, unless another label would get the same one.
pub fn short_name(name: &str) -> String {
    cut(shorten(name, Detail::OwnTypes).as_deref().unwrap_or(name), MOST_CHARACTERS)
}

/// Leaves out the middle of a name that has more than `most` characters.
pub fn cut(name: &str, most: usize) -> String {
    let letters: Vec<_> = name.chars().collect();
    if letters.len() <= most {
        return name.into();
    }
    let (head, tail) = (most / 2, (most - 1) - most / 2);
    letters[..head].iter().chain(&['…']).chain(&letters[letters.len() - tail..]).collect()
}

/// Splits outside all brackets. `None` if they do not pair up.
fn split<'a>(text: &'a str, separator: &str) -> Option<Vec<&'a str>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, letter) in text.char_indices() {
        match letter {
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' => depth = depth.checked_sub(1)?,
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(text[start..at].trim());
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    (depth == 0).then_some(parts)
}

/// `Name<A, B>(int) const` has the name `Name`, and the arguments `A` and `B`.
fn name_and_arguments(segment: &str) -> (&str, Vec<&str>) {
    let (name, rest) = segment.split_at(segment.find(['<', '(']).unwrap_or(segment.len()));
    let mut depth = 0_isize;
    let end = rest.find(|letter| {
        depth += isize::from(letter == '<') - isize::from(letter == '>');
        depth == 0
    });
    let arguments = end.and_then(|end| split(rest.get(1..end)?, ","));
    (name.trim_end_matches(['*', '&', ' ']), arguments.unwrap_or_default())
}

fn lambda(segment: &str) -> Option<String> {
    if let Some(place) = segment.strip_prefix("(lambda at ") {
        return Some(format!("lambda at {}", place.trim_end_matches(')').rsplit('/').next()?));
    }
    let number = match segment.strip_prefix("$_") {
        Some(number) => number,
        None if segment.starts_with("{lambda(") => segment.rsplit_once('#')?.1.trim_end_matches('}'),
        None if segment.starts_with("<lambda(") => "",
        None => segment.strip_prefix("'lambda")?.split('\'').next()?,
    };
    Some(if number.is_empty() { "lambda".into() } else { format!("lambda#{number}") })
}

/// The scopes of a name, without a return type, qualifiers and scopes that say nothing.
fn segments(text: &str) -> Option<Vec<&str>> {
    let text = text.trim_start_matches('&');
    let inner =
        text.strip_prefix('(').and_then(|it| it.strip_suffix(')')).filter(|it| split(it, " ").is_some());
    let text = inner.filter(|_| lambda(text).is_none()).unwrap_or(text);
    let mut segments = Vec::new();
    for segment in split(text, "::")? {
        let mut words = split(segment, " ")?;
        words.retain(|word| {
            !["const", "volatile", "struct", "class", ""].contains(&word.trim_matches(['&', '*']))
        });
        if words.len() > 1 {
            segments.clear();
        }
        segments
            .extend(words.pop().filter(|it| !UNNAMED_SCOPES.contains(it) && !it.starts_with("operator(")));
    }
    Some(segments)
}

fn path(text: &str, detail: Detail, depth: usize, is_tag: bool) -> Option<String> {
    unwrapped(text, detail, depth, is_tag, 0)
}

fn unwrapped(text: &str, detail: Detail, depth: usize, is_tag: bool, wraps: usize) -> Option<String> {
    let segments = segments(text)?;
    let (name, arguments) = name_and_arguments(segments.last()?);
    if REDUCTION_WRAPPERS.contains(&name) && wraps < MOST_DEPTH {
        return unwrapped(arguments.first()?, detail, depth, is_tag, wraps + 1);
    }
    if name.starts_with("__nv_") && depth < MOST_DEPTH {
        // nvcc wraps a lambda in `__nv_dl_tag<TYPE, &FUNCTION, NUMBER>`.
        let tag = arguments.iter().find(|it| it.starts_with("__nv_dl_"))?;
        let arguments = name_and_arguments(tag).1;
        let function = self::segments(arguments.get(1)?)?;
        let number = arguments.iter().rev().find_map(|it| {
            it.trim_start_matches("(unsigned int)").trim_end_matches('u').parse::<u32>().ok()
        })?;
        return Some(scoped(&[&function[..], &[&format!("$_{number}")]].concat(), detail, depth + 1, false));
    }
    Some(scoped(&segments, detail, depth, is_tag))
}

/// A lambda keeps its function and that function's class. A class keeps the templates around it.
fn scoped(segments: &[&str], detail: Detail, depth: usize, is_tag: bool) -> String {
    let first = match segments.iter().position(|it| lambda(it).is_some()) {
        _ if detail == Detail::Namespaces => 0,
        Some(at) => at.saturating_sub(2),
        None => segments.iter().position(|it| !is_tag && it.ends_with('>')).unwrap_or(segments.len() - 1),
    };
    let word = |segment: &&str| {
        lambda(segment).unwrap_or_else(|| {
            let (name, arguments) = name_and_arguments(segment);
            let kept: Vec<_> = arguments.iter().filter_map(|it| argument(it, detail, depth + 1)).collect();
            if kept.is_empty() { name.into() } else { format!("{name}<{}>", kept.join(",")) }
        })
    };
    segments[first..].iter().map(word).collect::<Vec<_>>().join("::")
}

fn argument(text: &str, detail: Detail, depth: usize) -> Option<String> {
    if depth >= MOST_DEPTH {
        return None;
    }
    let value = text.rsplit(')').next().unwrap_or(text);
    if value.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        || ["true", "false"].contains(&value)
    {
        return (detail >= Detail::Values).then(|| value.into());
    }
    let outermost = name_and_arguments(segments(text)?.first()?).0;
    let is_own = !LIBRARIES.contains(&outermost) && !BUILT_IN.contains(&outermost);
    let least = if is_own { Detail::OwnTypes } else { Detail::AllTypes };
    (detail >= least).then(|| path(text, detail, depth, false))?
}
