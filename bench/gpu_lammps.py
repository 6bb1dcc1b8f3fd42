"""Prints what each way of timing costs LAMMPS on a GPU, and how close sampled timing comes to full timing.

Whole runs of one program differ by several percent on a shared machine. So the tools are also compared by
turns: each has a process of its own, and they run a few steps in rotation. Sampled timing goes by the clock,
so it then has up to twice its usual number of windows.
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

from measure import RELEASE, small_tool

INPUTS = {"in.lj": [], "in.eam": [], "in.rhodo": ["-pk", "kokkos", "neigh", "half"]}
# LAMMPS sums with atomics on a GPU, so two runs drift apart as any chaotic system does.
# The energy of in.rhodo swings by 3.4% within one run.
ENERGY_TOLERANCES = {"in.lj": 0.005, "in.eam": 0.005, "in.rhodo": 0.035}
TOP_KERNELS = 5
CHECKED_STEPS = 300
TURN_SECONDS = 0.04
# The prefix gives a program the variables of `kokkoscope run`, with no process around it.
RUN = ["sh", "-c", 'eval "$("$0" env)"; exec "$@"', str(RELEASE / "kokkoscope")]
SAMPLED = ["env", "KOKKOSCOPE_GPU_TIMING=sampled", *RUN]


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
    options = ["-k", "on", "g", "1", "-sf", "kk", "-log", "none", *INPUTS[script.name]]
    return [*tool, str(lammps), *options], re.sub(r"(?m)^run\s+\d+", "", script.read_text())


def run_once(lammps: Path, script: Path, steps: int, tool: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command, text = set_up(folder, lammps, script, tool)
        text += f"run {steps}\n"
        done = subprocess.run(
            command, cwd=folder, input=text, capture_output=True, text=True, check=True, timeout=600
        )
        if re.search(": (warning|error): ", done.stderr):
            raise SystemExit(done.stderr)
        thermo, seconds = re.findall(r"(?s)(.*)\nLoop time of (\S+)", done.stdout)[0]
        energy = (re.findall(r"TotEng += +(\S+)", thermo) or thermo.split()[:-1])[-1]
        return Outcome(float(seconds), float(energy), shares_in(folder))


def loading(library: Path) -> list[str]:
    return ["env", f"KOKKOS_TOOLS_LIBS={library}"]


def bare_client() -> list[str]:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    folders = [
        f"-{flag}{toolkit / it}" for it in ("lib64", "extras/CUPTI/lib64") for flag in ("L", "Wl,-rpath,")
    ]
    return loading(small_tool("bare_cupti", *folders, "-lcupti"))


def start_turn(process: subprocess.Popen[str], text: str) -> None:
    print(text, file=process.stdin, flush=True)


def end_turn(process: subprocess.Popen[str]) -> float:
    return float(next(line for line in process.stdout or () if line.startswith("Loop time")).split()[3])


def take_turn(process: subprocess.Popen[str], steps: int) -> float:
    start_turn(process, f"run {steps} pre no post no")
    return end_turn(process)


def compare_by_turns(lammps: Path, script: Path, seconds: float, tools: dict[str, list[str]]) -> float:
    """Each process runs for about that long. Returns the seconds of a step without a tool."""
    with ExitStack() as stack:
        processes = {}
        for name, tool in tools.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            command, text = set_up(folder, lammps, script, ["stdbuf", "-oL", *tool])
            process = subprocess.Popen(
                command, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True
            )
            stack.callback(process.communicate)
            processes[name] = process
            start_turn(process, text + "run 100")
        for process in processes.values():
            end_turn(process)
            # Cores differ too, so all launch from the same one.
            os.sched_setaffinity(process.pid, [max(os.sched_getaffinity(0))])
        step_seconds = take_turn(processes["No tool"], 20) / 20
        steps = 20 * math.ceil(TURN_SECONDS / step_seconds / 20)
        turns: list[dict[str, float]] = []
        while len(turns) < 2 or sum(turn["No tool"] for turn in turns) < seconds:
            turns.append({name: take_turn(it, steps) for name, it in processes.items()})
    print(f"{script.name}, {len(turns)} turns of {steps} steps")
    for name in list(tools)[1:]:
        cost = sum(turn[name] for turn in turns) / sum(turn["No tool"] for turn in turns) - 1
        ratios = [turn[name] / turn["No tool"] for turn in turns]
        error, usual = statistics.stdev(ratios) / math.sqrt(len(turns)), statistics.median(ratios) - 1
        print(f"  {name}: {cost:+.1%} ± {2 * error:.1%}, and {usual:+.1%} in the median turn", flush=True)
    return statistics.median(turn["No tool"] for turn in turns) / steps


def compare_runs(lammps: Path, script: Path, steps: int, rounds: int) -> None:
    alone, full = (run_once(lammps, script, steps, tool) for tool in ([], RUN))
    sampled = [run_once(lammps, script, steps, SAMPLED) for _ in range(rounds)]
    drift = max(abs(it.energy / alone.energy - 1) for it in sampled)
    if drift > ENERGY_TOLERANCES[script.name]:
        raise SystemExit(f"{script.name}: the final energies differ by {drift:.1e}")
    top = sorted(full.shares, key=lambda name: -full.shares[name])[:TOP_KERNELS]
    worst = max(abs(it.shares[name] - full.shares[name]) for it in sampled for name in top)
    print(f"{script.name}, {rounds} sampled runs of {steps:,} steps, {alone.loop_seconds:.1f} s alone")
    print(
        f"  Final energies differ by at most {drift:.1e}, and the top kernels' shares by {worst:.2f} points"
    )


def compare_checkers(lammps: Path, script: Path) -> None:
    command = [str(RELEASE / "kokkoscope"), "run", "--tool", "dualview", "--"]
    alone = run_once(lammps, script, CHECKED_STEPS, []).loop_seconds
    for name in "GUARD", "KERNELS":
        checked = run_once(lammps, script, CHECKED_STEPS, ["env", f"KOKKOSCOPE_DUALVIEW_{name}=1", *command])
        print(
            f"{script.name} under the checker with {name}: {checked.loop_seconds / alone:.1f} times as long"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lammps", type=Path, help="lmp, built with Kokkos for CUDA")
    parser.add_argument("inputs", type=Path, help="the bench folder of LAMMPS")
    parser.add_argument("--other-timer", type=Path, help="another libkp_kernel_timer.so to compare")
    parser.add_argument("--seconds", type=float, default=20, help="how long sampled timing is measured")
    parser.add_argument("--rounds", type=int, default=4, help="whole sampled runs of each input")
    arguments = parser.parse_args()
    lammps = arguments.lammps.resolve()
    even = {"No tool": [], "Full": RUN}
    if arguments.other_timer:
        even["Other timer"] = loading(arguments.other_timer.resolve())
    bare = {"Bare CUPTI": bare_client()}
    bare["Bare CUPTI with copies"] = ["env", "WITH_COPIES=1", *bare["Bare CUPTI"]]
    # What Kokkos itself spends on labels once any tool is loaded.
    empty_hooks = loading(small_tool("idle_tool"))
    scripts = [arguments.inputs.resolve() / name for name in INPUTS]
    for script in scripts:
        step_seconds = compare_by_turns(lammps, script, arguments.seconds / 10, even | bare)
        compare_by_turns(lammps, script, arguments.seconds, {"No tool": [], "Sampled": SAMPLED})
        compare_by_turns(lammps, script, arguments.seconds / 4, {"No tool": [], "Empty hooks": empty_hooks})
        compare_runs(lammps, script, round(arguments.seconds / 5 / step_seconds), arguments.rounds)
    for script in scripts:
        compare_checkers(lammps, script)


if __name__ == "__main__":
    main()
