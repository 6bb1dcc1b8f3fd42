//! Turns the user's list into initialized tools and selectors.

use crate::hooks::Hooks;
use crate::selector::{Role, Verdicts};
use kokkoscope_common::runtime::{Library, libraries_to_the_right};
use kokkoscope_common::{abi, process, warnings::once as warn};
use std::ffi::{c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

pub type HeldBackHook = unsafe extern "C" fn(*const c_char);

/// A tool or selector of the list.
#[derive(Default)]
pub struct Member {
    pub hooks: Hooks,
    /// The member's position in the list, by which a C++ filter or sampler finds its successor.
    pub sequence: c_int,
    pub selector: Option<Verdicts>,
    /// A tool that keeps a profile is told the kind of each selector that holds back a kernel from it.
    pub on_held_back: Option<HeldBackHook>,
    /// Whether it needs fences around its events that Kokkos does not make.
    pub needs_our_fences: AtomicBool,
}

/// Loads what follows this library, and calls `init` for each member in turn.
pub fn load(role: Role, own_sequence: c_int, init: impl Fn(abi::Init, c_int)) -> Vec<Member> {
    let own_path = process::own_library().unwrap_or_default();
    let paths: Vec<_> = libraries_to_the_right().into_iter().map(|entry| resolve(entry, &own_path)).collect();
    if paths.is_empty() {
        let name = own_path.file_name().unwrap_or_default().display();
        warn(format!("no tool follows it: list them as in KOKKOS_TOOLS_LIBS=\"{name};a.so;b.so\""));
    }
    let mut seen = Seen {
        libraries: Vec::from_iter(Library::loaded(&own_path)),
        has_chain: false,
        is_first: own_sequence == 0,
    };
    let mut members = Vec::new();
    match role {
        Role::Chain => seen.has_chain = true,
        Role::Selector(verdicts) => members.push(Member { selector: Some(verdicts), ..Member::default() }),
    }
    let mut loaded_by_a_tool = Vec::new();
    for (position, (path, sequence)) in paths.iter().zip(own_sequence + 1..).enumerate() {
        if loaded_by_a_tool.contains(&path) {
            continue;
        }
        match seen.open(path, sequence) {
            Ok(Some(member)) => {
                // A C++ filter or sampler loads and initializes its successor by itself.
                let later = paths[position + 1..].iter();
                let absent: Vec<_> = later.filter(|path| Library::loaded(path).is_none()).collect();
                if let Some(hook) = member.hooks.init_library {
                    init(hook, sequence);
                }
                loaded_by_a_tool.extend(absent.into_iter().filter(|path| Library::loaded(path).is_some()));
                members.push(member);
            }
            Ok(None) => {}
            Err(problem) => warn(format!("{} {problem}; the rest run without it", path.display())),
        }
    }
    members
}

/// A bare name is looked for beside this library first, and then where the system looks.
fn resolve(entry: PathBuf, own_path: &Path) -> PathBuf {
    let beside = own_path.with_file_name(&entry);
    if entry.parent() == Some(Path::new("")) && beside.exists() { beside } else { entry }
}

/// Kokkos loads the first library globally, so the dynamic linker binds a tool's call of its own
/// `kokkosp_*` function to that library. Every tool would then get an event that never happened.
fn keep_own_calls_inside(tool: Library) {
    let mut map: *const u64 = std::ptr::null();
    // SAFETY: a `link_map` starts with its bias. Each function is replaced by the tool's own of the same name.
    unsafe {
        libc::dlinfo(tool.handle(), libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
        kokkoscope_relink::with_loaded(|all| {
            let Some(tool) = all.iter().find(|it| Some(&it.bias()) == map.as_ref()) else { return };
            tool.redirect(|name, _, _| name.starts_with("kokkosp_").then(|| tool.function(name))?);
        });
    }
}

struct Seen {
    libraries: Vec<Library>,
    has_chain: bool,
    /// Kokkos itself has loaded this library, so every kernel reaches it.
    is_first: bool,
}

impl Seen {
    /// Loads one entry of the list. `None` for a chain behind a selector, which already does a chain's work.
    fn open(&mut self, path: &Path, sequence: c_int) -> Result<Option<Member>, String> {
        // Local scope keeps apart two tools that define the same symbols. `RTLD_DEEPBIND` would also
        // cut a tool off from the application's `std::cout` and `malloc`.
        let library = Library::open(path, libc::RTLD_NOW | libc::RTLD_LOCAL).map_err(|why| {
            let prefix = format!("{}: ", path.display());
            format!("cannot be loaded: {}", why.strip_prefix(&prefix).unwrap_or(&why))
        })?;
        // SAFETY: `export_loader!` defines the symbol with this type.
        let join = unsafe { library.function::<extern "C" fn() -> Role>("kokkoscope_join_v2") };
        let selector = match join.map(|join| join()) {
            Some(Role::Chain) if self.has_chain => return Err("is the chain itself, listed again".into()),
            Some(Role::Chain) => {
                self.has_chain = true;
                return Ok(None);
            }
            Some(Role::Selector(verdicts)) => Some(verdicts),
            None => None,
        };
        if self.libraries.contains(&library) {
            return Err("is listed twice, and only its first entry counts".into());
        }
        let mut hooks = Hooks::of(library).ok_or("is no Kokkos tool: it has no kokkosp_ function")?;
        self.libraries.push(library);
        keep_own_calls_inside(library);
        if selector.is_some() {
            let Hooks { init_library, finalize_library, print_help, .. } = hooks;
            hooks = Hooks { init_library, finalize_library, print_help, ..Hooks::default() };
        }
        // SAFETY: the recorder defines the two symbols with these types.
        let (on_routed, on_held_back) = unsafe {
            (
                library.function::<extern "C" fn()>("kokkoscope_routed_v1"),
                library.function("kokkoscope_held_back_v1"),
            )
        };
        if self.is_first
            && let Some(on_routed) = on_routed
        {
            on_routed();
        }
        Ok(Some(Member { hooks, sequence, selector, on_held_back, ..Member::default() }))
    }
}
