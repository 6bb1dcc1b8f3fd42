//! Adds our backend to a copy of Kokkos. Kokkos has no place for one from outside, so a few names are
//! redirected. Each edit goes by a name alone, which outlasts the code around it.

use std::fs;
use std::path::Path;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../../fake-gpu/", $name)))),*] };
}

const HEADERS: [(&str, &str); 11] = embedded![
    "Kokkos_FakeGpu.hpp",
    "Kokkos_FakeGpu_Checker.hpp",
    "Kokkos_FakeGpu_Extras.hpp",
    "Kokkos_FakeGpu_Fwd.hpp",
    "Kokkos_FakeGpu_Member.hpp",
    "Kokkos_FakeGpu_Nested.hpp",
    "Kokkos_FakeGpu_Pose.hpp",
    "Kokkos_FakeGpu_Ranges.hpp",
    "Kokkos_FakeGpu_Setup.hpp",
    "Kokkos_FakeGpu_Spaces.hpp",
    "Kokkos_FakeGpu_Teams.hpp",
];
const SOURCES: [(&str, &str); 3] =
    embedded!["Kokkos_FakeGpu_Fibers.cpp", "Kokkos_FakeGpu_Runtime.cpp", "Kokkos_FakeGpu_WrongSide.cpp"];
const PACKAGE_ADDITION: &str = include_str!("../../../fake-gpu/KokkosFakeGpu.cmake");

/// Kokkos's generated lists of backends, and our header for each.
const LISTS: [(&str, &str, &str); 3] = [
    ("core/src/Kokkos_Macros.hpp", "Setup", "_Setup"),
    ("core/src/Kokkos_Core_fwd.hpp", "Fwd", "_Fwd"),
    ("core/src/Kokkos_Core.hpp", "Declare", ""),
];
const OUR_ALIASES: [&str; 3] = ["DefaultExecutionSpace", "SharedSpace", "SharedHostPinnedSpace"];
const ACCESS_CHECK: &str = "Kokkos::Impl::runtime_check_memory_access_violation<";

type Result<T = ()> = std::result::Result<T, String>;

pub fn add_backend(kokkos: &Path) -> Result {
    // Kokkos installs every header under core/src, and compiles every source in core/src/impl.
    for (folder, files) in [("core/src/FakeGpu", &HEADERS[..]), ("core/src/impl", &SOURCES[..])] {
        for (name, text) in files {
            let folder = kokkos.join(folder);
            (fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), text)))
                .map_err(|error| format!("cannot write {name}: {error}"))?;
        }
    }
    for (file, list, ours) in LISTS {
        let list = format!("<KokkosCore_Config_{list}Backend.hpp>");
        replace(kokkos, file, &list, &format!("{list}\n#include <FakeGpu/Kokkos_FakeGpu{ours}.hpp>"))?;
    }
    for alias in OUR_ALIASES {
        let (theirs, unused) = (format!("using {alias} "), format!("using {alias}OfHostBuild "));
        replace(kokkos, "core/src/Kokkos_Core_fwd.hpp", &theirs, &unused)?;
    }
    for operator in ["new", "delete"] {
        let (theirs, ours) = (format!("operator {operator}"), format!("Kokkoscope::Impl::{operator}_pages"));
        replace(kokkos, "core/src/impl/Kokkos_HostSpace.cpp", &theirs, &ours)?;
    }
    edit(kokkos, "core/src/Kokkos_Core.hpp", |text| {
        Some(text + "\n#include <FakeGpu/Kokkos_FakeGpu_Pose.hpp>\n")
    })?;
    edit(kokkos, "cmake/KokkosConfig.cmake.in", |text| Some(text + "\n" + PACKAGE_ADDITION))?;
    let checks = redirect_checks(kokkos, Path::new("core/src"))?;
    redirect_checks(kokkos, Path::new("containers/src"))?;
    if checks == 0 { Err(format!("core/src lacks `{ACCESS_CHECK}`")) } else { Ok(()) }
}

/// Returns how many headers had a check.
fn redirect_checks(kokkos: &Path, path: &Path) -> Result<usize> {
    if let Ok(entries) = fs::read_dir(kokkos.join(path)) {
        return entries.flatten().map(|entry| redirect_checks(kokkos, &path.join(entry.file_name()))).sum();
    }
    let redirect = |text: String| {
        text.contains(ACCESS_CHECK).then(|| text.replace(ACCESS_CHECK, "Kokkoscope::Impl::check_access<"))
    };
    let is_header = path.extension().is_some_and(|ending| ending == "hpp");
    Ok(usize::from(is_header && edit(kokkos, path, redirect)?))
}

fn replace(kokkos: &Path, file: &str, old: &str, new: &str) -> Result {
    let was_there = edit(kokkos, file, |text| text.contains(old).then(|| text.replace(old, new)))?;
    if was_there { Ok(()) } else { Err(format!("{file} lacks `{}`", old.trim())) }
}

/// Whether `change` gave a new text.
fn edit(
    kokkos: &Path,
    file: impl AsRef<Path>,
    change: impl FnOnce(String) -> Option<String>,
) -> Result<bool> {
    let path = kokkos.join(&file);
    let edited = fs::read(&path).and_then(|old| {
        change(String::from_utf8_lossy(&old).into_owned()).map(|new| fs::write(&path, new)).transpose()
    });
    edited.map(|done| done.is_some()).map_err(|error| format!("{}: {error}", file.as_ref().display()))
}
