"""Prints the cost of the connectors in each folder, in multiples of the floor.

Any tools with the usual library names can be compared, such as a build of the C++ Kokkos Tools.
"""

import argparse
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import RELEASE, Cost, measure_in_turn, run_in_scratch_folder, run_once

TIMER, STACK, EVENTS = (f"libkp_{name}.so" for name in ("kernel_timer", "space_time_stack", "memory_events"))
QUADRATIC_NS = 10_000
KERNEL_ROUNDS = 60
# These variables turn on call stacks, gaps and MPI calls.
UNDER_RUN = {"KOKKOSCOPE_PROFILE": "only", "KOKKOSCOPE_MPI_CALLS": "1", "KOKKOSCOPE_CATCH_SIGNALS": "1"}


@dataclass(frozen=True)
class Case:
    title: str
    library: str
    events: str
    pairs: int
    threads: int = 1
    with_report: bool = False
    as_under_run: bool = False


SMALL_GROW = Case("stack, grow to 5,000", STACK, "grow", 5_000, with_report=True)
LARGE_GROW = Case("stack, grow to 200,000", STACK, "grow", 200_000, with_report=True)
CASES = [
    Case("timer, named", TIMER, "named", 2_000_000),
    Case("timer, mangled", TIMER, "mangled", 2_000_000),
    Case("stack, named", STACK, "named", 2_000_000),
    Case("stack, mangled", STACK, "mangled", 1_000_000),
    Case("stack, named, as under `kokkoscope run`", STACK, "named", 2_000_000, as_under_run=True),
    Case("stack, two threads", STACK, "named", 2_000_000, threads=2),
    Case("stack, churn", STACK, "churn", 1_000_000),
    Case("stack, churn, as under `kokkoscope run`", STACK, "churn", 1_000_000, as_under_run=True),
    SMALL_GROW,
    LARGE_GROW,
    Case("memory-events, churn, with writing", EVENTS, "churn", 500_000, with_report=True),
]


def why_not_measured(library: Path, case: Case) -> str | None:
    if not library.exists():
        return "absent"
    try:
        if case is LARGE_GROW and run_once(library, "grow", SMALL_GROW.pairs).ns > QUADRATIC_NS:
            return "too slow to run"
        run_once(library, case.events, case.pairs, case.threads)
    except subprocess.CalledProcessError as error:
        return f"fails (exit {error.returncode})"
    return None


def describe(cost: Cost, case: Case, floor_ns: float) -> str:
    floors = (cost.total_ns if case.with_report else cost.ns) / floor_ns
    return f"{floors:.2f} x {floor_ns:.0f} ns, {cost.peak_mib:.0f} MiB, start {cost.startup_ms:.2f} ms"


def cells(folders: list[Path], case: Case) -> list[str]:
    libraries = [folder / case.library for folder in folders]
    reasons = {library: why_not_measured(library, case) for library in libraries}
    usable = [library for library in libraries if not reasons[library]]
    env = UNDER_RUN if case.as_under_run else None
    measured = measure_in_turn(usable, case.events, case.pairs, case.threads, env)
    costs = dict(zip(usable, measured, strict=True))
    floor_ns = min((cost.floor_ns for cost in costs.values()), default=0)
    return [reasons[library] or describe(costs[library], case, floor_ns) for library in libraries]


def kernel_ns(program: Path, libraries: list[Path], more: dict[str, str]) -> list[float]:
    """Without a tool, and then with each. The runs take turns, so that all meet the same noise."""
    settings = [{}, *({"KOKKOS_TOOLS_LIBS": str(library.resolve())} | more for library in libraries)]
    command = [str(program.resolve()), "1", "20000"]
    rounds = [
        [float(run_in_scratch_folder(command, {"OMP_NUM_THREADS": "1"} | env).split()[0]) for env in settings]
        for _ in range(KERNEL_ROUNDS)
    ]
    return [1000 * min(runs) for runs in zip(*rounds, strict=True)]


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[RELEASE])
    parser.add_argument("--program", type=Path, help="a build of tests/programs/short_kernels.cpp")
    arguments = parser.parse_args()
    folders: list[Path] = arguments.folders

    print_row("Case", *map(str, folders))
    print_row(*["---"] * (1 + len(folders)))
    for case in CASES:
        print_row(case.title, *cells(folders, case))
    if arguments.program:
        rows = [
            ("timer", TIMER, {}),
            ("stack", STACK, {}),
            ("stack as under `kokkoscope run`", STACK, UNDER_RUN),
        ]
        for title, name, more in rows:
            bare, *with_tool = kernel_ns(arguments.program, [folder / name for folder in folders], more)
            print_row(
                f"{title}, added to a kernel of {bare:.0f} ns", *(f"{ns - bare:.0f} ns" for ns in with_tool)
            )


if __name__ == "__main__":
    main()
