//! Gives an exported function its return address, which stable Rust cannot ask for.

/// Exports a function that goes on to `$target`, with its return address as the sixth integer argument.
macro_rules! with_caller {
    ($name:expr, $target:path) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            #[unsafe(naked)]
            unsafe extern "C" fn entry() {
                #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!("mov r9, [rsp]", "jmp {}", sym $target);
                #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!("mov x5, x30", "b {}", sym $target);
            }
        };
    };
}

pub(crate) use with_caller;

/// An argument that the function does not have, or does not need.
pub type Unused = std::mem::MaybeUninit<usize>;
