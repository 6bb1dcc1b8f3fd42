//! Edits the tables through which a library makes its calls.

use kokkoscope_common::boundary::Library;
use std::ffi::{CStr, c_char, c_void};

/// The start of `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
    dynamic: *const [usize; 2],
}

/// `Elf64_Rela`
#[repr(C)]
struct Relocation {
    offset: usize,
    info: u64,
    addend: i64,
}

const STT_OBJECT: u8 = 1;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;

/// Has each call that `library` makes of a named function go to the `target` for that name, if there
/// is one. `target` is also told whether the library defines the function itself, and where the call goes now.
///
/// # Safety
/// Each target has the type of the function that it replaces.
pub unsafe fn redirect(
    library: Library,
    target: impl Fn(&str, bool, *mut c_void) -> Option<*mut c_void>,
) -> Option<()> {
    let mut map: *const LinkMap = std::ptr::null();
    // SAFETY: the tables are those that the dynamic linker has used, read as ELF lays them out.
    unsafe {
        libc::dlinfo(library.handle(), libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
        let &LinkMap { base, dynamic, .. } = map.as_ref()?;
        let value = |wanted| {
            let mut entries = (0..).map(|index| *dynamic.add(index)).take_while(|&[tag, _]| tag != 0);
            entries.find_map(|[tag, value]| (tag == wanted).then_some(value))
        };
        // The dynamic linker makes these absolute, unless the section is read-only.
        let address = |tag| value(tag).map(|at| if at < base { base + at } else { at });
        let (names, symbols) = (address(DT_STRTAB)?, address(DT_SYMTAB)? as *const libc::Elf64_Sym);
        for (table, size) in [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)] {
            let (Some(table), Some(size)) = (address(table), value(size)) else { continue };
            for index in 0..size / size_of::<Relocation>() {
                let relocation = &*(table as *const Relocation).add(index);
                let symbol = &*symbols.add((relocation.info >> 32) as usize);
                let name = CStr::from_ptr((names + symbol.st_name as usize) as *const c_char);
                let word = (base + relocation.offset) as *mut *mut c_void;
                if let Ok(name) = name.to_str()
                    && !name.is_empty()
                    && relocation.addend == 0
                    && word.is_aligned()
                    && symbol.st_info & 0xf != STT_OBJECT
                    && let Some(target) = target(name, symbol.st_shndx != 0, *word)
                {
                    replace(word, target);
                }
            }
        }
    }
    Some(())
}

unsafe fn replace(word: *mut *mut c_void, target: *mut c_void) {
    // SAFETY: the word lies in a data page of the library. The page stays writable, since it may
    // have been so before.
    unsafe {
        let page = word.map_addr(|at| at & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1));
        if *word != target && libc::mprotect(page.cast(), 1, libc::PROT_READ | libc::PROT_WRITE) == 0 {
            *word = target;
        }
    }
}
