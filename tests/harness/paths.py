"""Where `make` leaves things."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPS = ROOT / ".deps"
# `make test-arm` sets this variable to aarch64. Libraries, programs and Python are then built for that.
EMULATED = os.environ.get("EMULATED")
EMULATED_ROOT = DEPS / "arm"
RELEASE = (
    ROOT
    / "target"
    / (f"dist/build-{EMULATED}/{EMULATED}-unknown-linux-gnu/release" if EMULATED else "release")
)


def library(name):
    """`library("kernel_timer")` is the built libkp_kernel_timer.so. A path stays as it is."""
    path = name if isinstance(name, Path) else RELEASE / f"libkp_{name}.so"
    assert path.exists(), f"{path} is missing: run `make build`"
    return path
