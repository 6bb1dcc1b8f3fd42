//! Reads a library's symbols, and edits the tables through which it makes its calls.

use super::loaded::Loaded;
use libc::Elf64_Sym;
use object::NativeEndian;
use object::elf::{
    DT_GNU_HASH, DT_HASH, DT_JMPREL, DT_NULL, DT_PLTRELSZ, DT_RELA, DT_RELASZ, DT_STRTAB, DT_SYMTAB,
    DT_VERSYM, Dyn64, DynamicTag, Rela64, STT_FUNC, STT_OBJECT, SymbolInfo, VersymIndex,
};
use std::ffi::{CStr, c_char, c_int, c_void};

type Relocation = Rela64<NativeEndian>;

impl Loaded {
    /// The value of the entry with this tag in the dynamic section.
    fn value(&self, tag: DynamicTag) -> Option<usize> {
        let dynamic = self.bias().wrapping_add(self.segments(libc::PT_DYNAMIC).next()?.p_vaddr);
        // SAFETY: the entries end with `DT_NULL`.
        let entries = (0..).map(|index| unsafe { &*(dynamic as *const Dyn64<NativeEndian>).add(index) });
        let mut entries = entries.take_while(|entry| entry.d_tag.get(NativeEndian) != DT_NULL);
        let entry = entries.find(|entry| entry.d_tag.get(NativeEndian) == tag)?;
        Some(entry.d_val.get(NativeEndian) as usize)
    }

    /// The table with this tag. The dynamic linker makes its address absolute, unless the section is read-only.
    fn table<T>(&self, tag: DynamicTag) -> Option<*const T> {
        let base = self.bias() as usize;
        self.value(tag).map(|at| if at < base { base.wrapping_add(at) } else { at } as *const T)
    }

