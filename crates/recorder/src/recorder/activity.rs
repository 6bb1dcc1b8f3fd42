//! Which thread's activity stands for the process in a partial profile.

use kokkoscope_common::FrameType;
use kokkoscope_common::clock::Reading;
use kokkoscope_profile::Activity;

/// Prefers the thread that has been in one piece of work for longest. Converts its times from ticks.
pub fn representative(threads: Vec<Activity>, clock: &Reading) -> Option<Activity> {
    // A thread that has been between frames for long is probably one whose work is done.
    let priority =
        |it: &Activity| match (it.frames.last().filter(|it| it.kind != FrameType::Region), &it.after) {
            (Some(work), _) => (2, work.ns),
            (None, after) => {
                let since = after.as_ref().or(it.frames.last()).map_or(u64::MAX, |frame| frame.ns);
                (u8::from(!it.frames.is_empty()), u64::MAX - since)
            }
        };
    let mut activity = threads.into_iter().max_by_key(priority)?;
    for frame in activity.frames.iter_mut().chain(&mut activity.after) {
        frame.ns = clock.ns(frame.ns);
    }
    Some(activity)
}
