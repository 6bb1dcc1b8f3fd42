//! Keeps a profiler's collection on while any thread has a kernel open.

use kokkoscope_common::lock;
use std::sync::Mutex;

#[derive(Default)]
pub struct Focus(Mutex<u64>);

impl Focus {
    pub fn enter(&self, resume: impl FnOnce()) {
        let mut open = lock(&self.0);
        *open += 1;
        if *open == 1 {
            resume();
        }
    }

    pub fn leave(&self, pause: impl FnOnce()) {
        let mut open = lock(&self.0);
        *open -= 1;
        if *open == 0 {
            pause();
        }
    }
}
