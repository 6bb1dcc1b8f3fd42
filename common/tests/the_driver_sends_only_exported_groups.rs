//! A tool that takes events as values sees in a test what it sees under Kokkos.

use kokkoscope_common::testing::Driver;
use kokkoscope_common::{Event, KernelId, Startup, Tool, export_tool};
use std::sync::Mutex;

struct Groups(Mutex<Vec<&'static str>>);

impl Tool for Groups {
    const NAME: &str = "groups";
    const ABOUT: &str = "";

    fn start(_: &Startup) -> Self {
        Self(Mutex::default())
    }

    fn event(&self, event: Event<'_>) -> KernelId {
        self.0.lock().unwrap().push(event.group());
        KernelId::default()
    }
}

export_tool!(Groups: regions, memory);

#[test]
fn kernels_and_fences_do_not_arrive() {
    let run = Driver::<Groups>::start();
    run.region("step", || {
        run.kernel("dot");
        run.allocate(("Host", "view", 8), 8);
        run.fence("wait");
    });
    assert_eq!(*run.tool().0.lock().unwrap(), ["regions", "memory", "regions"]);
}
