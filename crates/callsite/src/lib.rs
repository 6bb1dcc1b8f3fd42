//! Call stacks, and the application's own function, file and line in one. Internal to the workspace.

use kokkoscope_common::{Label, process};
use serde::{Deserialize, Serialize};
use std::ffi::c_void;

const MAX_FRAMES: usize = 40;
const MAX_SHOWN: usize = 3;

const SYSTEM_LIBRARIES: [&str; 8] =
    ["libkp_", "libkokkos", "libc.", "libc-", "libstdc++", "libgomp", "libomp", "libcuda"];
const SYSTEM_NAMESPACES: [&str; 8] = [
    "_ZN10Kokkoscope",
    "_ZNK10Kokkoscope",
    "_ZN6Kokkos",
    "_ZNK6Kokkos",
    "_ZN5desul",
    "_ZSt",
    "_ZNSt",
    "_ZNKSt",
];
const SYSTEM_FILES: [&str; 5] = ["_bits/", "/Kokkos_", "/desul/", "/include/c++/", "/bits/"];

/// Return addresses, innermost first.
#[derive(Clone)]
pub struct Stack(pub Box<[usize]>);

/// A place in the code, as far as the program's symbols and debug information tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// `program+0x1a2b`, where there is no line.
    pub address: Option<String>,
}

impl Code {
    /// `at main.cpp:12, in solve`
    pub fn description(&self) -> String {
        let line = self.file.as_ref().zip(self.line).map(|(file, line)| format!("{file}:{line}"));
        let function = self.function.as_ref().map(|function| format!(", in {function}"));
        format!("at {}{}", line.or(self.address.clone()).unwrap_or_default(), function.unwrap_or_default())
    }
}

/// Calls `each` with this thread's return addresses until it says no. It allocates nothing.
#[allow(unsafe_code)]
pub fn walk(mut each: impl FnMut(usize) -> bool) {
    // SAFETY: on Linux this is `_Unwind_Backtrace`, which needs no lock of ours.
    unsafe { backtrace::trace_unsynchronized(|frame| each(frame.ip().addr())) };
}

impl Stack {
    #[cold]
    pub fn here() -> Self {
        let mut frames = Vec::new();
        walk(|address| {
            frames.push(address);
            frames.len() < MAX_FRAMES
        });
        Self(frames.into())
    }

    /// In a signal handler: the stack of the instruction that faulted.
    pub fn of_fault(instruction: usize) -> Self {
        // Like the other frames, it points past the start of its instruction.
        let (mut frames, mut is_past_handler) = (vec![instruction + 1], false);
        walk(|address| {
            frames.extend(is_past_handler.then_some(address));
            is_past_handler |= address == instruction;
            frames.len() < MAX_FRAMES
        });
        Self(frames.into())
    }

    pub fn digest(&self) -> u64 {
        self.0.iter().fold(0, |digest, &frame| (digest ^ frame as u64).wrapping_mul(0x100_0000_01b3))
    }

    /// The innermost frames outside Kokkos, the tools and the standard libraries. This is slow.
    pub fn application_code(&self) -> Vec<Code> {
        let own = self
            .frames()
            .filter(|(code, is_system)| !is_system && code.function.as_deref() != Some("_start"));
        let mut own = Vec::from_iter(own.map(|(code, _)| code));
        // A kernel of one line is launched on that line.
        own.dedup_by(|outer, inner| {
            outer.line.is_some() && (&outer.file, outer.line) == (&inner.file, inner.line)
        });
        own.truncate(MAX_SHOWN);
        own
    }

    /// The names of all its functions, the system's too. This is slow.
    pub fn functions(&self) -> impl Iterator<Item = String> {
        self.frames().filter_map(|(code, _)| code.function)
    }

    fn frames(&self) -> impl Iterator<Item = (Code, bool)> {
        self.0.iter().flat_map(|&address| frames_at(address))
    }
}

/// The functions at an address, inlined ones first, and whether each is the system's.
fn frames_at(address: usize) -> Vec<(Code, bool)> {
    let Some((path, base)) = process::module_at(address) else { return Vec::new() };
    // A return address points past its call.
    let (module, offset) =
        (path.file_name().unwrap_or_default().to_string_lossy(), address.saturating_sub(base + 1));
    if SYSTEM_LIBRARIES.iter().any(|library| module.starts_with(library)) {
        return Vec::new();
    }
    let bare = Code { address: Some(format!("{module}+{offset:#x}")), ..Code::default() };
    let mut frames = Vec::new();
    backtrace::resolve(address as *mut c_void, |symbol| {
        let name = symbol.name().map(|name| name.as_bytes());
        let file = symbol.filename().map(|file| file.to_string_lossy().into_owned());
        let is_system = match (&file, name) {
            (Some(file), _) => SYSTEM_FILES.iter().any(|part| file.contains(part)),
            (_, name) => SYSTEM_NAMESPACES.iter().any(|it| name.unwrap_or(b"").starts_with(it.as_bytes())),
        };
        let address = bare.address.clone().filter(|_| symbol.lineno().is_none());
        frames.push((
            Code { function: name.and_then(readable), file, line: symbol.lineno(), address },
            is_system,
        ));
    });
    if frames.is_empty() { vec![(bare, false)] } else { frames }
}

/// `None` for a lambda whose debug information names no function around it.
fn readable(symbol: &[u8]) -> Option<String> {
    let mangled = symbol.starts_with(b"_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let name = mangled.and_then(|it| it.demangle_with_options(&options).ok());
    Some(without_arguments(&name.unwrap_or_else(|| Label::new(symbol).name())))
        .filter(|it| it != "operator()")
}

/// `solve<View<double*>>(int)::{lambda(int)#1}::operator() const` is `solve`: the line says the rest.
fn without_arguments(name: &str) -> String {
    let (name, mut short, mut depth) = (name.replace("(anonymous namespace)::", ""), String::new(), 0_usize);
    for (at, letter) in name.char_indices() {
        match letter {
            _ if depth == 0 && short.ends_with("operator") && !letter.is_alphanumeric() && letter != '_' => {
                return short + if letter == '(' { "()" } else { name[at..].trim_end_matches(" const") };
            }
            '{' if depth == 0 && short.ends_with("::") => break,
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => short.extend((depth == 0).then_some(letter)),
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
        ("Mesh::operator_count const", "Mesh::operator_count"),
    ] {
        assert_eq!(without_arguments(name), short);
    }
}
