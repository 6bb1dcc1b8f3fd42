"""Runs the sanitizer's cases of fences, races, teams and messages on a real GPU, and under compute-sanitizer.

The programs are order_cases.cpp and message_cases.cpp of tests/sanitizer/programs, built with a Kokkos for
CUDA. The second needs -DPINNED_BUFFERS unless its MPI is GPU-aware.
"""

import argparse
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import ROOT

SOURCES = ROOT / "tests" / "sanitizer" / "programs"
TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
SECONDS = 60
# Loading a kernel at its first launch waits for the device, which hides a bug in a program this short.
ENV = os.environ | {"CUDA_MODULE_LOADING": "EAGER"}


@dataclass(frozen=True)
class Case:
    program: Path
    name: str
    is_bug: bool


@dataclass(frozen=True)
class Form:
    """What the runs of a faulty or a correct form gave."""

    right_runs: int
    flagged_by: list[str]
    no_verdict_from: list[str]

    def tools(self) -> str:
        return ", ".join(self.flagged_by + [f"{tool} (no verdict)" for tool in self.no_verdict_from])


def cases_of(program: Path, main_file: str) -> list[Case]:
    headers = re.findall(r'^#include "(.+)"', (SOURCES / main_file).read_text(), re.MULTILINE)
    return [
        Case(program.resolve(), name, kind == "BUG")
        for header in headers
        for kind, name in re.findall(r"^(BUG|OK)\((\w+)\)", (SOURCES / header).read_text(), re.MULTILINE)
    ]


def run(command: list[str]) -> tuple[int, str]:
    """The exit status and stdout. A run that hangs is killed with its children."""
    with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            out, _ = process.communicate(timeout=SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            out, _ = process.communicate()
    return process.returncode, out


def is_right(command: list[str]) -> bool:
    """A case prints only numbers, unless a result is not the one that it expects."""
    status, out = run(command)
    return status == 0 and re.fullmatch(r"([-\d.]+\n)+", out) is not None


def count_findings(tool: str, command: list[str]) -> int | None:
    _, out = run(["compute-sanitizer", "--tool", tool, *command])
    summary = re.search(r"^=+ (?:ERROR|RACECHECK) SUMMARY: (\d+)", out, re.MULTILINE)
    return int(summary[1]) if summary else None


def try_form(command: list[str], runs: int, tools: list[str]) -> Form:
    findings = {tool: count_findings(tool, command) for tool in tools}
    return Form(
        right_runs=sum(is_right(command) for _ in range(runs)),
        flagged_by=[tool for tool in tools if findings[tool]],
        no_verdict_from=[tool for tool in tools if findings[tool] is None],
    )


def try_case(case: Case, runs: int, tools: list[str]) -> tuple[Form | None, Form]:
    """The faulty form, if the case has one, and the correct form."""
    command = [str(case.program), case.name]
    faulty = try_form(command, runs, tools) if case.is_bug else None
    return faulty, try_form([*command, "fixed"], runs, tools)


def print_totals(faulty: list[Form], correct: list[Form], runs: int, tools: list[str]) -> None:
    ever, always = sum(form.right_runs < runs for form in faulty), sum(not form.right_runs for form in faulty)
    print(f"\nFaulty forms that went wrong: {ever} of {len(faulty)}, and {always} in all {runs} runs")
    right = sum(form.right_runs == runs for form in correct)
    print(f"Correct forms that were right in all runs: {right} of {len(correct)}")
    print("\n| Tool | Faulty forms flagged | Correct forms flagged |\n|---|---|---|")
    for title, chosen in [*((tool, {tool}) for tool in tools), ("any", set(tools))]:
        found, false = (sum(bool(chosen & set(form.flagged_by)) for form in of) for of in (faulty, correct))
        print(f"| {title} | {found} of {len(faulty)} | {false} of {len(correct)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("order_cases", type=Path)
    parser.add_argument("message_cases", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=5, help="runs of each form without a tool")
    parser.add_argument("--jobs", type=int, default=8, help="cases that run at once")
    parser.add_argument("--tools", nargs="*", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--only", default="", help="a regular expression for the names of cases")
    arguments = parser.parse_args()
    runs, tools = arguments.runs, arguments.tools
    cases = cases_of(arguments.order_cases, "order_cases.cpp")
    if arguments.message_cases:
        cases += cases_of(arguments.message_cases, "message_cases.cpp")
    cases = [case for case in cases if re.search(arguments.only, case.name)]

    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    print(
        "| Case | Faulty: wrong runs | Flagged by | Correct: right runs | Flagged by |\n" + "|---" * 5 + "|"
    )
    faulty, correct = [], []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(partial(try_case, runs=runs, tools=tools), cases)
        for case, (bad, good) in zip(cases, results, strict=True):
            cells = f"{runs - bad.right_runs} | {bad.tools()}" if bad else " | "
            print(f"| {case.name} | {cells} | {good.right_runs} | {good.tools()} |", flush=True)
            faulty += [bad] if bad else []
            correct.append(good)
    print_totals(faulty, correct, runs, tools)
    if any(form.right_runs < runs for form in correct):
        raise SystemExit("A correct form went wrong.")


if __name__ == "__main__":
    main()
