//! Kokkos would never call such a method, and nothing else would say so.

use kokkoscope_common::testing::Driver;
use kokkoscope_common::tuning::Assignment;
use kokkoscope_common::{Startup, Tool, export_tool};

struct Forgetful;

impl Tool for Forgetful {
    const NAME: &str = "forgetful";
    const ABOUT: &str = "";

    fn start(_: &Startup) -> Self {
        Self
    }

    fn request_values(&self, _: usize, _: &[Assignment], _: &mut [Assignment]) {}
}

export_tool!(Forgetful: kernels);

#[test]
#[should_panic(
    expected = "forgetful has a method of the group `tuning`, which its export_tool! does not name"
)]
fn the_driver_names_the_group() {
    Driver::<Forgetful>::start();
}
