"""Runs the `kokkoscope` program, which does all the work."""

import os
import shutil
import subprocess
from importlib import metadata

StrPath = str | os.PathLike[str]


class Error(RuntimeError):
    """Kokkoscope cannot do what it was asked. The message names the cause."""


def _program() -> str:
    """That of our wheel, also in an environment that is not activated. Else the one on the PATH."""
    files = (file for wheel in metadata.distributions(name="kokkoscope") for file in wheel.files or [])
    ours = [str(file.locate()) for file in files if file.name == "kokkoscope"]
    found = next(filter(None, map(shutil.which, [*ours, "kokkoscope"])), None)
    if found is None:
        raise Error("the kokkoscope program is not installed with this package, and not on the PATH")
    return found


def run(*arguments: StrPath) -> bytes:
    done = subprocess.run([_program(), *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        raise Error(done.stderr.decode(errors="replace").removeprefix("kokkoscope: ").strip())
    return done.stdout
