//! Writing to stdout, stderr and files that cannot end or disturb the application.

#![allow(unsafe_code)]

use crate::text;
use std::ffi::c_int;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn ftrylockfile(file: *mut libc::FILE) -> c_int;
    fn funlockfile(file: *mut libc::FILE);
}

const STDOUT_LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const FULL_PIPE_TIMEOUT_MS: c_int = 10_000;

/// Which standard descriptors were closed when the tool started. The application may have put a file of
/// its own there since, so we never write to them.
static CLOSED_AT_START: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// This is set at `_exit`, where the application drops what it has buffered for stdout. We must not flush that.
static LEAVES_BUFFER_ALONE: AtomicBool = AtomicBool::new(false);

static TOOL_NAME: OnceLock<&str> = OnceLock::new();

/// Call when the tool starts.
pub(crate) fn prepare(tool_name: &'static str) {
    let _ = TOOL_NAME.set(tool_name);
    for (descriptor, closed) in (0..).zip(&CLOSED_AT_START) {
        // SAFETY: F_GETFD only asks.
        closed.store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } < 0, Relaxed);
    }
}

pub(crate) fn leave_buffer_alone() {
    LEAVES_BUFFER_ALONE.store(true, Relaxed);
}

/// Runs `write` so that a closed pipe or a file size limit gives an error instead of a fatal signal.
pub(crate) fn without_fatal_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    // SAFETY: plain calls on this thread's signal mask, with local signal sets.
    unsafe {
        let (mut fatal, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaddset(&mut fatal, libc::SIGPIPE);
        libc::sigaddset(&mut fatal, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &fatal, &mut before);
        let result = write();
        if result.is_err() {
            let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            while libc::sigtimedwait(&fatal, std::ptr::null_mut(), &at_once) > 0 {}
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

/// The real stdout, or a stand-in that a test reads.
#[derive(Clone)]
pub(crate) struct Stdout(pub Option<Arc<Mutex<Vec<u8>>>>);

impl Stdout {
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        match &self.0 {
            Some(captured) => captured.lock().unwrap_or_else(PoisonError::into_inner).write_all(bytes),
            None => write_stdout(bytes)
                .map_err(|error| io::Error::new(error.kind(), format!("cannot write stdout: {error}"))),
        }
    }
}

/// Writes to stdout in one piece, after what the application has printed so far.
pub(crate) fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    without_fatal_signals(|| {
        if LEAVES_BUFFER_ALONE.load(Relaxed) {
            return write_all(libc::STDOUT_FILENO, bytes);
        }
        // SAFETY: C's stdout is a valid stream, and it is unlocked only if it was locked here.
        unsafe {
            let start = Instant::now();
            while ftrylockfile(stdout) != 0 {
                if start.elapsed() > STDOUT_LOCK_TIMEOUT {
                    return write_all(libc::STDOUT_FILENO, bytes);
                }
                std::thread::sleep(Duration::from_micros(100));
            }
            libc::fflush(stdout);
            let result = write_all(libc::STDOUT_FILENO, bytes);
            funlockfile(stdout);
            result
        }
    })
}

pub(crate) fn write_stderr(bytes: &[u8]) -> io::Result<()> {
    without_fatal_signals(|| write_all(libc::STDERR_FILENO, bytes))
}

/// Prints a warning. It takes no lock, so that the panic hook and the allocator can use it.
pub(crate) fn warn(message: impl Display) {
    let (tool, message) = (TOOL_NAME.get().unwrap_or(&"kokkoscope"), message.to_string());
    let _ = write_stderr(format!("KokkosP: {tool}: warning: {}\n", text::printable(&message)).as_bytes());
}

fn write_all(descriptor: c_int, mut bytes: &[u8]) -> io::Result<()> {
    if CLOSED_AT_START[descriptor as usize].load(Relaxed) {
        return Err(io::Error::from_raw_os_error(libc::EBADF));
    }
    while !bytes.is_empty() {
        // SAFETY: the pointer and length are those of a slice.
        let written = unsafe { libc::write(descriptor, bytes.as_ptr().cast(), bytes.len()) };
        if written >= 0 {
            bytes = &bytes[written as usize..];
            continue;
        }
        let error = io::Error::last_os_error();
        match error.kind() {
            io::ErrorKind::Interrupted => {}
            // Launchers hand out non-blocking pipes.
            io::ErrorKind::WouldBlock if wait_for_room(descriptor) => {}
            _ => return Err(error),
        }
    }
    Ok(())
}

fn wait_for_room(fd: c_int) -> bool {
    let mut wanted = libc::pollfd { fd, events: libc::POLLOUT, revents: 0 };
    // SAFETY: one valid record is passed.
    unsafe { libc::poll(&mut wanted, 1, FULL_PIPE_TIMEOUT_MS) != 0 }
}
