//! Where the connectors are, and which one a name means.

mod cache;
mod describe;

pub use cache::{cache_folder, unpack_to_cache};
pub use describe::{ToolOption, describe};

use kokkoscope_report::{Error, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const DEFAULT_TOOL: &str = "space-time-stack";
pub const CHAIN: &str = "chain";
/// A selector passes events on to the tools after it, and measures nothing itself.
pub const SELECTORS: [&str; 2] = ["kernel-filter", "kokkos-sampler"];

pub struct Libraries {
    pub folder: PathBuf,
}

impl Libraries {
    /// Finds the embedded libraries, or else those beside the program (a build) or in `../lib` (an install).
    pub fn locate() -> Result<Self> {
        if let Some(folder) = cache::unpacked()? {
            return Ok(Self { folder });
        }
        let program = std::env::current_exe()?;
        let beside = program.parent().unwrap_or(&program);
        let candidates = [beside.to_owned(), beside.with_file_name("lib")].map(|folder| Self { folder });
        candidates.into_iter().find(|libraries| libraries.path(CHAIN).exists()).ok_or_else(|| {
            Error::new(format_args!(
                "the tools (libkp_*.so) are neither in {} nor in ../lib",
                beside.display()
            ))
            .line("Install with `make install` or `cargo install`, which bring them along.")
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("libkp_{}.so", name.replace('-', "_")))
    }

    /// Every library by its name: `kernel-timer` for `libkp_kernel_timer.so`.
    pub fn all(&self) -> Result<BTreeMap<String, PathBuf>> {
        let named = |path: PathBuf| {
            let name = path.file_name()?.to_str()?.strip_prefix("libkp_")?.strip_suffix(".so")?;
            Some((name.replace('_', "-"), path))
        };
        Ok(self.folder.read_dir()?.filter_map(|entry| named(entry.ok()?.path())).collect())
    }

    /// The library that `--tool` means: a path, a name, or words that only one name has.
    pub fn resolve(&self, tool: &Path) -> Result<PathBuf> {
        let text = tool.to_string_lossy();
        if text.contains('/') || text.contains(".so") {
            let ours = Some(self.folder.join(tool)).filter(|_| !text.contains('/'));
            let found = [std::path::absolute(tool)?].into_iter().chain(ours).find(|path| path.is_file());
            return found.ok_or_else(|| Error::new(format_args!("the tool {text} is not a file")));
        }
        // A vendor's name means its plain connector, and not the focused one.
        let mut exact = [self.path(&text), self.path(&format!("{text}-connector"))].into_iter();
        if let Some(path) = exact.find(|path| path.exists()) {
            return Ok(path);
        }
        let (all, wanted) = (self.all()?, format!("-{}-", text.replace('_', "-")));
        // The C++ tools' folders have longer names: simple-kernel-timer, memory-hwm.
        let fits =
            |name: &&String| format!("-{name}-").contains(&wanted) || wanted.ends_with(&format!("-{name}-"));
        let join = |names: Vec<&String>| names.into_iter().cloned().collect::<Vec<_>>().join(", ");
        match all.keys().filter(fits).collect::<Vec<_>>() {
            names if names.len() == 1 => Ok(self.path(names[0])),
            names if names.is_empty() => Err(Error::new(format_args!("there is no tool \"{text}\""))
                .line(format_args!("Give the path of a library, or one of: {}", join(all.keys().collect())))),
            names => Err(Error::new(format_args!("\"{text}\" could mean: {}", join(names)))),
        }
    }
}
