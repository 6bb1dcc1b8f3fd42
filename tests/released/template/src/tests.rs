use super::{LaunchCounter, ROWS};
use kokkoscope_common::testing::Driver;

#[test]
fn the_most_launched_kernels_come_first() {
    let run = Driver::<LaunchCounter>::with_settings(&[(ROWS, "2")]);
    for label in ["axpy", "dot", "N7Physics4StepE", "dot", "N7Physics4StepE", "dot"] {
        run.kernel(label);
    }
    assert_eq!(run.report(), "Launches  Kernel\n       3  dot\n       2  Physics::Step\n");
}
