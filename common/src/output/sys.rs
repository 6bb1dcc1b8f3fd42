//! Writing that cannot end or disturb the application.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn ftrylockfile(file: *mut libc::FILE) -> c_int;
    fn funlockfile(file: *mut libc::FILE);
}

const STDOUT_LOCK_PATIENCE: Duration = Duration::from_secs(1);
const FULL_PIPE_PATIENCE_MS: c_int = 10_000;

/// By descriptor. The application may have put a file of its own there since.
static CLOSED_AT_START: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

pub(crate) fn note_closed_descriptors() {
    for (descriptor, closed) in (0..).zip(&CLOSED_AT_START) {
        // SAFETY: F_GETFD only asks.
        closed.store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } < 0, Relaxed);
    }
}

/// Runs `write` so that a closed pipe or a file size limit gives an error instead of a fatal
/// signal, and `errno` stays the application's.
pub(crate) fn harmless<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    // SAFETY: plain calls on this thread's signal mask and errno, with local signal sets.
    unsafe {
        let errno = *libc::__errno_location();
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
        *libc::__errno_location() = errno;
        result
    }
}

/// Writes to stdout in one piece, after what the application has printed so far.
pub(crate) fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    harmless(|| {
        // SAFETY: C's stdout is a valid stream, and it is unlocked only if it was locked here.
        unsafe {
            let start = Instant::now();
            while ftrylockfile(stdout) != 0 {
                if start.elapsed() > STDOUT_LOCK_PATIENCE {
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

/// Writes straight to stdout or stderr.
pub(crate) fn write_standard(descriptor: c_int, bytes: &[u8]) -> io::Result<()> {
    harmless(|| write_all(descriptor, bytes))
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
    unsafe { libc::poll(&mut wanted, 1, FULL_PIPE_PATIENCE_MS) != 0 }
}

/// Opens a file, but never in the place of a closed stdout, where `printf` would land in it.
pub(crate) fn open(options: &OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.open(path)?;
    // `try_clone` picks a descriptor of 3 or more.
    if file.as_raw_fd() <= libc::STDERR_FILENO { file.try_clone() } else { Ok(file) }
}
