"""Runs bench/overhead.c on a connector."""

import json
import os
import subprocess
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASE = ROOT / "target" / "release"
RUNS = 15


@dataclass(frozen=True)
class Cost:
    """Per pair of events. `total_ns` includes the report."""

    ns: float
    total_ns: float
    floor_ns: float
    startup_ms: float
    peak_mib: float


def driver() -> Path:
    source, program = ROOT / "bench" / "overhead.c", ROOT / "target" / "bench" / "overhead"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        program.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-O2", "-Wall", "-pthread", source, "-o", program, "-ldl"], check=True)
    return program


def small_tool(name: str, *flags: str) -> Path:
    """Builds bench/NAME.c as a library."""
    source, library = ROOT / "bench" / f"{name}.c", ROOT / "target" / "bench" / f"lib{name}.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, *flags, "-o", library], check=True)
    return library


def run_in_scratch_folder(command: list[str], env: dict[str, str]) -> str:
    """The last line of stderr. Raises CalledProcessError if the command fails."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=True,
        )
    return done.stderr.splitlines()[-1]


def run_once(
    library: Path, case: str, pairs: int, threads: int = 1, env: dict[str, str] | None = None
) -> Cost:
    command = [str(driver()), str(library.resolve()), case, str(pairs), str(threads)]
    return Cost(**json.loads(run_in_scratch_folder(command, env or {})))


def measure_in_turn(
    libraries: list[Path], case: str, pairs: int, threads: int = 1, env: dict[str, str] | None = None
) -> list[Cost]:
    """The least of each figure over several runs. Noise only ever adds, and by turns all meet the same."""
    rounds = [[run_once(library, case, pairs, threads, env) for library in libraries] for _ in range(RUNS)]
    return [Cost(*map(min, zip(*map(astuple, runs), strict=True))) for runs in zip(*rounds, strict=True)]


def measure(
    library: Path, case: str, pairs: int, threads: int = 1, env: dict[str, str] | None = None
) -> Cost:
    return measure_in_turn([library], case, pairs, threads, env)[0]
