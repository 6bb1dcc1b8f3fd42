//! A tool with a bug, for the test that a panic stops at the boundary.

use kokkoscope_common::{Kernel, KernelId, Output, Startup, Tool, export_tool};

struct Panicking;

impl Tool for Panicking {
    const NAME: &str = "panicking";
    const ABOUT: &str = "Panics at the first kernel.";

    fn start(_: &Startup) -> Self {
        Self
    }

    fn begin_kernel(&self, _: Kernel<'_>) -> KernelId {
        panic!("no kernels, please")
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        out.print("a tool that has panicked must not report\n")
    }
}

export_tool!(Panicking: kernels);
