//! Tells a label that a person typed, such as `2nd`, from a global functor, such as `4Axpy`.

/// Words that people put after a number, and whose length can be that number.
#[rustfmt::skip]
const COUNTED: &[&str] = &[
    "bit", "bits", "body", "byte", "bytes", "cell", "cells", "color", "colour", "core", "cores", "cpu", "cpus",
    "dim", "dims", "dof", "dofs", "fold", "gpu", "gpus", "iter", "iters", "layer", "layers", "level", "levels",
    "loop", "loops", "node", "nodes", "pass", "phase", "point", "points", "pts", "rank", "ranks", "stage",
    "stages", "step", "steps", "thread", "threads", "way",
];

/// Whether the label should stay as it is, even if it follows the grammar of mangled names.
pub(super) fn by_a_person(label: &str) -> bool {
    let in_symbols = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '.' | '/' | '*');
    !label.chars().all(in_symbols) || label.split('/').all(is_number_and_word)
}

fn is_number_and_word(part: &str) -> bool {
    let word = part.trim_start_matches(|c: char| c.is_ascii_digit());
    let Ok(number) = part[..part.len() - word.len()].parse::<usize>() else { return false };
    if number != word.len() {
        return false;
    }
    // `thOrder` and `th_step` start with the word `th`; `thermo` does not.
    let starts_with_word = |first: &str| {
        word.strip_prefix(first).is_some_and(|rest| rest == "order" || !rest.starts_with(char::is_lowercase))
    };
    let is_ordinal = starts_with_word(if number == 3 { "rd" } else { "th" });
    let is_dimension = number == 3 && (starts_with_word("d") || word.starts_with("D_"));
    let is_product = word.strip_prefix('x').is_some_and(|rest| rest.starts_with(char::is_numeric));
    word.chars().count() <= 2
        || word.contains(['.', '*'])
        || is_ordinal
        || is_dimension
        || is_product
        || COUNTED.iter().any(|counted| counted.eq_ignore_ascii_case(word))
}
