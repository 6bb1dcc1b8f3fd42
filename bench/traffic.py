"""Holds the sectors per request of `--tool traffic` against those that Nsight Compute counts on a GPU.

    traffic.py count target/release/libkp_nvtx_connector.so counted.json -- build-cuda/app INPUT
    kokkoscope run --tool traffic --output model -- build-fake/app INPUT
    traffic.py compare target/release/kokkoscope counted.json model
"""

import argparse
import csv
import json
import os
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


def count(connector: Path, output: Path, command: list[str]) -> None:
    """Sums the counters by the kernels' labels, which the connector gives to ncu."""
    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.NamedTemporaryFile("r") as log:
        options = ["--nvtx", "--csv", "--print-units", "base", "--clock-control", "none", "--cache-control", "none"]
        options += ["--print-nvtx-rename", "kernel", "--metrics", ",".join(METRICS), "--log-file", log.name]
        subprocess.run(
            ["ncu", *options, *command], env=os.environ | {"KOKKOS_TOOLS_LIBS": str(connector)}, check=False
        )
        for row in csv.DictReader(line for line in log if line.startswith('"')):
            label = row["Kernel Name"].split("/void ")[0]
            sums[label][METRICS[row["Metric Name"]]] += int(float(row["Metric Value"].replace(",", "")))
    output.write_text(json.dumps(sums))


def compare(kokkoscope: Path, counted: Path, model: Path, most: int) -> None:
    """Prints a Markdown table of the kernels for which the GPU has counted most sectors."""
    report = subprocess.run([kokkoscope, "report", "--format", "json", model], capture_output=True, check=True)
    ours = {row["name"]: row for row in json.loads(report.stdout)["analysis"]["kernels"] if "metrics" in row}
    theirs = sorted(json.loads(counted.read_text()).items(), key=lambda item: -item[1]["sectors"])
    print("| Kernel | `ncu` | Kokkoscope | Difference |\n|---|---|---|---|")
    for label, sums in theirs[:most]:
        real = sums["sectors"] / sums["requests"]
        if label not in ours:
            print(f"| `{label}` | {real:.1f} | none | **miss** |")
            continue
        metrics = ours[label]["metrics"]
        modelled = metrics["traffic_sectors"] / metrics["traffic_requests"]
        difference = f"{modelled / real - 1:+.0%}"
        marked = difference if abs(modelled / real - 1) <= TOLERANCE else f"**{difference}**"
        print(f"| `{ours[label]['short_name']}` | {real:.1f} | {modelled:.1f} | {marked} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    actions = parser.add_subparsers(dest="action", required=True)
    counting, comparing = actions.add_parser("count"), actions.add_parser("compare")
    counting.add_argument("connector", type=Path)
    counting.add_argument("output", type=Path)
    counting.add_argument("command", nargs="+")
    for name in ("kokkoscope", "counted", "model"):
        comparing.add_argument(name, type=Path)
    comparing.add_argument("--most", type=int, default=8)
    options = parser.parse_args()
    if options.action == "count":
        count(options.connector.resolve(), options.output, options.command)
    else:
        compare(options.kokkoscope, options.counted, options.model, options.most)


if __name__ == "__main__":
    main()
