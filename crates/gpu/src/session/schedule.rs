//! How long sampled timing stays away between two windows.
//!
//! CUPTI costs time for each launch and for each switch, and none while the GPU just works. So a
//! window is a number of launches, and the pause after it is long enough to make up for both.

use std::time::Duration;

/// A window has this many driver calls that give the GPU work.
pub const CALLS_PER_WINDOW: u32 = 4096;
const COST_OF_A_CALL: Duration = Duration::from_micros(4);
/// The time to detach and attach, until it has been measured.
pub const USUAL_SWITCH_TIME: Duration = Duration::from_millis(25);
/// A window and its pause take this many times what the window costs.
const TIME_PER_COST: u32 = 400;
/// Early pauses are shorter, so that a loop of a few seconds is seen, however long the set-up took.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const EARLY_GROWTH: u32 = 5;
/// Late pauses are at least this part of the run so far, so that a day has under 200 windows.
const LATE_DIVISOR: u32 = 20;

/// Returns the length of the next pause, or `None` if launches are so rare that timing them all is cheap
/// enough.
pub fn pause(pauses_so_far: u32, run: Duration, window: Duration, switch_time: Duration) -> Option<Duration> {
    let cost = COST_OF_A_CALL * CALLS_PER_WINDOW;
    let pause = ((cost + switch_time) * TIME_PER_COST).saturating_sub(window).max(run / LATE_DIVISOR);
    (window < cost * TIME_PER_COST)
        .then(|| pause.min(FIRST_PAUSE * EARLY_GROWTH.saturating_pow(pauses_so_far)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Duration = Duration::from_millis(30);

    /// The first window lasts for the set-up.
    fn windows_in(seconds: u64, set_up: Duration) -> usize {
        let next = |&(number, run, window): &_| {
            Some((number + 1, run + pause(number, run, window, USUAL_SWITCH_TIME)? + WINDOW, WINDOW))
        };
        let windows = std::iter::successors(Some((0, set_up, set_up)), next);
        windows.take_while(|&(_, run, _)| (run - set_up).as_secs() < seconds).count()
    }

    #[test]
    fn windows_are_spread_over_short_and_long_runs() {
        assert_eq!([1, 20, 86_400].map(|seconds| windows_in(seconds, WINDOW)), [2, 4, 137]);
    }

    #[test]
    fn a_short_loop_after_a_long_set_up_has_windows() {
        assert_eq!(windows_in(4, Duration::from_secs(6)), 3);
    }

    #[test]
    fn long_kernels_are_timed_throughout() {
        let window = Duration::from_millis(2) * CALLS_PER_WINDOW;
        assert_eq!(pause(0, window, window, USUAL_SWITCH_TIME), None);
    }
}
