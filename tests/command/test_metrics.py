"""Each format shows any metric of a profile, also one that a newer version has added."""

import csv
import io
import json

from harness import play
from harness.command import MIB, analysis, kernel, profile, region, report, save, words
from harness.reports import PROFILE, nodes_by_path

HEAT = {"name": "heat", "title": "<b>heat", "unit": "kelvin", "over_calls": "max", "over_ranks": "max"}


def column(folder, name):
    return {line["name"]: int(line[name]) for line in csv.DictReader(io.StringIO(report(folder, "csv")))}


def test_the_bytes_that_a_frame_allocates_are_in_every_format(tmp_path):
    script = """
        k.alloc("mesh", 64, 1 << 20)
        with k.region("step"):
            k.alloc("flux", 128, 2 << 20, "Cuda"); k.free("flux", 128, 2 << 20, "Cuda")
            begun = k.begin("sort"); k.alloc("scratch", 192, 3 << 20); k.end(begun)
            k.kernel("dot")
    """
    play(tmp_path, "space_time_stack", script, PROFILE)
    assert list(column(tmp_path, "allocated_bytes").values())[:2] == [6 * MIB, 5 * MIB]
    kernels = {it["name"]: it.get("metrics") for it in analysis(tmp_path)["kernels"]}
    assert kernels == {"sort": {"allocated_bytes": 3 * MIB}, "dot": None}
    text = words(report(tmp_path))
    assert "allocated kind kernel" in text and "5.00 MiB region step" in text and "3.00 MiB for sort" in text
    [run] = json.loads(report(tmp_path, "hatchet"))
    assert run["children"][0]["metrics"]["allocated_bytes (inc)"] == 5 * MIB


def test_a_metric_of_a_newer_version_is_merged_and_shown_by_its_own_rules(tmp_path):
    for rank, heat in enumerate([300, 340]):
        step = region("step", 0.5, kernel("dot", 0.25, metrics={"heat": heat}), metrics={"heat": heat})
        save(tmp_path, profile(1, step, rank=rank, size=2, job="a", metrics=[HEAT | {"total": heat}]))
    assert column(tmp_path, "heat") == {"app": 340, "step": 340, "dot": 340}
    assert nodes_by_path(json.loads(report(tmp_path, "json")))["step/dot"]["metrics"] == {"heat": 340}
    assert "<b>heat" in report(tmp_path) and " 340 " in report(tmp_path)
