"""Prints what each way of timing costs LAMMPS on a GPU, and how close sampled timing comes to full timing.

Whole runs of one program differ by several percent on a shared machine. So the tools whose cost is even
are also compared by turns: each has a process of its own, and they run a few steps in rotation.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

from measure import RELEASE, ROOT

INPUTS = {"in.lj": [], "in.eam": [], "in.rhodo": ["-pk", "kokkos", "neigh", "half"]}
# LAMMPS sums with atomics on a GPU, so two runs drift apart as any chaotic system does.
ENERGY_TOLERANCE = 0.005
TOP_KERNELS = 5
TURNS, TURN_SECONDS = 40, 0.04
RUN = [str(RELEASE / "kokkoscope"), "run", "--"]


@dataclass
class Outcome:
    loop_seconds: float
    energy: float
    # Each kernel's share of the GPU's time, in percent.
    shares: dict[str, float]


def shares_in(folder: Path) -> dict[str, float]:
    times: dict[str, float] = {}
    for file in folder.glob("**/*.profile.json"):
        for node in json.loads(file.read_text())["nodes"]:
            times[node["name"]] = times.get(node["name"], 0) + node.get("device", {}).get("total_ns", 0)
    return {name: 100 * ns / sum(times.values()) for name, ns in times.items()}


def set_up(folder: Path, lammps: Path, script: Path, tool: list[str]) -> tuple[list[str], str]:
    """The command, and its input up to the line that runs."""
    for data in script.parent.iterdir():
        (folder / data.name).symlink_to(data)
    options = ["-k", "on", "g", "1", "-sf", "kk", "-nonbuf", "-log", "none", *INPUTS[script.name]]
    return [*tool, str(lammps), *options], re.sub(r"(?m)^run\s+\d+", "", script.read_text())


def run_once(lammps: Path, script: Path, steps: int, tool: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command, text = set_up(folder, lammps, script, tool)
        text += f"run {steps}\n"
        done = subprocess.run(
            command, cwd=folder, input=text, capture_output=True, text=True, check=True, timeout=600
        )
        if ": warning: " in done.stderr:
            raise SystemExit(done.stderr)
        thermo, seconds = re.findall(r"(?s)(.*)\nLoop time of (\S+)", done.stdout)[0]
        energy = (re.findall(r"TotEng += +(\S+)", thermo) or thermo.split()[:-1])[-1]
        return Outcome(float(seconds), float(energy), shares_in(folder))


def bare_client() -> Path:
    library = ROOT / "target" / "bench" / "libbare_cupti.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    folders = [
        f"-{flag}{toolkit / it}" for it in ("lib64", "extras/CUPTI/lib64") for flag in ("L", "Wl,-rpath,")
    ]
    command = ["cc", "-O2", "-shared", "-fPIC", str(ROOT / "bench/bare_cupti.c"), *folders, "-lcupti"]
    subprocess.run([*command, "-o", str(library)], check=True)
    return library


def take_turn(process: subprocess.Popen[str], text: str) -> float:
    assert process.stdin and process.stdout
    print(text, file=process.stdin, flush=True)
    return float(next(line for line in process.stdout if line.startswith("Loop time")).split()[3])


def compare_by_turns(lammps: Path, script: Path, tools: dict[str, list[str]]) -> float:
    """Returns the seconds of a step without a tool."""
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-2:]))]
    with ExitStack() as stack:
        processes = {}
        for name, tool in tools.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            command, text = set_up(folder, lammps, script, pinned + tool)
            process = subprocess.Popen(
                command, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True
            )
            stack.callback(process.communicate)
            processes[name] = process
            take_turn(process, text + "run 100")
        steps = 20 * math.ceil(
            TURN_SECONDS / min(take_turn(it, "run 20 pre no post no") for it in processes.values())
        )
        turns = [
            {name: take_turn(it, f"run {steps} pre no post no") for name, it in processes.items()}
            for _ in range(TURNS)
        ]
    print(f"{script.name}, {TURNS} turns of {steps} steps")
    for name in list(tools)[1:]:
        cost = sum(turn[name] for turn in turns) / sum(turn["No tool"] for turn in turns) - 1
        error = statistics.stdev(turn[name] / turn["No tool"] for turn in turns) / math.sqrt(TURNS)
        print(f"  {name}: {cost:+.1%} ± {2 * error:.1%}", flush=True)
    return statistics.median(turn["No tool"] for turn in turns) / steps


def compare_runs(lammps: Path, script: Path, steps: int, rounds: int, tools: dict[str, list[str]]) -> None:
    runs: dict[str, list[Outcome]] = {name: [] for name in tools}
    for _ in range(rounds):
        for name, tool in tools.items():
            runs[name].append(run_once(lammps, script, steps, tool))
    expected = runs["No tool"][0].energy
    if any(abs(it.energy / expected - 1) > ENERGY_TOLERANCE for each in runs.values() for it in each):
        raise SystemExit(f"{script.name}: the final energies differ: {runs}")
    bare = statistics.median(it.loop_seconds for it in runs["No tool"])
    print(f"{script.name}, {steps:,} steps in {bare:.2f} s")
    for name, each in runs.items():
        costs = sorted(it.loop_seconds / bare - 1 for it in each)
        print(
            f"  {name}: {statistics.median(costs):+.1%}, from {costs[0]:+.1%} to {costs[-1]:+.1%}", flush=True
        )
    if runs.keys() >= {"Full", "Sampled"}:
        full = runs["Full"][0].shares
        top = sorted(full, key=lambda name: -full[name])[:TOP_KERNELS]
        worst = max(abs(it.shares[name] - full[name]) for it in runs["Sampled"] for name in top)
        print(
            f"  The shares of the top {TOP_KERNELS} kernels differ by at most {worst:.2f} points", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lammps", type=Path, help="lmp, built with Kokkos for CUDA")
    parser.add_argument("inputs", type=Path, help="the bench folder of LAMMPS")
    parser.add_argument("--other-timer", type=Path, help="another libkp_kernel_timer.so to compare")
    parser.add_argument("--seconds", type=float, default=22, help="about how long a run's loop takes")
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    lammps = arguments.lammps.resolve()
    even = {"No tool": [], "Full": RUN}
    if arguments.other_timer:
        even["Other timer"] = ["env", f"KOKKOS_TOOLS_LIBS={arguments.other_timer.resolve()}"]
    bare = {"Bare CUPTI": ["env", f"KOKKOS_TOOLS_LIBS={bare_client()}"]}
    bare["Bare CUPTI with copies"] = ["env", "WITH_COPIES=1", *bare["Bare CUPTI"]]
    sampled = {"Sampled": ["env", "KOKKOSCOPE_GPU_TIMING=sampled", *RUN]}
    for name in INPUTS:
        script = arguments.inputs.resolve() / name
        steps = round(arguments.seconds / compare_by_turns(lammps, script, even | bare))
        if arguments.rounds:
            compare_runs(lammps, script, steps, arguments.rounds, {"No tool": []} | sampled | even)


if __name__ == "__main__":
    main()
