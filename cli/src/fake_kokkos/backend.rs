//! Adds our backend to a copy of Kokkos. Kokkos has no place for one from outside, so a few names are
//! redirected. Each edit goes by a name alone, which outlasts the code around it.

use super::edit::{Result, Tree};
use super::hooks;
use std::fs;
use std::path::Path;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../../fake-gpu/", $name)))),*] };
}

const HEADERS: [(&str, &str); 14] = embedded![
    "Kokkos_FakeGpu.hpp",
    "Kokkos_FakeGpu_Access.hpp",
    "Kokkos_FakeGpu_Extras.hpp",
    "Kokkos_FakeGpu_Fwd.hpp",
    "Kokkos_FakeGpu_Hooks.hpp",
    "Kokkos_FakeGpu_Link.hpp",
    "Kokkos_FakeGpu_Member.hpp",
    "Kokkos_FakeGpu_Nested.hpp",
    "Kokkos_FakeGpu_Pose.hpp",
    "Kokkos_FakeGpu_Ranges.hpp",
    "Kokkos_FakeGpu_Sanitizer.hpp",
    "Kokkos_FakeGpu_Setup.hpp",
    "Kokkos_FakeGpu_Spaces.hpp",
    "Kokkos_FakeGpu_Teams.hpp",
];
const SOURCES: [(&str, &str); 7] = embedded![
    "Kokkos_FakeGpu_Fibers.cpp",
    "Kokkos_FakeGpu_Hooks.cpp",
    "Kokkos_FakeGpu_Limits.cpp",
    "Kokkos_FakeGpu_Memory.cpp",
    "Kokkos_FakeGpu_Queues.cpp",
    "Kokkos_FakeGpu_Runtime.cpp",
    "Kokkos_FakeGpu_Stacks.cpp",
];

/// Kokkos's generated lists of backends, and our header for each.
const LISTS: [(&str, &str, &str); 3] = [
    ("core/src/Kokkos_Macros.hpp", "Setup", "_Setup"),
    ("core/src/Kokkos_Core_fwd.hpp", "Fwd", "_Fwd"),
    ("core/src/Kokkos_Core.hpp", "Declare", ""),
];
const OUR_ALIASES: [&str; 3] = ["DefaultExecutionSpace", "SharedSpace", "SharedHostPinnedSpace"];

pub fn add_backend(kokkos: &Path) -> Result {
    // Kokkos installs every header under core/src, and compiles every source in core/src/impl.
    for (folder, files) in [("core/src/FakeGpu", &HEADERS[..]), ("core/src/impl", &SOURCES[..])] {
        for (name, text) in files {
            let folder = kokkos.join(folder);
            (fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), text)))
                .map_err(|error| format!("cannot write {name}: {error}"))?;
        }
    }
    let kokkos = Tree(kokkos);
    for (file, list, ours) in LISTS {
        let list = format!("<KokkosCore_Config_{list}Backend.hpp>");
        kokkos.replace(file, &list, &format!("{list}\n#include <FakeGpu/Kokkos_FakeGpu{ours}.hpp>"))?;
    }
    for alias in OUR_ALIASES {
        let (theirs, unused) = (format!("using {alias} "), format!("using {alias}OfHostBuild "));
        kokkos.replace("core/src/Kokkos_Core_fwd.hpp", &theirs, &unused)?;
    }
    kokkos.append("core/src/Kokkos_Core.hpp", "#include <FakeGpu/Kokkos_FakeGpu_Pose.hpp>\n")?;
    kokkos.append("cmake/KokkosConfig.cmake.in", include_str!("../../../fake-gpu/cmake/Package.cmake"))?;
    hooks::add(&kokkos)
}
