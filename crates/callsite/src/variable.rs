//! Names the static variable that holds an address of this process.

use crate::elf::{debug_file, open};
use crate::function_name::readable;
use crate::source_location;
use kokkoscope_common::{Label, lock};
use kokkoscope_relink::with_loaded;
use object::{File, Object, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

struct Variable {
    offsets: Range<u64>,
    symbol: Vec<u8>,
    is_system: bool,
}

/// The variables of each binary that was asked about, sorted by their start.
static TABLES: Mutex<BTreeMap<PathBuf, Vec<Variable>>> = Mutex::new(BTreeMap::new());

/// The name of the variable, and whether it is Kokkos's, desul's or the standard libraries'.
/// `None` if no symbol covers the address, as for a string literal or in a stripped binary.
/// The first question about a binary is slow.
pub fn variable_at(address: usize) -> Option<(String, bool)> {
    let mut binary = None;
    with_loaded(|all| {
        binary = all.iter().find(|it| it.contains(address as _)).map(|it| {
            let name = if it.name().is_empty() { b"/proc/self/exe" } else { it.name() };
            (PathBuf::from(OsStr::from_bytes(name)), (address as u64).wrapping_sub(it.bias()))
        });
    });
    let (path, offset) = binary?;
    let mut tables = lock(&TABLES);
    let all = tables.entry(path).or_insert_with_key(|path| variables_of(path).unwrap_or_default());
    let before = &all[..all.partition_point(|it| it.offsets.start <= offset)];
    let variable = before.last().filter(|it| it.offsets.contains(&offset))?;
    Some((name_of(&variable.symbol), variable.is_system))
}

fn variables_of(path: &Path) -> Option<Vec<Variable>> {
    let data = open(path)?;
    let file = File::parse(&data).ok()?;
    let real_path = std::fs::read_link(path).ok().filter(|it| it.is_absolute()).unwrap_or(path.into());
    let debug_data = open(&debug_file(&real_path, &file).unwrap_or(path.into()))?;
    let debug = File::parse(&debug_data).ok()?;
    let (mut variables, mut is_in_system_source) = (Vec::new(), false);
    for symbol in debug.symbols().chain(file.dynamic_symbols()) {
        let name = symbol.name_bytes().unwrap_or_default();
        // The local symbols of each source file follow its name, which tells whose an unnamed namespace is.
        if symbol.kind() == SymbolKind::File {
            is_in_system_source = name.starts_with(b"Kokkos_") || name.starts_with(b"Lock_Array");
        } else if symbol.kind() == SymbolKind::Data && symbol.size() > 0 && !symbol.is_undefined() {
            let is_system = source_location::is_system_library(path)
                || is_in_system_source && symbol.is_local()
                || is_system(name);
            let offsets = symbol.address()..symbol.address().saturating_add(symbol.size());
            variables.push(Variable { offsets, symbol: name.into(), is_system });
        }
    }
    // Of two symbols for one variable, the one that shows it to be the system's comes last and counts.
    variables.sort_by_key(|it| (it.offsets.start, it.is_system));
    Some(variables)
}

fn is_system(symbol: &[u8]) -> bool {
    // A guard variable, a virtual table and the like belong to whoever owns the name that follows.
    let specials: [&[u8]; 6] = [b"_ZGV", b"_ZGR", b"_ZTV", b"_ZTT", b"_ZTI", b"_ZTS"];
    let owner =
        specials.iter().find_map(|start| symbol.strip_prefix(*start)).map(|rest| [b"_Z", rest].concat());
    // The program holds copies of the C library's variables, such as `stdout@GLIBC_2.2.5`.
    let is_of_libc = symbol.starts_with(b"__") || symbol.windows(6).any(|part| part == b"@GLIBC");
    is_of_libc || source_location::is_system(None, owner.as_deref().unwrap_or(symbol))
}

fn name_of(symbol: &[u8]) -> String {
    // Compilers number local symbols after a dot, and linkers add a version.
    let symbol = symbol.split(|letter| b".@".contains(letter)).find(|it| !it.is_empty()).unwrap_or(symbol);
    let whole = Label::new(symbol).name();
    let Some(short) = readable(symbol) else { return whole };
    // The short name of what lies inside a lambda or an operator ends with the function around it.
    let is_word = |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    match whole.rsplit("::").next().filter(is_word) {
        Some(last) if !short.ends_with(last) => format!("{short}::{last}"),
        _ => short,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_inside_a_static_has_its_name_and_one_on_the_stack_has_none() {
        static WEIGHTS: [u64; 8] = [1, 2, 3, 4, 5, 6, 7, 8];
        let (name, _) = variable_at((&raw const std::hint::black_box(&WEIGHTS)[5]).addr()).unwrap();
        assert!(name.contains("WEIGHTS"), "{name}");
        assert_eq!(variable_at((&raw const name).addr()), None);
    }

    #[test]
    fn a_symbol_tells_the_name_and_whose_it_is() {
        for (symbol, name, is_of_system) in [
            ("table", "table", false),
            ("_ZL5table.lto_priv.0", "table", false),
            ("_ZZ5solveiE5table", "solve::table", false),
            ("_ZZZ4mainENKUliE_clEiE5table", "main::table", false),
            ("_ZN2md4GridILi3EE5tableE", "md::Grid::table", false),
            ("_ZN6Kokkos4Impl5tableE", "Kokkos::Impl::table", true),
            ("_ZSt4cout@GLIBCXX_3.4", "std::cout", true),
            ("stdout@GLIBC_2.2.5", "stdout", true),
        ] {
            assert_eq!(
                (name_of(symbol.as_bytes()).as_str(), is_system(symbol.as_bytes())),
                (name, is_of_system)
            );
        }
        assert!(is_system(b"_ZGVZN5desul4Impl4lockEvE5table") && !is_system(b"_ZGVZ4mainE5table"));
    }
}
