//! What the instruction that faulted was doing.

#[derive(Clone, Copy)]
pub struct Access {
    pub instruction: usize,
    /// Whether it uses the old value.
    pub reads: bool,
}

#[cfg(target_arch = "x86_64")]
pub const IS_SUPPORTED: bool = true;
#[cfg(not(target_arch = "x86_64"))]
pub const IS_SUPPORTED: bool = false;

/// # Safety
///
/// `context` is that of a fault on data, so that the instruction can be read.
#[cfg(target_arch = "x86_64")]
pub unsafe fn access(context: &libc::ucontext_t) -> Access {
    const WRITE_BIT: i64 = 2;
    let registers = &context.uc_mcontext.gregs;
    let instruction = registers[libc::REG_RIP as usize] as usize;
    // SAFETY: the decoder stops within the instruction, which the processor has just read.
    let bytes = (instruction..).map(|address| unsafe { (address as *const u8).read() });
    Access { instruction, reads: registers[libc::REG_ERR as usize] & WRITE_BIT == 0 || accumulates(bytes) }
}

#[cfg(not(target_arch = "x86_64"))]
pub unsafe fn access(_: &libc::ucontext_t) -> Access {
    Access { instruction: 0, reads: false }
}

/// `count(i) += 1` and atomic additions are one instruction, which faults as a write.
#[cfg(target_arch = "x86_64")]
fn accumulates(bytes: impl Iterator<Item = u8>) -> bool {
    let is_prefix = |byte: &u8| matches!(byte, 0x40..=0x4f | 0x66 | 0x67 | 0xf0);
    let mut bytes = bytes.skip_while(is_prefix);
    let operation = |mod_rm: u8| mod_rm >> 3 & 7;
    match bytes.next() {
        // add and sub, of a register and of a constant
        Some(0x00 | 0x01 | 0x28 | 0x29) => true,
        Some(0x80 | 0x81 | 0x83) => matches!(bytes.next().map(operation), Some(0 | 5)),
        // inc and dec
        Some(0xfe | 0xff) => matches!(bytes.next().map(operation), Some(0 | 1)),
        // xadd
        Some(0x0f) => matches!(bytes.next(), Some(0xc0 | 0xc1)),
        _ => false,
    }
}
