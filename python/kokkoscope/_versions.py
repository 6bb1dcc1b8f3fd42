"""Keeps the variable of Kokkos 3.4 from newer versions, which warn of it. It imports nothing of ours."""

from __future__ import annotations

import os
import sys

TOOLS = "KOKKOS_TOOLS_LIBS"
OLD_TOOLS = "KOKKOS_PROFILE_LIBRARY"
# An error message of 3.7 and later, or a library that a file needs.
NEW_MARKS = (b"' and 'KOKKOS_TOOLS_LIBS=", b"kokkoscore.so.4", b"kokkoscore.so.5")
OLD_MARKS = (OLD_TOOLS.encode(), b"kokkoscore.so.3")
# Constants come before debug information, which can be far larger.
MOST_BYTES = 128 << 20
CHUNK_BYTES = 1 << 20


def is_newer_kokkos(path: str) -> bool | None:
    """None for a file that shows no Kokkos."""
    if os.path.basename(path).startswith(("libkp_", "kokkoscope")) or not os.path.isfile(path):
        return None
    verdict = None
    with open(path, "rb") as file:
        chunk = file.read(4)
        if chunk != b"\x7fELF":
            return None
        while file.tell() < MOST_BYTES and (more := file.read(CHUNK_BYTES)):
            chunk = chunk[-64:] + more
            if any(mark in chunk for mark in NEW_MARKS):
                return True
            if any(mark in chunk for mark in OLD_MARKS):
                verdict = False
    return verdict


def _candidates(name: str, search_path: str) -> list[str]:
    if os.sep in name:
        return [name]
    return [os.path.join(folder, name) for folder in os.environ.get(search_path, "").split(os.pathsep)]


def _files(event: str, arguments: tuple[str, ...]) -> list[str]:
    """What Python is about to load or run."""
    if event == "import":
        # Only an extension module comes with its file.
        return [arguments[1]] if arguments[1] else []
    if event == "ctypes.dlopen":
        return _candidates(os.fsdecode(arguments[0] or ""), "LD_LIBRARY_PATH")
    return [path for word in arguments[1] for path in _candidates(os.fsdecode(word), "PATH")]


def _before(event: str, arguments: tuple[str, ...]) -> None:
    if event not in ("import", "ctypes.dlopen", "subprocess.Popen"):
        return
    try:
        verdicts = {is_newer_kokkos(path) for path in _files(event, arguments)}
        if False in verdicts and TOOLS in os.environ:
            os.environ[OLD_TOOLS] = os.environ[TOOLS]
        elif True in verdicts and os.environ.get(OLD_TOOLS) == os.environ.get(TOOLS):
            os.environ.pop(OLD_TOOLS, None)
    except (OSError, TypeError, ValueError):
        # Python will report it better, in the call itself.
        pass


def follow_loads() -> None:
    sys.addaudithook(_before)
