//! Detects a statically linked program. A library that it loads gets a second C library, half set up, in which
//! the first thread-local variable crashes.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_LINKED_IN: AtomicBool = AtomicBool::new(false);

/// Call before the tool starts, if it is part of the program.
pub fn declare_linked_in() {
    IS_LINKED_IN.store(true, Relaxed);
}

/// Whether the program names no dynamic linker.
pub fn is_static() -> bool {
    // SAFETY: the system passes that many headers. An older second C library answers 0.
    unsafe {
        let (first, count) = (libc::getauxval(libc::AT_PHDR), libc::getauxval(libc::AT_PHNUM));
        let is_interpreter = |at| (*(first as *const libc::Elf64_Phdr).add(at)).p_type == libc::PT_INTERP;
        first == 0 || !(0..count as usize).any(is_interpreter)
    }
}

/// Whether this is a library that a static program has loaded. If so, it prints a warning, and uses no
/// thread-local variable for that.
pub fn refuses_to_start() -> bool {
    const NOTICE: &str = "KokkosP: kokkoscope: warning: a statically linked program cannot run a tool that it \
                          loads; link libkokkoscope.a and call Kokkoscope::use_tool. The program runs on without a tool\n";
    let refuses = !IS_LINKED_IN.load(Relaxed) && is_static();
    if refuses {
        let _ = crate::runtime::stdio::write_stderr(NOTICE.as_bytes());
    }
    refuses
}
