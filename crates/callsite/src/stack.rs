//! The call stack of this thread, and its code as the running process finds it.

use crate::source_location::{self, SourceLocation};
use kokkoscope_common::process;
use std::ffi::c_void;
use std::path::Path;

/// An unoptimized kernel lies some dozens of frames inside its launch.
const MAX_FRAMES: usize = 128;
/// How many frames of the application a finding shows.
const MAX_SHOWN: usize = 16;

/// Return addresses, innermost first.
#[derive(Clone)]
pub struct Stack(pub Box<[usize]>);

/// Calls `each` with this thread's return addresses until it returns false. Nothing is allocated.
#[allow(unsafe_code)]
pub fn walk(mut each: impl FnMut(usize) -> bool) {
    // SAFETY: on Linux this is `_Unwind_Backtrace`, which needs no lock of ours.
    unsafe { backtrace::trace_unsynchronized(|frame| each(frame.ip().addr())) };
}

impl Stack {
    #[cold]
    pub fn here() -> Self {
        Self::innermost(MAX_FRAMES)
    }

    pub(crate) fn innermost(most: usize) -> Self {
        let mut frames = Vec::new();
        walk(|address| {
            frames.push(address);
            frames.len() < most
        });
        Self(frames.into())
    }

    /// In a signal handler: the stack of the instruction that faulted.
    pub fn of_fault(instruction: usize) -> Self {
        // Like the other frames, the first points past the start of its instruction.
        let (mut frames, mut is_past_handler) = (vec![instruction + 1], false);
        walk(|address| {
            if is_past_handler {
                frames.push(address);
            }
            is_past_handler |= address == instruction;
            frames.len() < MAX_FRAMES
        });
        Self(frames.into())
    }

    pub fn digest(&self) -> u64 {
        self.0.iter().fold(0, |digest, &frame| (digest ^ frame as u64).wrapping_mul(0x100_0000_01b3))
    }

    /// The innermost frames outside Kokkos, the tools and the standard libraries, up to `main`. This is slow.
    pub fn application_code(&self) -> Vec<SourceLocation> {
        source_location::of_application(self.frames(), MAX_SHOWN)
    }

    /// The names of all its functions, the system's too. This is slow.
    pub fn functions(&self) -> impl Iterator<Item = String> {
        self.frames().filter_map(|(code, _)| code.function)
    }

    /// The source files of all its frames, the system's too, and those in a shared Kokkos. This is slow.
    pub fn files(&self) -> impl Iterator<Item = String> {
        let is_read = |path: &Path| {
            !source_location::is_system_library(path)
                || source_location::file_name(path).starts_with("libkokkos")
        };
        self.0.iter().flat_map(move |&address| frames_at(address, is_read)).filter_map(|(code, _)| code.file)
    }

    /// The source files of the program's frames, Kokkos's too, up to the first that has none. This is slow.
    pub fn innermost_files(&self) -> impl Iterator<Item = String> {
        self.frames().map_while(|(code, _)| code.file)
    }

    fn frames(&self) -> impl Iterator<Item = (SourceLocation, bool)> {
        self.0
            .iter()
            .flat_map(|&address| frames_at(address, |path| !source_location::is_system_library(path)))
    }
}

/// The functions at an address, inlined ones first, and whether each is the system's.
/// There are none unless `is_read` wants the file that holds the address.
fn frames_at(address: usize, is_read: impl Fn(&Path) -> bool) -> Vec<(SourceLocation, bool)> {
    let module = process::module_at(address).filter(|(path, _)| is_read(path));
    let Some((path, base)) = module else { return Vec::new() };
    // A return address points past its call.
    let bare = SourceLocation::at(&path, address.saturating_sub(base + 1) as u64);
    let mut frames = Vec::new();
    backtrace::resolve(address as *mut c_void, |symbol| {
        let name = symbol.name().map_or(&[][..], |name| name.as_bytes());
        let file = symbol.filename().map(|file| file.to_string_lossy().into_owned());
        frames.push(bare.with(name, file, symbol.lineno()));
    });
    if frames.is_empty() { vec![(bare, false)] } else { frames }
}
