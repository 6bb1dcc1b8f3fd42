"""Starts a process with a tool loaded, and collects what it leaves."""

import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .paths import EMULATED, EMULATED_ROOT, library

OURS = ("KOKKOS", "OMPI_", "PMI", "SLURM_", "PALS_", "FLUX_", "COLUMNS", "GITHUB_")


@dataclass
class Result:
    code: int
    out: str
    err: str
    folder: Path

    @property
    def warnings(self):
        return [line for line in self.err.splitlines() if ": warning: " in line]

    def files(self, pattern="*"):
        return sorted(self.folder.glob(pattern))

    def file(self, pattern):
        found = self.files(pattern)
        assert len(found) == 1, f"{pattern}: {found} among {self.files()}\n{self.err}"
        return found[0]

    def text(self, pattern):
        return self.file(pattern).read_text()

    def json(self, pattern):
        return json.loads(self.text(pattern))


def environment(tools=(), env=None):
    """A clean environment that loads `tools`: one library name or path, or a list of them."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(OURS)}
    clean |= {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"}
    names = [tools] if isinstance(tools, (str, Path)) else tools
    if names:
        # Kokkos 3.4 reads only KOKKOS_PROFILE_LIBRARY.
        paths = ";".join(str(library(name)) for name in names)
        clean |= {"KOKKOS_TOOLS_LIBS": paths, "KOKKOS_PROFILE_LIBRARY": paths}
    return clean | {name: str(value) for name, value in (env or {}).items()}


def emulated(command):
    """The command, under qemu if its program is for aarch64."""
    program = Path(command[0])
    if not EMULATED or not program.is_file():
        return command
    with program.open("rb") as file:
        is_foreign = file.read(20).endswith(b"\xb7\0")
    return [f"qemu-{EMULATED}", "-L", EMULATED_ROOT, *command] if is_foreign else command


def run(folder, tools, command, env=None, code=0, timeout=120, **options):
    """Runs `command` in `folder`, and checks its exit code unless `code` is None."""
    folder.mkdir(parents=True, exist_ok=True)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = subprocess.run(
        [str(word) for word in emulated(command)],
        cwd=folder,
        env=environment(tools, env),
        timeout=timeout,
        check=False,
        **(streams | options),
    )
    err = re.sub(r"qemu: uncaught target signal.*\n", "", (done.stderr or b"").decode())
    result = Result(done.returncode, (done.stdout or b"").decode(), err, folder)
    assert code in (None, result.code), f"exit code {result.code}\n{result.out[-2000:]}\n{result.err}"
    return result


def play_command(script):
    python = EMULATED_ROOT / "usr" / "bin" / "python3.11" if EMULATED else sys.executable
    return emulated([python, "-S", Path(__file__).with_name("runtime.py"), textwrap.dedent(script)])


def play(folder, tools, script, env=None, **options):
    """Runs Python `script` with `k`, an initialized `runtime.Runtime`, and then finalizes."""
    return run(folder, tools, play_command(script), env, **options)
