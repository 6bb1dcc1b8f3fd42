"""Prints how each way of timing slows short GPU kernels, and what it reports for them."""

import argparse
import os
import re
import statistics
import struct
import subprocess
import tempfile
from pathlib import Path

from measure import RELEASE

ROUNDS = 5
STEPS = 20_000
TIMER = "libkp_kernel_timer.so"


def seconds_per_call(dat: bytes) -> float:
    """Of the program's two kernels, from a .dat file, which every timer can write."""
    totals = [struct.unpack_from("=Qd", dat, dat.index(name) + len(name)) for name in (b"kick", b"drift")]
    return float(sum(seconds for _, seconds in totals) / sum(calls for calls, _ in totals))


def run_once(program: Path, elements: int, env: dict[str, str]) -> tuple[float, float]:
    """Microseconds per kernel: as run, and as the tool reports."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program.resolve()), str(elements), str(STEPS)]
        env = os.environ | env | {"KOKKOS_TOOLS_TIMER_BINARY": "1"}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)
        if "warning" in done.stderr:
            raise SystemExit(done.stderr)
        reported = sum(1e6 * seconds_per_call(path.read_bytes()) for path in Path(folder).glob("*.dat"))
    return float(re.findall(r"([\d.]+) us per kernel", done.stderr)[0]), reported


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a CUDA build of tests/programs/short_kernels.cpp")
    parser.add_argument("--other-timer", type=Path, help="another libkp_kernel_timer.so to compare")
    arguments = parser.parse_args()
    ours = {"KOKKOS_TOOLS_LIBS": str(RELEASE / TIMER)}
    modes = {"Full": "device", "Sampled": "sampled", "Fenced": "fenced"}
    tools: dict[str, dict[str, str]] = {"No tool": {}}
    tools |= {name: ours | {"KOKKOSCOPE_GPU_TIMING": mode} for name, mode in modes.items()}
    if arguments.other_timer:
        tools["Other timer"] = {"KOKKOS_TOOLS_LIBS": str(arguments.other_timer.resolve())}

    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    print(f"Microseconds per kernel, run (slowdown) / reported; median of {ROUNDS} interleaved rounds")
    print("| Elements | " + " | ".join(tools) + " |\n" + "|---" * (1 + len(tools)) + "|")
    for elements in 1 << 18, 1 << 20, 1 << 22:
        rounds = [
            [run_once(arguments.program, elements, env) for env in tools.values()] for _ in range(ROUNDS)
        ]
        medians = [
            [statistics.median(run[part] for run in runs) for part in (0, 1)]
            for runs in zip(*rounds, strict=True)
        ]
        bare = medians[0][0]
        cells = [f"{run:.2f} ({run / bare - 1:+.0%}) / {reported:.2f}" for run, reported in medians[1:]]
        print(f"| {elements:,} | {bare:.2f} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
