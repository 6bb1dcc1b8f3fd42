"""Runs the built libraries: through the C ABI (`play`) and under real Kokkos (`run`)."""

from .paths import DEPS, RELEASE, ROOT, library
from .programs import c_program, kokkos_program
from .running import Result, environment, play, play_command, run

__all__ = [
    "DEPS",
    "RELEASE",
    "ROOT",
    "Result",
    "c_program",
    "environment",
    "kokkos_program",
    "library",
    "play",
    "play_command",
    "run",
]
