"""Profiles the process that this runs in."""

import atexit
import ctypes
import functools
import mmap
import os
import shlex
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import _command

TOOLS = "KOKKOS_TOOLS_LIBS"
# The only one that Kokkos before 3.7 reads. Later versions abort if the two differ.
OLD_TOOLS = "KOKKOS_PROFILE_LIBRARY"
OUTPUT_DIR = "KOKKOSCOPE_OUTPUT_DIR"
SET_BY_RUN = "KOKKOSCOPE_LOADED_MARK"
INTERFACE_VERSION = 20211015
# Constants come before debug information, which can be far larger.
MOST_BYTES_SEARCHED = 128 << 20

_folder: Path | None = None
_tool: ctypes.CDLL | None = None
_tool_lock = threading.Lock()


def _holds_kokkos(path: str) -> bool:
    """Every Kokkos names a variable that loads a tool. So do our own libraries."""
    if os.path.basename(path).startswith(("libkp_", "kp_")) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return any(
                content.find(name.encode(), 0, MOST_BYTES_SEARCHED) >= 0 for name in (OLD_TOOLS, TOOLS)
            )
    except (OSError, ValueError):
        return False


def _loaded_kokkos() -> str | None:
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    files = dict.fromkeys(line.split(maxsplit=5)[-1] for line in lines if " r-xp " in line)
    return next(filter(_holds_kokkos, files), None)


def enable(*, tools: Iterable[_command.StrPath] = (), output: _command.StrPath | None = None) -> Path:
    """Profiles this process, and returns the folder of the results. Call it before Kokkos is imported.

    `tools` and `output` are those of `kokkoscope run`. Under that command, and in a second call,
    it changes nothing.
    """
    global _folder
    if _folder or (SET_BY_RUN in os.environ and OUTPUT_DIR in os.environ):
        return _folder or Path(os.environ[OUTPUT_DIR])
    if library := _loaded_kokkos():
        raise _command.Error(
            f"kokkoscope.enable() comes too late: Kokkos is already loaded, by {library}. "
            "Call it before that module is imported; in a notebook, restart the kernel first."
        )
    names = [tools] if isinstance(tools, str | os.PathLike) else tools
    options = [f"--tool={os.fspath(name)}" for name in names]
    options += [f"--output={os.fspath(output)}"] if output else []
    exports = shlex.split(os.fsdecode(_command.run("env", "--new-folder", *options)))
    os.environ.update(word.partition("=")[::2] for word in exports if "=" in word)
    os.environ.pop(OLD_TOOLS, None)
    _folder = Path(os.environ[OUTPUT_DIR])
    atexit.register(_name_results, _folder, os.getpid())
    return _folder


def _name_results(folder: Path, process: int) -> None:
    if process != os.getpid():
        return
    if _loaded_tool():
        print(f"kokkoscope: for the results: kokkoscope report {shlex.quote(str(folder))}", file=sys.stderr)
    elif library := _loaded_kokkos():
        print(
            f"kokkoscope: the Kokkos in {library} did not load the tool. If it was started and is older "
            f'than 3.7, add after enable(): os.environ["{OLD_TOOLS}"] = os.environ["{TOOLS}"]',
            file=sys.stderr,
        )


def _first_library() -> str:
    return (os.environ.get(TOOLS) or os.environ.get(OLD_TOOLS) or "").split(";")[0]


def _loaded_tool() -> ctypes.CDLL | None:
    global _tool
    if not _tool and _first_library():
        with suppress(OSError):
            _tool = ctypes.CDLL(_first_library(), os.RTLD_NOLOAD)
    return _tool


@functools.cache
def _is_ours(library: Path) -> bool:
    """Without loading it, which would look as if Kokkos had."""
    return library.is_file() and b"kokkoscope_describe" in library.read_bytes()


def _started_tool() -> ctypes.CDLL | None:
    """A region can open before Kokkos starts. Our tools take several runtimes, so Python acts as one."""
    global _tool
    with _tool_lock:
        if not _loaded_tool() and _is_ours(Path(_first_library())):
            library = ctypes.CDLL(_first_library(), os.RTLD_GLOBAL)
            library.kokkosp_init_library(0, ctypes.c_uint64(INTERFACE_VERSION), 0, None)
            atexit.register(library.kokkosp_finalize_library)
            _tool = library
    return _tool


@contextmanager
def region(name: str) -> Iterator[None]:
    """A Kokkos region, as a context manager or a decorator. Without a tool it does nothing."""
    tool = _tool or _started_tool()
    if not (tool and hasattr(tool, "kokkosp_push_profile_region")):
        yield
        return
    tool.kokkosp_push_profile_region(name.replace("\0", "\\0").encode(errors="backslashreplace"))
    try:
        yield
    finally:
        tool.kokkosp_pop_profile_region()


def own_folder() -> Path | None:
    """Where this process writes its profile."""
    return Path(os.environ[OUTPUT_DIR]).resolve() if _first_library() and OUTPUT_DIR in os.environ else None


def save_so_far() -> bool:
    """False if this process has started no tool of ours."""
    snapshot = getattr(_loaded_tool(), "kokkoscope_snapshot_v1", None)
    if snapshot:
        snapshot()
    return snapshot is not None
