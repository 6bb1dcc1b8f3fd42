//! The program and libraries of this process, as the dynamic linker lists them.

#![allow(missing_docs)]

use crate::runtime::forks::between_forks;
use std::ffi::{CStr, c_int, c_void};
use std::slice;

pub struct Loaded(libc::dl_phdr_info);

/// Calls `each` until it returns false.
fn iterate(mut each: impl FnMut(Loaded) -> bool) {
    type Each<'a> = &'a mut dyn FnMut(Loaded) -> bool;
    unsafe extern "C" fn call(info: *mut libc::dl_phdr_info, _: usize, each: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer given below.
        unsafe { (!(*each.cast::<Each<'_>>())(Loaded(*info))).into() }
    }
    let mut each: Each<'_> = &mut each;
    // SAFETY: `call` uses the pointer during the call only.
    between_forks(|| unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut each).cast()) });
}

/// Runs `work` on the list, which starts with the program. No library is unloaded meanwhile.
/// Unlike `dlopen`, `dlsym` and `dladdr`, this neither
/// runs a library's start-up code nor waits for it, so it is safe inside an event.
pub fn with_loaded(mut work: impl FnMut(&[Loaded])) {
    iterate(|_| {
        let mut all = Vec::new();
        iterate(|it| {
            all.push(it);
            true
        });
        work(&all);
        false
    });
}

/// How many libraries have been loaded so far, and how many unloaded.
pub fn loads_and_unloads() -> (u64, u64) {
    let mut changes = (0, 0);
    iterate(|Loaded(first)| {
        changes = (first.dlpi_adds, first.dlpi_subs);
        false
    });
    changes
}

impl Loaded {
    /// The path of the library, which is empty for the program.
    pub fn name(&self) -> &[u8] {
        // SAFETY: the loader's record has a C string.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }.to_bytes()
    }

    /// Whether the name of its file has one of these starts.
    pub fn is_named(&self, starts: &[&str]) -> bool {
        let file = self.name().rsplit(|&letter| letter == b'/').next().unwrap_or_default();
        starts.iter().any(|start| file.starts_with(start.as_bytes()))
    }

    /// Whether the file is named as a Kokkos tool is, now or in older releases.
    pub fn is_a_tool(&self) -> bool {
        self.is_named(&["libkp_", "kp_"])
    }

    /// Whether it is a tool or holds this code. A program that has a tool linked in is not ours.
    pub fn is_ours(&self) -> bool {
        self.is_a_tool() || self.contains(loads_and_unloads as *const c_void) && !self.name().is_empty()
    }

    /// What has been added to the addresses of its file.
    pub fn bias(&self) -> u64 {
        self.0.dlpi_addr
    }

    pub(super) fn segments(&self, kind: u32) -> impl Iterator<Item = &libc::Elf64_Phdr> {
        // SAFETY: the loader's record has that many.
        let all = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        all.iter().filter(move |segment| segment.p_type == kind)
    }

    /// Whether an address of its file is loaded.
    pub fn holds(&self, offset: u64) -> bool {
        self.segments(libc::PT_LOAD).any(|it| offset.wrapping_sub(it.p_vaddr) < it.p_memsz)
    }

    pub fn contains(&self, address: *const c_void) -> bool {
        self.holds((address as u64).wrapping_sub(self.bias()))
    }

    /// Whether the address is in its code or its constants, relocated ones too.
    pub fn is_read_only(&self, address: usize) -> bool {
        let offset = (address as u64).wrapping_sub(self.bias());
        let constant = self.segments(libc::PT_LOAD).filter(|it| it.p_flags & libc::PF_W == 0);
        constant
            .chain(self.segments(libc::PT_GNU_RELRO))
            .any(|it| offset.wrapping_sub(it.p_vaddr) < it.p_memsz)
    }

    /// Whether the address is that of one of its thread-local variables, in this thread.
    pub fn has_thread_local(&self, address: usize) -> bool {
        let start = self.0.dlpi_tls_data.addr();
        start != 0 && self.segments(libc::PT_TLS).any(|it| (address.wrapping_sub(start) as u64) < it.p_memsz)
    }

    /// Each segment of notes, with its alignment.
    pub fn notes(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.segments(libc::PT_NOTE).filter(|it| self.holds(it.p_vaddr)).map(|segment| {
            let start = self.bias().wrapping_add(segment.p_vaddr) as *const u8;
            // SAFETY: the notes lie in a loaded segment.
            (segment.p_align, unsafe { slice::from_raw_parts(start, segment.p_memsz as usize) })
        })
    }
}
