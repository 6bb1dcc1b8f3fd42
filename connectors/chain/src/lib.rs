//! Gives every event to every library that follows it in the list. The work is the loader's.

#![forbid(unsafe_code)]

use kokkoscope_common::{Startup, Tool};

struct Chain;

impl Tool for Chain {
    const NAME: &str = "chain";
    const ABOUT: &str = "Runs all the tools that follow it in KOKKOS_TOOLS_LIBS at once.";
    const LOADS_OTHER_TOOLS: bool = true;

    fn start(_: &Startup) -> Self {
        Self
    }
}

kokkoscope_loader::export_loader!(chain: Chain);
