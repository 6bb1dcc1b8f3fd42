//! How long sampled timing stays away between two windows.
//!
//! CUPTI costs time for each launch and for each switch, and none while the GPU just works. So a
//! window is a number of launches, and the pause after it is long enough to make up for both.

use std::time::Duration;

/// Driver calls that give the GPU work.
pub const CALLS_PER_WINDOW: u32 = 4096;
const COST_OF_A_CALL: Duration = Duration::from_micros(4);
/// Stands in until a switch has been measured.
pub const USUAL_SWITCH: Duration = Duration::from_millis(25);
/// A window and its pause take this many times what the window costs.
const THRIFT: u32 = 400;
/// Early pauses are shorter, so that a run of a few seconds has more than its start.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const EARLY_GROWTH: u32 = 4;
/// Late ones are at least this part of the run so far, so that a day has under 200 windows.
const LATE_DIVISOR: u32 = 20;

/// `None` if launches are so rare that staying attached is cheap enough.
pub fn pause(run: Duration, window: Duration, switch: Duration) -> Option<Duration> {
    let cost = COST_OF_A_CALL * CALLS_PER_WINDOW;
    let pause = ((cost + switch) * THRIFT).saturating_sub(window).max(run / LATE_DIVISOR);
    (window < cost * THRIFT).then(|| pause.min(FIRST_PAUSE.max(run * EARLY_GROWTH)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn windows_in(seconds: u64, window: Duration) -> usize {
        let next = |&run: &Duration| Some(run + pause(run, window, USUAL_SWITCH)? + window);
        std::iter::successors(Some(window), next).take_while(|run| run.as_secs() < seconds).count()
    }

    #[test]
    fn windows_are_spread_over_short_and_long_runs() {
        let counts = [1, 20, 86_400].map(|seconds| windows_in(seconds, Duration::from_millis(30)));
        assert_eq!(counts, [2, 4, 137]);
    }

    #[test]
    fn long_kernels_are_timed_throughout() {
        let window = Duration::from_millis(2) * CALLS_PER_WINDOW;
        assert_eq!(pause(window, window, USUAL_SWITCH), None);
    }
}
