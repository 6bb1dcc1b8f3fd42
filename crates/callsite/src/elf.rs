//! Opens a binary, and finds the file that has its symbols and debug information.

use crate::stacks::build_of;
use object::{File, Object, ReadCache};
use std::path::{Path, PathBuf};

/// Only a regular file is opened, since a pipe would never answer.
pub fn open(path: &Path) -> Option<ReadCache<std::fs::File>> {
    path.is_file().then(|| std::fs::File::open(path).ok().map(ReadCache::new))?
}

type Elf<'a> = File<'a, &'a ReadCache<std::fs::File>>;

/// Where packagers and `objcopy` put the debug information that they take out of a binary.
pub fn debug_file(path: &Path, file: &Elf<'_>) -> Option<PathBuf> {
    let id = file.build_id().ok()??;
    let hex = build_of(path, Some(id));
    let installed = format!("/usr/lib/debug/.build-id/{}/{}.debug", hex.get(..2)?, &hex[2..]);
    let link = file.gnu_debuglink().ok().flatten();
    let beside = link.map(|(name, _)| path.with_file_name(&*String::from_utf8_lossy(name)));
    let is_its = |path: &PathBuf| {
        open(path).is_some_and(|data| File::parse(&data).is_ok_and(|it| it.build_id() == Ok(Some(id))))
    };
    beside.into_iter().chain([installed.into()]).find(is_its)
}
