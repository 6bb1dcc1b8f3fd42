//! The lines of Python that the calling thread is inside of, in a process that has an interpreter.
//!
//! Nothing here takes the interpreter's lock: its holder may be waiting for Kokkos or for a tool.

#![allow(unsafe_code)]

use kokkoscope_common::clock::ticks;
use kokkoscope_relink::with_loaded;
use serde::{Deserialize, Serialize};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Enough to get from a package's helpers to the script that calls them.
const MAX_LINES: usize = 12;
/// The value of `RESUMED_AT` while the interpreter has yet to answer.
const AWAITED: u64 = u64::MAX;

/// When the main thread last began to run Python code after [`Python::resumed_at`] asked.
static RESUMED_AT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub(crate) struct ScriptLine {
    pub file: String,
    pub line: u32,
    pub function: String,
}

type Object = *mut c_void;
type Notify = extern "C" fn(*mut c_void) -> c_int;

#[derive(Clone, Copy)]
pub struct Python {
    is_initialized: extern "C" fn() -> c_int,
    own_state: extern "C" fn() -> Object,
    add_pending_call: extern "C" fn(Notify, *mut c_void) -> c_int,
    /// Python writes a traceback with it from signal handlers, so it needs no lock. 3.9, 3.10, 3.13 and 3.14 hide it.
    dump_traceback: Option<unsafe extern "C" fn(c_int, Object)>,
    frames: Option<FrameApi>,
}

/// The functions that need the interpreter's lock.
#[derive(Clone, Copy)]
struct FrameApi {
    state_with_lock: extern "C" fn() -> Object,
    has_error: unsafe extern "C" fn() -> Object,
    innermost: unsafe extern "C" fn(Object) -> Object,
    outer: unsafe extern "C" fn(Object) -> Object,
    line: unsafe extern "C" fn(Object) -> c_int,
    code: unsafe extern "C" fn(Object) -> Object,
    attribute: unsafe extern "C" fn(Object, *const c_char) -> Object,
    text: unsafe extern "C" fn(Object) -> *const c_char,
    release: unsafe extern "C" fn(Object),
    clear_error: unsafe extern "C" fn(),
}

/// The caller names the function's true type.
unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    let mut found = None;
    with_loaded(|all| found = all.iter().find_map(|it| it.function(name)));
    // SAFETY: `F` is a pointer to that function.
    found.map(|address| unsafe { std::mem::transmute_copy::<*mut c_void, F>(&address) })
}

impl Python {
    pub fn find() -> Option<Self> {
        // SAFETY: each has the signature that Python's headers give it.
        unsafe {
            Some(Self {
                is_initialized: function("Py_IsInitialized")?,
                own_state: function("PyGILState_GetThisThreadState")?,
                add_pending_call: function("Py_AddPendingCall")?,
                dump_traceback: function("PyUnstable_DumpTraceback")
                    .or_else(|| function("_Py_DumpTraceback")),
                frames: FrameApi::find(),
            })
        }
    }

    /// `None` unless the interpreter runs and knows this thread.
    fn state(&self) -> Option<Object> {
        ((self.is_initialized)() != 0).then(|| (self.own_state)()).filter(|state| !state.is_null())
    }

    /// The lines of Python that this thread is inside of, innermost first.
    pub(crate) fn lines(&self) -> Vec<ScriptLine> {
        let lines = match (self.state(), self.dump_traceback, self.frames) {
            (Some(state), Some(dump), _) => traceback(dump, state),
            // SAFETY: this thread holds the lock.
            (Some(state), None, Some(api)) if (api.state_with_lock)() == state => unsafe { api.lines(state) },
            _ => None,
        };
        lines.unwrap_or_default()
    }

    /// The ticks at which the main thread first ran Python code since the last call, if it has.
    pub fn resumed_at(&self) -> Option<u64> {
        extern "C" fn note_time(_: *mut c_void) -> c_int {
            RESUMED_AT.store(ticks(), Relaxed);
            0
        }
        self.state()?;
        let at = Some(RESUMED_AT.swap(AWAITED, Relaxed)).filter(|&at| at != AWAITED)?;
        if (self.add_pending_call)(note_time, std::ptr::null_mut()) != 0 {
            RESUMED_AT.store(0, Relaxed);
        }
        Some(at)
    }
}

