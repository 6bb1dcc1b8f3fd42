//! What a connector implements to show a profile.

use kokkoscope_common::{Output, Setting, Startup};
use kokkoscope_profile::Profile;
use std::io;

/// One way to show a profile.
pub trait ProfileView: Sized + Send + Sync + 'static {
    const NAME: &'static str;
    const ABOUT: &'static str;
    /// Made with [`settings!`](crate::settings).
    const SETTINGS: &'static [Setting];
    /// Names a library that records more. If that library is loaded too, it writes the process's one profile
    /// file.
    const LEAVES_PROFILE_TO: Option<&'static str> = None;

    fn start(startup: &Startup) -> Self;

    fn arguments(&self, _words: &[String]) {}

    /// Writes the files that the user asked for in place of the text. Returns false if there are none.
    fn write_files(&self, profile: &Profile, out: &Output) -> io::Result<bool>;

    fn text(&self, profile: &Profile, out: &Output) -> String;
}

/// A view's own settings, followed by those of the recorder.
#[macro_export]
macro_rules! settings {
    ($($own:expr),*) => {
        &[$($own,)* $crate::PROFILE, $crate::GPU_TIMING, $crate::CUPTI, $crate::JOB, $crate::MPI_CALLS, $crate::MPI, $crate::MPI_TIMEOUT]
    };
}
