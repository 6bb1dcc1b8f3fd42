//! The program and libraries of this process, as the dynamic linker lists them.

#![allow(unsafe_code)]

use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;
use std::ffi::{CStr, c_int, c_void};
use std::slice;

pub struct Loaded<'a>(&'a libc::dl_phdr_info);

/// Unlike `dladdr`, this does not wait for a library's start-up code on another thread.
pub fn for_each(mut each: impl FnMut(Loaded<'_>)) {
    type Each<'a> = &'a mut dyn FnMut(Loaded<'_>);
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, each: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer given below.
        unsafe { (*each.cast::<Each<'_>>())(Loaded(&*info)) };
        0
    }
    let mut each: Each<'_> = &mut each;
    // SAFETY: `call` uses the pointer during the call only.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut each).cast()) };
}

impl Loaded<'_> {
    /// Empty for the program.
    pub fn name(&self) -> &[u8] {
        // SAFETY: the loader's record has a C string.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }.to_bytes()
    }

    /// What has been added to the addresses of its file.
    pub fn bias(&self) -> u64 {
        self.0.dlpi_addr
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = &libc::Elf64_Phdr> {
        // SAFETY: the loader's record has that many.
        let all = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        all.iter().filter(move |segment| segment.p_type == kind)
    }

    /// Whether an address of its file is loaded.
    pub fn holds(&self, offset: u64) -> bool {
        self.segments(libc::PT_LOAD).any(|it| offset.wrapping_sub(it.p_vaddr) < it.p_memsz)
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.segments(libc::PT_NOTE).filter(|it| self.holds(it.p_vaddr)).find_map(|segment| {
            let start = self.bias().wrapping_add(segment.p_vaddr) as *const u8;
            // SAFETY: the notes lie in a loaded segment.
            let bytes = unsafe { slice::from_raw_parts(start, segment.p_memsz as usize) };
            let notes = NoteIterator::<FileHeader64<NativeEndian>>::new(NativeEndian, segment.p_align, bytes);
            let mut notes = notes.ok()?.map_while(Result::ok);
            let id = notes.find(|it| it.name() == ELF_NOTE_GNU && it.n_type(NativeEndian) == NT_GNU_BUILD_ID);
            Some(id?.desc())
        })
    }
}
