"""Prints what the chain, the filter, the sampler and the timeline cost for each kernel."""

import argparse
import shutil
import tempfile
from pathlib import Path

from measure import RELEASE, Cost, measure, small_tool

PAIRS = 3_000_000
TIMELINE_PAIRS = 500_000
CHAIN, FILTER, SAMPLER, TIMER, TIMELINE = (
    RELEASE / f"libkp_{name}.so"
    for name in ("chain", "kernel_filter", "kokkos_sampler", "kernel_timer", "chrome_tracing")
)


def stacked(tools: list[Path], case: str = "named", threads: int = 1, **env: str) -> Cost:
    return measure(tools[0], case, PAIRS, threads, env | {"KOKKOS_TOOLS_LIBS": ";".join(map(str, tools))})


def idle_tools(folder: Path, count: int) -> list[Path]:
    tools = [folder / f"idle_{number}.so" for number in range(count)]
    library = small_tool("idle_tool")
    for copy in tools:
        shutil.copy(library, copy)
    return tools


def print_chain(folder: Path) -> None:
    tools = idle_tools(folder, 6)
    for count, threads in (1, 1), (2, 1), (6, 1), (2, 2):
        added = stacked([CHAIN, *tools[:count]], threads=threads).ns - stacked(tools[:1], threads=threads).ns
        print(f"| chain, tools: {count}, threads: {threads} | {added / count:.1f} ns per tool | 10 ns |")


def print_gates(folder: Path) -> None:
    (folder / "patterns.txt").write_text("no such kernel\n")
    closed = {"KOKKOSP_KERNEL_FILTER": str(folder / "patterns.txt"), "KOKKOS_TOOLS_SAMPLER_PROB": "0"}
    for title, before in ("filter", [FILTER]), ("filter in a chain", [CHAIN, FILTER]), ("sampler", [SAMPLER]):
        for case in "named", "mangled":
            cost = stacked([*before, TIMER], case, 1, **closed)
            floors = f"{cost.ns / cost.floor_ns:.2f} floors of {cost.floor_ns:.0f} ns"
            print(f"| rejected by the {title}, {case} | {floors} | 1.5 floors |")


def print_timeline(title: str, library: Path) -> None:
    for case in "named", "mangled":
        cost = measure(library, case, TIMELINE_PAIRS)
        floors = f"{cost.total_ns / cost.floor_ns:.1f} floors of {cost.floor_ns:.0f} ns"
        print(f"| {title} with writing, {case} | {floors}, {cost.peak_mib:.0f} MiB | 6 floors, 16 MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other-timeline", type=Path, help="another libkp_chrome_tracing.so to compare")
    other = parser.parse_args().other_timeline
    print("| Case | Cost | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        print_chain(Path(folder))
        print_gates(Path(folder))
    print_timeline("timeline", TIMELINE)
    if other:
        print_timeline("other timeline", other)


if __name__ == "__main__":
    main()