    /// The function from a symbol's index to its entry and name. Call it only with an index from the tables.
    fn symbols<'a>(&'a self) -> Option<impl Fn(usize) -> (&'a Elf64_Sym, &'a CStr)> {
        let (names, symbols) = (self.table::<c_char>(DT_STRTAB)?, self.table::<Elf64_Sym>(DT_SYMTAB)?);
        // SAFETY: see above.
        Some(move |index| unsafe {
            let symbol = &*symbols.add(index);
            (symbol, CStr::from_ptr(names.add(symbol.st_name as usize)))
        })
    }

    fn relocations(&self, table: DynamicTag, size: DynamicTag) -> &[Relocation] {
        // SAFETY: the dynamic linker has read as many.
        let all =
            |(start, bytes)| unsafe { std::slice::from_raw_parts(start, bytes / size_of::<Relocation>()) };
        self.table(table).zip(self.value(size).filter(|&bytes| bytes > 0)).map_or(&[], all)
    }

    fn word(&self, relocation: &Relocation) -> *mut *mut c_void {
        (self.bias() as usize).wrapping_add(relocation.r_offset.get(NativeEndian) as usize) as _
    }

    /// Returns false while another thread is loading the library. The last entry then still has an address of the file.
    pub fn is_linked(&self) -> bool {
        // SAFETY: the word lies in the library.
        let last = self.relocations(DT_JMPREL, DT_PLTRELSZ).last().map(|it| unsafe { *self.word(it) });
        self.bias() == 0
            || last.is_none_or(|now| now.is_null() || self.contains(now) || !self.holds(now as u64))
    }

    /// The indices of the symbols that may have this name.
    fn candidates(&self, name: &str) -> Option<std::ops::Range<usize>> {
        // SAFETY: both kinds of hash table are read as ELF lays them out.
        unsafe {
            let Some(table) = self.table::<u32>(DT_GNU_HASH) else {
                return Some(0..*self.table::<u32>(DT_HASH)?.add(1) as usize);
            };
            let [buckets, first_hashed, filter_words] = [0, 1, 2].map(|at| *table.add(at) as usize);
            let hash = name.bytes().fold(5381_u32, |hash, it| hash.wrapping_mul(33).wrapping_add(it.into()));
            let starts = table.add(4 + 2 * filter_words);
            let start = *starts.add((hash as usize).checked_rem(buckets)?) as usize;
            let chain = starts.add(buckets + start.checked_sub(first_hashed).filter(|_| start > 0)?);
            Some(start..start + 1 + (0..).take_while(|&at| *chain.add(at) & 1 == 0).count())
        }
    }

    /// The function of this name, if the library itself defines one.
    pub fn function(&self, name: &str) -> Option<*mut c_void> {
        let (symbol_at, versions) = (self.symbols()?, self.table::<VersymIndex>(DT_VERSYM));
        self.candidates(name)?.find_map(|index| {
            let (symbol, its_name) = symbol_at(index);
            // SAFETY: there is a version for each symbol.
            let is_current = versions.is_none_or(|all| !unsafe { *all.add(index) }.is_hidden());
            let is_function = symbol.st_shndx != 0 && SymbolInfo(symbol.st_info).st_type() == STT_FUNC;
            (is_function && is_current && its_name.to_bytes() == name.as_bytes())
                .then_some(self.bias().wrapping_add(symbol.st_value) as *mut c_void)
        })
    }

    /// Makes the dynamic linker find `new` wherever it would find this library's function at `old`.
    ///
    /// # Safety
    /// The two functions have one type.
    pub(super) unsafe fn redefine(&self, name: &str, old: *mut c_void, new: *mut c_void) -> bool {
        let (Some(symbol_at), Some(candidates)) = (self.symbols(), self.candidates(name)) else {
            return false;
        };
        let [old, new] = [old, new].map(|address| (address as u64).wrapping_sub(self.bias()));
        // Each version of the symbol has an entry.
        for (symbol, its_name) in candidates.map(symbol_at) {
            let is_meant = symbol.st_value == old && its_name.to_bytes() == name.as_bytes();
            // SAFETY: the word is a part of this library's table.
            if is_meant && !unsafe { self.write_constant((&raw const symbol.st_value).cast_mut(), new) } {
                return false;
            }
        }
        true
    }

    /// Other threads may be running code on the same page, so it keeps its other rights meanwhile.
    unsafe fn write_constant(&self, word: *mut u64, value: u64) -> bool {
        let offset = (word as u64).wrapping_sub(self.bias());
        let segment = self.segments(libc::PT_LOAD).find(|it| offset.wrapping_sub(it.p_vaddr) < it.p_memsz);
        let Some(flags) = segment.map(|it| it.p_flags) else { return false };
        let right = |flag, right| if flags & flag != 0 { right } else { 0 };
        let rights =
            libc::PROT_READ | right(libc::PF_W, libc::PROT_WRITE) | right(libc::PF_X, libc::PROT_EXEC);
        // SAFETY: the word lies in a loaded segment, and is written only while that is allowed.
        unsafe {
            let is_writable = protect_page(word.cast(), rights | libc::PROT_WRITE);
            if is_writable {
                word.write_volatile(value);
                protect_page(word.cast(), rights);
            }
            is_writable
        }
    }

    /// Sends each call that the library makes of a named function to the `target` for that name, if there
    /// is one. `target` is also told whether the library defines the function itself, and where the call goes now.
    ///
    /// # Safety
    /// Each target has the type of the function that it replaces.
    pub unsafe fn redirect(&self, target: impl Fn(&str, bool, *mut c_void) -> Option<*mut c_void>) {
        let Some(symbol_at) = self.symbols().filter(|_| self.is_linked()) else { return };
        let tables = [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)];
        for relocation in tables.into_iter().flat_map(|(table, size)| self.relocations(table, size)) {
            let (index, word) = (relocation.r_sym(NativeEndian, false) as usize, self.word(relocation));
            if index == 0 || relocation.r_addend.get(NativeEndian) != 0 || !word.is_aligned() {
                continue;
            }
            let (symbol, name) = symbol_at(index);
            // SAFETY: the word lies in the library.
            unsafe {
                if let Ok(name) = name.to_str()
                    && SymbolInfo(symbol.st_info).st_type() != STT_OBJECT
                    && !(*word).is_null()
                    && let Some(target) = target(name, symbol.st_shndx != 0, *word)
                {
                    replace(word, target);
                }
            }
        }
    }
}

unsafe fn replace(word: *mut *mut c_void, target: *mut c_void) {
    // SAFETY: the word lies in a data page of the library. The page stays writable, since it may
    // have been so before.
    unsafe {
        if *word != target && protect_page(word.cast(), libc::PROT_READ | libc::PROT_WRITE) {
            *word = target;
        }
    }
}

unsafe fn protect_page(within: *mut c_void, rights: c_int) -> bool {
    // SAFETY: the caller knows that the page can do with these rights.
    unsafe {
        let page = within.map_addr(|at| at & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1));
        libc::mprotect(page, 1, rights) == 0
    }
}
