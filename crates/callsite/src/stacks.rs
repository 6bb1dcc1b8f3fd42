//! Call stacks as offsets in files, which mean the same in every process and after the run.

use crate::python::{Python, ScriptLine};
use crate::{Stack, source_location};
use kokkoscope_relink::{Loaded, with_loaded};
use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// An id is a hash of the stack, so the ranks of a run agree on it.
pub type StackId = u64;

/// Enough to get through an unoptimized Kokkos and a library on it, and on to the program.
const MAX_FRAMES: usize = 48;
/// The limit with the frames of the tools and the system's libraries, which are then dropped.
const MAX_UNWOUND: usize = 72;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stacks {
    pub(crate) binaries: BTreeMap<String, Binary>,
    /// By id: runs of addresses in one binary, innermost first. An address lies inside its call.
    pub(crate) frames: BTreeMap<StackId, Vec<(String, Vec<u64>)>>,
    /// By id: the lines of Python further out, innermost first.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) scripts: BTreeMap<StackId, Vec<ScriptLine>>,
}

/// A program or library.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub(crate) struct Binary {
    pub path: String,
    /// See [`build_of`].
    pub build: String,
}

/// What tells one build of a file from another: the linker's id, or else its size and time.
pub(crate) fn build_of(path: &Path, id: Option<&[u8]>) -> String {
    let stamp = |it: std::fs::Metadata| format!("{}@{}.{}", it.len(), it.mtime(), it.mtime_nsec());
    let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect();
    id.map_or_else(|| path.metadata().map(stamp).unwrap_or_default(), hex)
}

fn build_id(loaded: &Loaded) -> Option<&[u8]> {
    loaded.notes().find_map(|(alignment, bytes)| {
        let notes = NoteIterator::<FileHeader64<NativeEndian>>::new(NativeEndian, alignment, bytes);
        let mut notes = notes.ok()?.map_while(Result::ok);
        let id = notes.find(|it| it.name() == ELF_NOTE_GNU && it.n_type(NativeEndian) == NT_GNU_BUILD_ID);
        Some(id?.desc())
    })
}

/// A hash of 48 bits, which any reader of JSON holds exactly.
fn digest(content: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish() >> 16
}

impl Stacks {
    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub fn add(&mut self, other: Self) {
        self.binaries.extend(other.binaries);
        self.frames.extend(other.frames);
        self.scripts.extend(other.scripts);
    }
}

/// Collects the stacks of one thread.
#[derive(Default)]
pub struct Unwinder {
    pub stacks: Stacks,
    /// By bias and name: the key in `binaries`, or `None` for a library of the system.
    known: HashMap<(u64, Vec<u8>), Option<String>>,
    python: OnceCell<Option<Python>>,
}

impl Unwinder {
    /// The stack of the caller, without the frames in tools and system libraries.
    pub fn here(&mut self) -> Option<StackId> {
        let script = self.python.get_or_init(Python::find).map(|python| python.lines());
        self.innermost(MAX_FRAMES, script.unwrap_or_default())
    }

    /// As [`here`](Self::here), without the lines of Python further out.
    pub fn compiled(&mut self) -> Option<StackId> {
        self.innermost(MAX_FRAMES, Vec::new())
    }

    /// Only the first frame of that stack, which is the same whoever called that function.
    pub fn caller(&mut self) -> Option<StackId> {
        self.innermost(1, Vec::new())
    }

    #[cold]
    fn innermost(&mut self, mut most: usize, script: Vec<ScriptLine>) -> Option<StackId> {
        let Stack(addresses) = Stack::innermost(MAX_UNWOUND);
        let mut frames = vec![None; addresses.len()];
        with_loaded(|all| {
            // The frames of a tool that is linked into the program are told from its own only in the report.
            if all.first().is_some_and(|program| program.contains(build_of as _)) {
                most = MAX_FRAMES;
            }
            for (frame, &address) in frames.iter_mut().zip(&addresses) {
                let call = (address as u64).wrapping_sub(1);
                let binary = all.iter().find(|it| it.contains(call as _));
                *frame = binary.and_then(|it| Some((self.key(it)?, call.wrapping_sub(it.bias()))));
            }
        });
        let frames: Vec<_> = frames.into_iter().flatten().take(most).collect();
        let run = |run: &[(String, u64)]| (run[0].0.clone(), run.iter().map(|it| it.1).collect());
        let runs: Vec<(String, Vec<u64>)> = frames.chunk_by(|a, b| a.0 == b.0).map(run).collect();
        let id = (!runs.is_empty() || !script.is_empty()).then(|| digest(&(&runs, &script)))?;
        if !script.is_empty() {
            self.stacks.scripts.insert(id, script);
        }
        self.stacks.frames.insert(id, runs);
        Some(id)
    }

    fn key(&mut self, loaded: &Loaded) -> Option<String> {
        let add = || {
            // The link reaches the running program even if another has taken its name.
            let name = if loaded.name().is_empty() { b"/proc/self/exe" } else { loaded.name() };
            let name = Path::new(OsStr::from_bytes(name));
            // Unlike `canonicalize`, this does not call `malloc`, inside which the program may have crashed.
            let link = |file: File| std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()));
            let path = File::open(name).and_then(link).unwrap_or_else(|_| PathBuf::from(name));
            if loaded.is_ours()
                || source_location::is_system_library(name)
                || source_location::is_system_library(&path)
            {
                return None;
            }
            let binary =
                Binary { path: path.to_string_lossy().into(), build: build_of(name, build_id(loaded)) };
            let key = format!("{:x}", digest(&binary) >> 16);
            self.stacks.binaries.insert(key.clone(), binary);
            Some(key)
        };
        self.known.entry((loaded.bias(), loaded.name().to_vec())).or_insert_with(add).clone()
    }
}
