"""Prints what each way of timing costs LAMMPS on a GPU, and how close sampled timing comes to full timing."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import RELEASE, ROOT

INPUTS = {"in.lj": [], "in.eam": [], "in.rhodo": ["-pk", "kokkos", "neigh", "half"]}
# LAMMPS sums with atomics on a GPU, so two runs drift apart as any chaotic system does.
ENERGY_TOLERANCE = 0.005
TOP_KERNELS = 5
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


def run_once(lammps: Path, script: Path, steps: int, tool: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for data in script.parent.iterdir():
            (folder / data.name).symlink_to(data)
        (folder / "input").write_text(re.sub(r"(?m)^run\s+\d+", f"run {steps}", script.read_text()))
        command = [
            *tool,
            str(lammps),
            "-k",
            "on",
            "g",
            "1",
            "-sf",
            "kk",
            *INPUTS[script.name],
            "-in",
            "input",
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, timeout=600)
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


def compare(lammps: Path, script: Path, seconds: float, rounds: int, tools: dict[str, list[str]]) -> None:
    steps = round(200 * seconds / run_once(lammps, script, 200, []).loop_seconds)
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
    parser.add_argument("--only", nargs="+", help="the tools to run beside none")
    arguments = parser.parse_args()
    tools = {"No tool": [], "Sampled": ["env", "KOKKOSCOPE_GPU_TIMING=sampled", *RUN], "Full": RUN}
    tools["Bare CUPTI"] = ["env", f"KOKKOS_TOOLS_LIBS={bare_client()}"]
    if arguments.other_timer:
        tools["Other timer"] = ["env", f"KOKKOS_TOOLS_LIBS={arguments.other_timer.resolve()}"]
    tools = {name: tool for name, tool in tools.items() if name in ["No tool", *(arguments.only or tools)]}
    for name in INPUTS:
        script = arguments.inputs.resolve() / name
        compare(arguments.lammps.resolve(), script, arguments.seconds, arguments.rounds, tools)


if __name__ == "__main__":
    main()
