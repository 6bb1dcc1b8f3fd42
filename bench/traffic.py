"""Holds the sectors per request of `--tool traffic` against those that Nsight Compute counts on a GPU.

traffic.py count target/release/libkp_nvtx_connector.so counted.json -- build-cuda/app INPUT
kokkoscope run --tool traffic --output model -- build-fake/app INPUT
traffic.py compare target/release/kokkoscope counted.json model

This holds its cost against the sanitizer's:

traffic.py cost target/release/libkp_traffic.so -- build-fake/app INPUT

The model is worst where a GPU's lanes reconverge later than ours, where a kernel mostly uses a random pool,
which has one state on the fake GPU, and where a kernel is so small and uneven that its sample is poor.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

# Atomic operations are `atom` if their result is used, and else `red`.
OPERATIONS = ("ld", "st", "atom", "red")
METRICS = {
    f"l1tex__t_{counted}_pipe_lsu_mem_global_op_{operation}.sum": counted
    for counted in ("sectors", "requests")
    for operation in OPERATIONS
}
TOLERANCE = 0.15
RUNS = 3


def count(connector: Path, output: Path, command: list[str]) -> None:
    """Sums the counters by the kernels' labels, which the connector gives to ncu."""
    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.NamedTemporaryFile("r") as log:
        options = [
            "--nvtx",
            "--csv",
            "--print-units",
            "base",
            "--clock-control",
            "none",
            "--cache-control",
            "none",
        ]
        options += ["--print-nvtx-rename", "kernel", "--metrics", ",".join(METRICS), "--log-file", log.name]
        subprocess.run(
            ["ncu", *options, *command], env=os.environ | {"KOKKOS_TOOLS_LIBS": str(connector)}, check=False
        )
        for row in csv.DictReader(line for line in log if line.startswith('"')):
            label = row["Kernel Name"].split("/void ")[0]
            sums[label][METRICS[row["Metric Name"]]] += int(float(row["Metric Value"].replace(",", "")))
    output.write_text(json.dumps(sums))


def neutral(label: str) -> str:
    """A kernel without a label is named after its type, which holds names of the backend."""
    without_reducer = re.sub(
        r"CombinedFunctorReducer<(.*?), [\w:]*FunctorAnalysis<.*::Reducer, void>", r"reduce \1", label
    )
    return re.sub(r"Kokkos::Cuda|Kokkoscope::FakeGpu|Kokkos::Impl::|\s", "", without_reducer)


def compare(kokkoscope: Path, counted: Path, model: Path, most: int) -> None:
    """Prints a Markdown table of the kernels for which the GPU has counted most sectors."""
    report = subprocess.run(
        [kokkoscope, "report", "--format", "json", model], capture_output=True, check=True
    )
    ours = {row["name"]: row for row in json.loads(report.stdout)["analysis"]["kernels"] if "metrics" in row}
    # Kokkos launches a few kernels of its own without a label, and ncu then gives the signature.
    labelled = [item for item in json.loads(counted.read_text()).items() if not item[0].endswith(")")]
    theirs = sorted(labelled, key=lambda item: -item[1]["sectors"])
    print("| Kernel | `ncu` | Kokkoscope | Difference |\n|---|---|---|---|")
    for label, sums in theirs[:most]:
        real = sums["sectors"] / sums["requests"]
        name = next((name for name in ours if neutral(name) == neutral(label)), None)
        if name is None:
            print(f"| `{label[:100]}` | {real:.1f} | has another name | |")
            continue
        metrics = ours[name]["metrics"]
        modelled = metrics["traffic_sectors"] / metrics["traffic_requests"]
        difference = f"{modelled / real - 1:+.0%}"
        marked = difference if abs(modelled / real - 1) <= TOLERANCE else f"**{difference}**"
        print(f"| `{ours[name]['short_name']}` | {real:.1f} | {modelled:.1f} | {marked} |")


def measure(command: list[str], tool: str) -> tuple[float, int]:
    """The processor time, and the peak of resident MiB."""
    with tempfile.TemporaryDirectory() as folder:
        variables = (
            os.environ | {"KOKKOSCOPE_OUTPUT_DIR": folder} | ({"KOKKOS_TOOLS_LIBS": tool} if tool else {})
        )
        null = subprocess.DEVNULL
        with subprocess.Popen(command, env=variables, stdout=null, stderr=null) as child:
            _, _, usage = os.wait4(child.pid, 0)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def cost(tool: Path, command: list[str]) -> None:
    runs = [[measure(command, it) for it in ("", str(tool))] for _ in range(RUNS)]
    (checked, checked_memory), (counted, counted_memory) = map(min, zip(*runs, strict=True))
    print(f"sanitizer {checked:.1f} s, {checked_memory} MiB; traffic {counted:.1f} s, {counted_memory} MiB")
    print(f"ratio {counted / checked:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    actions = parser.add_subparsers(dest="action", required=True)
    counting, comparing, costing = (actions.add_parser(name) for name in ("count", "compare", "cost"))
    counting.add_argument("connector", type=Path)
    counting.add_argument("output", type=Path)
    counting.add_argument("command", nargs="+")
    for name in ("kokkoscope", "counted", "model"):
        comparing.add_argument(name, type=Path)
    comparing.add_argument("--most", type=int, default=8)
    costing.add_argument("tool", type=Path)
    costing.add_argument("command", nargs="+")
    options = parser.parse_args()
    if options.action == "count":
        count(options.connector.resolve(), options.output, options.command)
    elif options.action == "cost":
        cost(options.tool.resolve(), options.command)
    else:
        compare(options.kokkoscope, options.counted, options.model, options.most)


if __name__ == "__main__":
    main()
