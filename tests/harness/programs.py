"""Finds the tests' programs by name, and compiles each when a test first needs it.

A program lies in the `programs` folder of its subject, or in tests/programs if several subjects use it.
"""

import fcntl
import os
import re
import subprocess
from pathlib import Path

from .paths import DEPS, EMULATED, ROOT

BUILT = ROOT / "target" / "test-programs" / (EMULATED or "")
CC = f"{EMULATED}-linux-gnu-gcc" if EMULATED else os.environ.get("CC", "cc")
CXX = f"{EMULATED}-linux-gnu-g++" if EMULATED else os.environ.get("CXX", "c++")
# The versions for the tests that run under each Kokkos.
VERSIONS = os.environ.get("KOKKOS_VERSIONS", "4.5" if EMULATED else "3.4 4.5").split()


def source_file(name):
    """The path of the one program with this file name."""
    found = [*ROOT.glob(f"tests/programs/{name}"), *ROOT.glob(f"tests/*/programs/{name}")]
    assert len(found) == 1, f"one folder of programs must have {name}, but there are {found}"
    return found[0]


def compile_if_stale(output, source, command, libraries=()):
    inputs = [source, *libraries, *source.parent.glob("*.h*"), *ROOT.glob("include/**/*.h*")]
    output.parent.mkdir(parents=True, exist_ok=True)
    # A second build by another worker would replace a program that a test is running.
    with output.with_name(f"{output.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists() or output.stat().st_mtime < max(path.stat().st_mtime for path in inputs):
            draft = output.with_name(f"{output.name}.draft")
            subprocess.run([*command, "-o", draft], check=True)
            draft.rename(output)
    return output


def debian_flags(usr):
    """The flags for a Kokkos from Debian's packages, whose C library the program then runs on."""
    [config], [loader] = usr.glob("include/**/KokkosCore_config.h"), usr.glob("lib/*/ld-linux*")
    folders = ("-isystem", config.parent, "-isystem", usr / "include", "-isystem", usr / "include" / "kokkos")
    shared = (loader.with_name(f"libkokkos{name}.so") for name in ("containers", "core"))
    linking = (
        f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{loader.parent},--allow-shlib-undefined"
    )
    return (*folders, *shared, linking)


def kokkos_program(name, version="4.5", flags=(), variant=""):
    """NAME.cpp, built against the pinned Kokkos of that version, such as 4.5-cuda."""
    prefix = DEPS / f"kokkos-{version}{'-arm' if EMULATED else ''}"
    source, output = source_file(f"{name}.cpp"), BUILT / f"{name}{variant}-{version}"
    if output.exists() and not prefix.exists():
        return output  # The program was built elsewhere and copied here, as to a node with a GPU.
    assert prefix.exists(), f"{prefix} is missing: run `make deps`, or `make test-gpu` for CUDA"
    compiler = (CXX, "-O1", "-g1", "-fopenmp", "-pthread", "-include", "cstdint")
    if version.endswith("cuda"):
        architecture = re.sub(r"\D", "", os.environ.get("KOKKOS_CUDA_ARCH", "HOPPER90"))
        compiler = (prefix / "bin" / "nvcc_wrapper", "-O2", f"-arch=sm_{architecture}", "-extended-lambda")
        flags = (*flags, "-g", "-lcuda")
    if version.endswith("fake"):
        compiler += (f"@{prefix}/lib/kokkoscope/{'clang' if 'clang' in CXX else 'gcc'}.flags",)
        flags = (*flags, f"@{prefix}/lib/kokkoscope/link.flags")
    is_debians = (prefix / "usr").exists()
    libraries = (
        debian_flags(prefix / "usr")
        if is_debians
        else (f"-L{prefix}/lib", "-lkokkoscontainers", "-lkokkoscore")
    )
    standard = "-std=c++20" if version.startswith("5") else "-std=c++17"
    command = [
        *(*compiler, standard, "-isystem", prefix / "include", f"-I{ROOT / 'include'}", source),
        *(*libraries, *flags, "-ldl"),
    ]
    archives = [word for word in flags if str(word).endswith(".a")]
    return compile_if_stale(output, source, command, [*prefix.glob("lib/libkokkoscore.*"), *archives])


def marked_line(name, mark):
    """The number of the line of NAME.cpp that ends with `// at MARK`."""
    lines = source_file(f"{name}.cpp").read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f"// at {mark}")]
    return number


def c_program(name, flags=(), output=None):
    """NAME.c, or the source at a path. For a library, pass `-shared -fPIC` and an output name."""
    source = name if isinstance(name, Path) else source_file(f"{name}.c")
    command = [CC, "-O2", "-Wall", "-pthread", source, *flags, "-ldl"]
    return compile_if_stale(BUILT / (output or name), source, command)
