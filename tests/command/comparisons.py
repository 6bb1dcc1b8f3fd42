"""Makes up series of runs for `compare` and `diff`, and reads their output."""

import json
import random
import re
import sys

from harness.command import MIB, copy, kernel, kokkoscope, profile, region, save, space
from harness.programs import source_file


def without_origins(text):
    """The text without the lines in which `compare` names its commands and `diff` its folders."""
    rest, count = re.subn(r"^  (Command|Read from): .*\n(  Program: .*\n)?", "", text, flags=re.MULTILINE)
    assert count == 2
    return rest


def runs(spread, seed, count=60, **kernels):
    """Profiles in which the time of each kernel varies by `spread`, independently of the others."""
    draw = random.Random(seed).lognormvariate
    all_times = ({name: time * draw(0, spread) for name, time in kernels.items()} for _ in range(count))
    return [profile(sum(it.values()), *map(kernel, it, it.values())) for it in all_times]


def stand_ins(folder, old, new):
    for name, profiles in (("old.json", old), ("new.json", new)):
        (folder / name).write_text(json.dumps(profiles))
    return [f"{sys.executable} -S {source_file('stand_in_run.py')} {it}.json" for it in ("old", "new")]


def compare(folder, old, new, *options, code=0):
    return kokkoscope(folder, "compare", *options, *stand_ins(folder, old, new), code=code).out


def stored(folder, profiles, series, of="some"):
    named = (
        it | {"run": it["run"] | {"job": f"{series}-repeat-{turn}-of-{of}"}}
        for turn, it in enumerate(profiles, 1)
    )
    return save(folder, *named)


def diff(folder, old, new, *options, series=("s", "s"), code=0):
    for side, profiles, name in zip(("old", "new"), (old, new), series, strict=True):
        stored(folder / side, profiles, name, len(profiles))
    return kokkoscope(folder, "diff", *options, "old", "new", code=code).out


def labelled(label, seconds):
    inside = kernel(label, seconds), kernel("same", 1), kernel(f"only at {seconds}", 0.5)
    roots = region("step", seconds + 1.5, *inside), copy(f"{label}.", 0.1, size=round(seconds * MIB))
    return [profile(seconds + 2, *roots, program=label, spaces=[space(label, **{label: seconds * MIB})])] * 3
