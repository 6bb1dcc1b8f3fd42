//! What the instruction that faulted does to memory, and how to single-step it.
//!
//! The processor's own single step would need SIGTRAP, which belongs to debuggers. So the thread is sent to a
//! *trampoline*: a copy of the instruction, followed by one that always faults.

use super::access::Access;
use hashbrown::HashMap;
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, Register,
};
use kokkoscope_common::lock;
use libc::ucontext_t;
use std::sync::{LazyLock, Mutex};

pub const IS_SUPPORTED: bool = true;

const MAX_LENGTH: usize = 15;
const HALT: u8 = 0xf4;
const MAX_TRAMPOLINES: usize = 4096;

/// An instruction, and then `HALT`.
type Code = [u8; MAX_LENGTH + 1];

#[repr(C)]
struct Trampoline {
    code: Code,
    original: usize,
}

/// The address of the trampolines, or 0 where the system allows no code to be written.
static TRAMPOLINES: LazyLock<usize> = LazyLock::new(|| {
    let (rights, kind) =
        (libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new.
    let start = unsafe {
        libc::mmap(std::ptr::null_mut(), MAX_TRAMPOLINES * size_of::<Trampoline>(), rights, kind, -1, 0)
    };
    if start == libc::MAP_FAILED { 0 } else { start.addr() }
});
/// Each trampoline's position, by its original's address and bytes. A trampoline never changes, since a thread may be
/// in it.
static POSITIONS: LazyLock<Mutex<HashMap<(usize, Code), usize>>> = LazyLock::new(Mutex::default);

pub fn prepare() {
    LazyLock::force(&TRAMPOLINES);
}

pub fn address(context: &ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

pub fn stack_pointer(context: &ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RSP as usize] as usize
}

fn go_to(context: &mut ucontext_t, address: usize) {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] = address as _;
}

/// Takes a thread that is in a trampoline to the same point of the original. Returns true if the instruction has run.
pub fn leave_trampoline(context: &mut ucontext_t) -> bool {
    let offset = address(context).wrapping_sub(*TRAMPOLINES);
    if *TRAMPOLINES == 0 || offset >= MAX_TRAMPOLINES * size_of::<Trampoline>() {
        return false;
    }
    // SAFETY: the offset is within the mapping.
    let trampoline = unsafe { &*(*TRAMPOLINES as *const Trampoline).add(offset / size_of::<Trampoline>()) };
    go_to(context, trampoline.original + offset % size_of::<Trampoline>());
    !offset.is_multiple_of(size_of::<Trampoline>())
}

/// # Safety
/// `context` is that of a fault on data, so that the instruction can be read.
unsafe fn decode(context: &ucontext_t) -> (Instruction, Code) {
    let start = address(context);
    // The next page may be unmapped, unless the instruction goes on there.
    let decode = |length: usize| {
        // SAFETY: the processor has just read from these pages.
        let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, length) };
        let mut decoder = Decoder::with_ip(64, bytes, start as u64, DecoderOptions::NONE);
        let (instruction, mut code) = (decoder.decode(), [HALT; MAX_LENGTH + 1]);
        code[..instruction.len()].copy_from_slice(&bytes[..instruction.len()]);
        ((instruction, code), decoder.last_error() == iced_x86::DecoderError::NoMoreBytes)
    };
    match decode(MAX_LENGTH.min(4096 - start % 4096)) {
        (_, true) => decode(MAX_LENGTH).0,
        (decoded, false) => decoded,
    }
}

fn value_of(register: Register, context: &ucontext_t) -> Option<u64> {
    use libc::{REG_R8, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RSI, REG_RSP};
    let first_eight =
        [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI].map(|it| it as usize);
    if register.is_segment_register() {
        return Some(0);
    }
    let number = register.is_gpr64().then(|| register.number())?;
    let index = first_eight.get(number).copied().unwrap_or_else(|| REG_R8 as usize + number - 8);
    Some(context.uc_mcontext.gregs[index] as u64)
}

/// # Safety
/// `context` is that of a fault on data at `at`.
pub unsafe fn access(context: &ucontext_t, at: usize) -> Access {
    const WRITE_BIT: i64 = 2;
    // SAFETY: the caller promises a fault on data.
    let (instruction, _) = unsafe { decode(context) };
    let writes = context.uc_mcontext.gregs[libc::REG_ERR as usize] & WRITE_BIT != 0;
    let repeats = instruction.is_string_instruction() && instruction.has_rep_prefix();
    let times = if repeats { value_of(Register::RCX, context).unwrap_or(1) } else { 1 } as usize;
    let mut factory = InstructionInfoFactory::new();
    let exact = factory.info(&instruction).used_memory().iter().find_map(|used| {
        let start = used.virtual_address(0, |register, _, _| value_of(register, context))? as usize;
        let bytes = start..start.checked_add(instruction.memory_size().size().checked_mul(times)?)?;
        let is_conditional = !matches!(used.access(), OpAccess::Read | OpAccess::Write | OpAccess::ReadWrite);
        let is_masked = instruction.op_mask() != Register::None || is_conditional && !repeats;
        (bytes.contains(&at) && !is_masked).then_some((bytes, used.access() == OpAccess::ReadWrite))
    });
    // Compilers store with these three too.
    let may_only_store = matches!(instruction.mnemonic(), Mnemonic::And | Mnemonic::Or | Mnemonic::Xchg);
    let updates = exact.as_ref().is_some_and(|(_, updates)| *updates && !may_only_store);
    // Of a gather or a masked move, only the element that faulted is certain.
    let element = at..at + instruction.memory_size().element_size().clamp(1, 8);
    Access {
        reads: !writes || updates || instruction.mnemonic() == Mnemonic::Cmpxchg,
        writes,
        can_single_step: exact.is_some()
            && *TRAMPOLINES != 0
            && instruction.flow_control() == FlowControl::Next,
        bytes: exact.map_or(element, |(bytes, _)| bytes),
    }
}

/// Makes the thread fault again right after this instruction. Returns false if there is no room for a trampoline.
///
/// # Safety
/// [`access`] has said that the instruction can be single-stepped.
pub unsafe fn single_step(context: &mut ucontext_t) -> bool {
    // SAFETY: the caller promises a fault on data.
    let (original, (_, code), mut positions) =
        (address(context), unsafe { decode(context) }, lock(&POSITIONS));
    let count = positions.len();
    if count == MAX_TRAMPOLINES {
        return false;
    }
    let position = *positions.entry((original, code)).or_insert(count);
    let trampoline = (*TRAMPOLINES as *mut Trampoline).wrapping_add(position);
    if position == count {
        // SAFETY: the position is within the mapping, and unused.
        unsafe { trampoline.write(Trampoline { code, original }) };
    }
    go_to(context, trampoline.addr());
    true
}
