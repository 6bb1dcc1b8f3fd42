"""Runs bench/overhead.c on a connector."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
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


def measure(
    library: Path, case: str, pairs: int, threads: int = 1, env: dict[str, str] | None = None
) -> Cost:
    """The least of each figure over several runs: noise only ever adds."""
    command = [str(driver()), str(library.resolve()), case, str(pairs), str(threads)]
    runs = [json.loads(run_in_scratch_folder(command, env or {})) for _ in range(RUNS)]
    return Cost(**{name: min(run[name] for run in runs) for name in runs[0]})
