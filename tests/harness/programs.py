"""Compiles the programs of tests/programs when a test first needs them."""

import os
import subprocess

from .paths import DEPS, ROOT

SOURCES = ROOT / "tests" / "programs"
BUILT = ROOT / "target" / "test-programs"


def compile_if_stale(output, source, command):
    inputs = [source, *source.parent.glob("*.h*"), *ROOT.glob("include/**/*.h*")]
    if not output.exists() or output.stat().st_mtime < max(path.stat().st_mtime for path in inputs):
        output.parent.mkdir(parents=True, exist_ok=True)
        draft = output.with_name(f"{output.name}.{os.getpid()}")
        subprocess.run([*command, "-o", draft], check=True)
        draft.rename(output)
    return output


def kokkos_program(name, version="4.5", flags=(), variant=""):
    """tests/programs/NAME.cpp, built against the pinned Kokkos of that version."""
    prefix = DEPS / f"kokkos-{version}"
    assert prefix.exists(), f"{prefix} is missing: run `make deps`"
    source = SOURCES / f"{name}.cpp"
    command = [
        *(os.environ.get("CXX", "c++"), "-std=c++17", "-O1", "-g1", "-fopenmp", "-pthread"),
        *("-include", "cstdint", "-isystem", prefix / "include", "-I", ROOT / "include", source),
        *(*flags, "-L", prefix / "lib", "-lkokkoscontainers", "-lkokkoscore", "-ldl"),
    ]
    return compile_if_stale(BUILT / f"{name}{variant}-{version}", source, command)


def c_program(name, flags=(), output=None):
    """tests/programs/NAME.c. For a tool, pass `-shared -fPIC` and an output name."""
    source = SOURCES / f"{name}.c"
    command = [os.environ.get("CC", "cc"), "-O2", "-Wall", "-pthread", source, *flags, "-ldl"]
    return compile_if_stale(BUILT / (output or name), source, command)
