"""Where `make` leaves things."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPS = ROOT / ".deps"
RELEASE = ROOT / "target" / "release"


def library(name):
    """`library("kernel_timer")` is the built libkp_kernel_timer.so. A path stays as it is."""
    path = name if isinstance(name, Path) else RELEASE / f"libkp_{name}.so"
    assert path.exists(), f"{path} is missing: run `make build`"
    return path
