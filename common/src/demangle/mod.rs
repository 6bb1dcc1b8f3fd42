//! Turns `typeid` names and symbols into the spelling of GNU `c++filt -t`.
//!
//! `parse` reads the Itanium C++ ABI's grammar into a `tree`, and `print` spells that tree. Any
//! label comes here, so the parser never backtracks and the printer works on a budget. The
//! `cpp_demangle` crate does backtrack, and needs seconds for some labels of 50 bytes.

mod parse;
mod print;
#[cfg(test)]
mod tests;
mod tree;
mod typed;

use crate::runtime::own_stack::on_own_stack;
use std::borrow::Cow;

const MAX_LABEL_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 1 << 20;
/// Back-references let a short label stand for a name that is exponentially longer.
const MAX_GROWTH: usize = 1024;

/// The readable form of a label. A user's own label comes back as it is.
pub fn demangle(label: &str) -> Cow<'_, str> {
    // A name that reads as mangled itself would change again when a saved report is read back.
    match readable(label).filter(|name| readable(name).is_none()) {
        Some(name) => Cow::Owned(name),
        None => Cow::Borrowed(label),
    }
}

fn readable(label: &str) -> Option<String> {
    if label.len() > MAX_LABEL_BYTES || typed::by_a_person(label) {
        return None;
    }
    if label.starts_with("_Z") {
        return spell(label);
    }
    match label.split_once('/') {
        Some((functor, tag)) => Some(format!("{}/{}", class_name(functor)?, class_name(tag)?)),
        None => class_name(label),
    }
}

/// Functors and tags are classes. Other types have codes such as `x` and `Pi`, which people type too.
fn class_name(text: &str) -> Option<String> {
    // GCC marks the names of types that are local to a file.
    let mangled = text.strip_prefix('*').unwrap_or(text);
    match mangled.as_bytes() {
        [b'1'..=b'9' | b'N' | b'Z', ..] | [b'S', b't', b'1'..=b'9', ..] | [b'S', b'a' | b'b', b'I', ..] => {
            spell(mangled)
        }
        _ => None,
    }
}

fn spell(mangled: &str) -> Option<String> {
    on_own_stack(|| print::print(&parse::parse(mangled)?, MAX_NAME_BYTES.min(mangled.len() * MAX_GROWTH)))
}