fn traceback(dump: unsafe extern "C" fn(c_int, Object), state: Object) -> Option<Vec<ScriptLine>> {
    // A file would count against the limit on file sizes. A pipe that is full drops the outermost frames.
    let mut ends = [0; 2];
    // SAFETY: the descriptors are new. The frames of this thread stay as they are while it is here.
    let mut reader = unsafe {
        (libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC | libc::O_NONBLOCK) == 0).then_some(())?;
        let [reader, writer] = ends.map(|end| File::from_raw_fd(end));
        dump(writer.as_raw_fd(), state);
        reader
    };
    let mut text = String::new();
    reader.read_to_string(&mut text).ok()?;
    Some(text.lines().filter_map(parse_line).take(MAX_LINES).collect())
}

/// `  File "run.py", line 12 in main`
fn parse_line(text: &str) -> Option<ScriptLine> {
    let (file, rest) = text.strip_prefix("  File \"")?.rsplit_once("\", line ")?;
    let (line, function) = rest.split_once(" in ")?;
    Some(ScriptLine { file: unescape(file), line: line.parse().ok()?, function: unescape(function) })
}

/// A traceback has letters outside ASCII as `\xe9`, `\u6838` or `\U0001f600`.
fn unescape(text: &str) -> String {
    let letter = |part: &str| {
        let digits = [2, 4, 8]["xuU".find(part.get(..1)?)?];
        let letter = char::from_u32(u32::from_str_radix(part.get(1..=digits)?, 16).ok()?)?;
        Some(format!("{letter}{}", &part[digits + 1..]))
    };
    let mut parts = text.split('\\');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + &letter(part).unwrap_or_else(|| format!("\\{part}")))
}

impl FrameApi {
    fn find() -> Option<Self> {
        // SAFETY: each has the signature that Python's headers give it.
        unsafe {
            Some(Self {
                state_with_lock: function("PyThreadState_GetUnchecked")
                    .or_else(|| function("_PyThreadState_UncheckedGet"))?,
                has_error: function("PyErr_Occurred")?,
                innermost: function("PyThreadState_GetFrame")?,
                outer: function("PyFrame_GetBack")?,
                line: function("PyFrame_GetLineNumber")?,
                code: function("PyFrame_GetCode")?,
                attribute: function("PyObject_GetAttrString")?,
                text: function("PyUnicode_AsUTF8")?,
                release: function("Py_DecRef")?,
                clear_error: function("PyErr_Clear")?,
            })
        }
    }

    /// The thread of `state` is this one, and holds the lock. An exception on its way out is left alone.
    unsafe fn lines(&self, state: Object) -> Option<Vec<ScriptLine>> {
        // SAFETY: the caller holds the lock, and each new reference is released once. `Py_DecRef` takes null.
        unsafe {
            let (mut lines, mut frame) =
                (Vec::new(), (self.has_error)().is_null().then(|| (self.innermost)(state))?);
            while !frame.is_null() && lines.len() < MAX_LINES {
                let code = (self.code)(frame);
                let [file, function] = [c"co_filename", c"co_name"].map(|name| {
                    let value = (self.attribute)(code, name.as_ptr());
                    let text = if value.is_null() { std::ptr::null() } else { (self.text)(value) };
                    let text = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
                    (self.release)(value);
                    (self.clear_error)();
                    text.unwrap_or_default()
                });
                lines.push(ScriptLine { file, line: (self.line)(frame).max(0) as u32, function });
                let outer = (self.outer)(frame);
                (self.release)(code);
                (self.release)(std::mem::replace(&mut frame, outer));
            }
            (self.release)(frame);
            (self.clear_error)();
            Some(lines)
        }
    }
}

#[test]
fn a_line_of_a_traceback_gets_its_letters_back() {
    let line = parse_line(r#"  File "/a\b/\xe9t\u6838 "x".py", line 12 in <module>"#).unwrap();
    assert_eq!((&*line.file, line.line, &*line.function), (r#"/a\b/ét核 "x".py"#, 12, "<module>"));
    assert_eq!(parse_line("Stack (most recent call first):"), None);
}
