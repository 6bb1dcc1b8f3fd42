//! The user's Kokkos source folder, which is only read.

use kokkoscope_report::{Error, Result};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

const SUPPORTED: Range<Version> = Version(4, 3)..Version(6, 0);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Version(u32, u32);

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.0, self.1)
    }
}

pub struct Source {
    pub folder: PathBuf,
    pub version: Version,
}

impl Source {
    pub fn open(given: &Path) -> Result<Self> {
        let not_kokkos = |why: &dyn fmt::Display| {
            Error::new(format_args!("{} is not a Kokkos source folder: {why}", given.display()))
                .line("Name the folder that holds Kokkos's CMakeLists.txt and core/.")
        };
        let project = fs::read(given.join("CMakeLists.txt"))
            .map_err(|error| not_kokkos(&format_args!("cannot read its CMakeLists.txt: {error}")))?;
        // After 5.2 the version has a file of its own.
        let modules = fs::read_dir(given.join("cmake")).into_iter().flatten().flatten();
        let modules = modules.filter_map(|entry| fs::read(entry.path()).ok());
        let project = Vec::from_iter([project].into_iter().chain(modules).flatten());
        let project = String::from_utf8_lossy(&project);
        let number = |name| project.split_once(name)?.1.split_once(')')?.0.trim().parse().ok();
        let version = (number("(Kokkos_VERSION_MAJOR").zip(number("(Kokkos_VERSION_MINOR")))
            .map(|(major, minor)| Version(major, minor))
            .ok_or_else(|| not_kokkos(&"its CMakeLists.txt gives no Kokkos version"))?;
        if !SUPPORTED.contains(&version) {
            let (first, last) = (SUPPORTED.start, SUPPORTED.end.0 - 1);
            return Err(Error::new(format_args!(
                "Kokkos {version} is not supported: the fake GPU needs Kokkos {first} to {last}.x"
            )));
        }
        Ok(Self { folder: fs::canonicalize(given)?, version })
    }

    /// The oldest C++ that this Kokkos takes.
    pub fn standard(&self) -> u32 {
        if self.version < Version(5, 0) { 17 } else { 20 }
    }

    pub fn copy_to(&self, copy: &Path) -> Result<()> {
        copy_folder(&self.folder, copy)
            .map_err(|error| Error::new(format_args!("cannot copy {}: {error}", self.folder.display())))
    }
}

/// Copies all but version control and build folders. The copies can be written to, even of a read-only source.
fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (path, copy) = (entry.path(), to.join(entry.file_name()));
        if path.is_file() {
            fs::write(copy, fs::read(path)?)?;
        } else if entry.file_type()?.is_dir()
            && !path.ends_with(".git")
            && !path.join("CMakeCache.txt").exists()
        {
            copy_folder(&path, &copy)?;
        }
    }
    Ok(())
}

/// Hashes the names and bytes of all files in a folder.
pub fn hash_folder(folder: &Path, hasher: &mut impl Hasher) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        path.file_name().hash(hasher);
        if path.is_dir() { hash_folder(&path, hasher)? } else { fs::read(&path)?.hash(hasher) }
    }
    Ok(())
}
