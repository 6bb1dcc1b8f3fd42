"""Reads the expected findings from the sources of programs/, and checks a run against them."""

import os
import re
import signal
from dataclasses import dataclass, field
from pathlib import Path

from harness import run
from harness.command import kokkoscope

# SUITE_KOKKOS=5.0 takes the Kokkos with the fake GPU in .deps/kokkos-5.0-fake.
VERSION = os.environ.get("SUITE_KOKKOS", "4.5")
KOKKOS = f"{VERSION}-fake"
ABORTS_IF_BOTH_ARE_MARKED = tuple(map(int, VERSION.split("."))) >= (4, 7)
UNCHECKED = {"KOKKOSCOPE_SANITIZE": 0}
PROGRAMS = Path(__file__).parent / "programs"
HEADING = re.compile(r"^KokkosP: sanitizer: (error|warning): (\S+) ", re.MULTILINE)


@dataclass
class Case:
    is_bug: bool = False
    # The severity, the rule, the words and the line.
    expected: tuple = ()
    others: list = field(default_factory=list)


def read_cases(program):
    """The cases of a program's headers. A comment marks the case that it is in, or else the next case."""
    cases = {}
    for header in re.findall(r'^#include "(.+)"', (PROGRAMS / f"{program}.cpp").read_text(), re.MULTILINE):
        file = PROGRAMS / header
        case, name = Case(), None
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if start := re.match(r"(BUG|OK)\((\w+)\)", line):
                name, case.is_bug = start[2], start[1] == "BUG"
                cases[name] = case
            if mark := re.search(r"  // (error|warning): (\S+) ?(.*)$", line):
                case.expected = (*mark.groups(), f"{file.name}:{number}")
            elif line.endswith("  // also"):
                case.others.append(f"{file.name}:{number}")
            if line == "}" and name:
                case, name = Case(), None
    return cases


CASES, ORDER_CASES, MESSAGE_CASES = map(read_cases, ["cases", "order_cases", "message_cases"])


def check_clean(err):
    sampled = r"(; \d+ kernels? not fully checked .*)?"
    assert re.fullmatch(rf"KokkosP: sanitizer: 0 errors, 0 warnings in \d+ kernels?{sampled}\n", err), err


def check_finding(err, case, severity):
    _, rule, words, line = case.expected
    assert HEADING.findall(err) == [(severity, rule)], err
    assert re.search(r"(\w+\.hpp:\d+)", err)[1] == line, err
    assert words in err, err
    assert all(re.search(rf"/{other}\b", err) for other in case.others), err
    assert re.search(r"^    fix: \w", err, re.MULTILINE), err


def check_case(folder, program, name, env, launcher=()):
    """The faulty form has its one finding, the correct form has none, and checking changes no output."""
    case = (CASES | ORDER_CASES | MESSAGE_CASES)[name]
    for form in (["fixed"], []) if case.is_bug else ([],):
        checked = run(folder, (), [*launcher, program, name, *form], env, code=None)
        if form or not case.is_bug:
            check_clean(checked.err)
            assert checked.code == 0 and "wrong" not in checked.out
        elif name == "both_sides_are_marked" and ABORTS_IF_BOTH_ARE_MARKED:
            check_finding(checked.err, case, "error")
            assert checked.code == -signal.SIGABRT
        else:
            check_finding(checked.err, case, case.expected[0])
            assert checked.code == (66 if case.expected[0] == "error" else 0)
        # Without checking, a program may die of its bug.
        unchecked = run(folder, (), [*launcher, program, name, *form], env | UNCHECKED, code=None)
        assert unchecked.out == checked.out or (unchecked.code < 0 and checked.code != 0)


def gate(folder, *command, tool="sanitizer", **options):
    """Runs the command under `kokkoscope run`, which then passes or fails it."""
    return kokkoscope(folder, "run", "--tool", tool, "-o", "out", "--", *command, **options)


def last_line(result):
    return result.err.splitlines()[-1]
