"""Prints what the DualView checker costs: per event, in memory, and with the guard."""

import json
import subprocess

from measure import RELEASE, ROOT, RUNS, run_in_scratch_folder

DRIVER = ROOT / "target" / "bench" / "dualview"
LIVE_VIEWS = 10_000
SCATTERED = 7919


def measure(
    case: str, views: int, rounds: int, size: int = 8192, stride: int = 1, guard: bool = False
) -> dict[str, float]:
    """The least of each figure over several runs: noise only ever adds."""
    words = (DRIVER, RELEASE / "libkp_dualview_checker.so", case, views, rounds, size, stride)
    env = {"KOKKOSCOPE_DUALVIEW_GUARD": str(int(guard))}
    runs = [json.loads(run_in_scratch_folder([str(word) for word in words], env)) for _ in range(RUNS)]
    return {name: min(run[name] for run in runs) for name in runs[0]}


def print_events() -> None:
    views = f"10 views, ns | {LIVE_VIEWS:,} in turn | {LIVE_VIEWS:,} scattered"
    print(f"| Case | {views} | Peak MiB | With 10 times the events |\n|---|---|---|---|---|---|")
    for case in ("sync", "subview", "step", "churn"):
        few, short = measure(case, 10, 200_000), measure(case, LIVE_VIEWS, 30_000)
        long, scattered = (measure(case, LIVE_VIEWS, 300_000, stride=stride) for stride in (1, SCATTERED))
        times = " | ".join(f"{run['event_ns']:.0f}" for run in (few, long, scattered))
        print(f"| {case} | {times} | {short['peak_mib']:.1f} | {long['peak_mib']:.1f} |", flush=True)


def print_guard() -> None:
    print("| Size of a side | Write, mark and sync, µs | With the guard | Ratio |")
    print("|---|---|---|---|")
    for kib, rounds in ((8, 20_000), (256, 2_000), (8192, 100)):
        off, on = (
            measure("memory", 4, rounds, kib << 10, guard=guard)["round_ns"] / 1e3 for guard in (False, True)
        )
        print(f"| {kib:,} KiB | {off:.1f} | {on:.1f} | {on / off:.1f} |", flush=True)


if __name__ == "__main__":
    DRIVER.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-O2", "-Wall", ROOT / "bench" / "dualview.c", "-o", DRIVER, "-ldl"], check=True)
    print_events()
    print()
    print_guard()
