"""Runs the cases of programs/ under `--tool traffic`."""

import json
from pathlib import Path

from harness import kokkos_program
from harness.command import analysis, kokkoscope

PROGRAMS = Path(__file__).parent / "programs"
SIDE, STEPS = 256, 6


def program():
    return kokkos_program("traffic_cases", "4.5-fake", flags=("-O2",))


def count(folder, *cases, form="slow", side=SIDE, steps=STEPS, launcher=(), **options):
    """Runs the cases, and leaves their profile in `folder`."""
    command = (*launcher, program(), form, side, steps, *cases)
    return kokkoscope(folder, "run", "--tool", "traffic", "--output", ".", "--", *command, **options)


def kernel(folder, name):
    """The metrics of the kernel with this name, without their prefix."""
    (row,) = [row for row in analysis(folder)["kernels"] if row["name"] == name]
    return {key.removeprefix("traffic_"): value for key, value in row["metrics"].items()}


def stored(folder):
    (file,) = folder.glob("*.profile.json")
    return json.loads(file.read_text())


def marked_line(mark):
    """`orders.hpp:13`, for the line that ends with `// at MARK`."""
    lines = (
        (file, number, line)
        for file in PROGRAMS.glob("*.hpp")
        for number, line in enumerate(file.read_text().splitlines(), 1)
    )
    (found,) = [f"{file.name}:{number}" for file, number, line in lines if line.endswith(f"// at {mark}")]
    return found
