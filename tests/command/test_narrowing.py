"""A report narrows to the loop, a region, a rank or a window of time."""

import csv
import json

import pytest
from harness import play
from harness.command import (
    START_NS,
    analysis,
    kernel,
    kokkoscope,
    profile,
    report,
    save,
    scheduled,
)

STEPS = [("for", "force", 0.008), ("for", "move", 0.002)] * 100
WRITE = ("for", "write", 0.25)


def calls_by_format(folder, *flags):
    """The calls of each kernel, after a check that all formats agree on the kernels."""
    kernels = {it["name"]: it["calls"] for it in analysis(folder, *flags)["kernels"]}
    lines = csv.DictReader(report(folder, "csv", *flags).splitlines())
    assert kernels == {line["name"]: int(line["calls"]) for line in lines if line["kind"] == "for"}
    for form in ("text", "html", "folded", "hatchet"):
        text = report(folder, form, *flags)
        assert {name for name in ("k_in", "k_loop", "k_out") if name in text} == set(kernels), form
    return kernels


def test_every_format_narrows_by_time_and_rank(tmp_path):
    def rank(number, steps):
        loop = [("for", "k_loop", 1 / steps)] * steps
        return scheduled(("for", "k_in", 0.5), *loop, ("for", "k_out", 0.25), rank=number, size=2)

    save(tmp_path, rank(0, 100), rank(1, 50))
    assert calls_by_format(tmp_path, "--loop") == {"k_loop": 150}
    assert calls_by_format(tmp_path, "--rank=1") == {"k_in": 1, "k_loop": 50, "k_out": 1}
    assert calls_by_format(tmp_path, "--to=0.7", "--rank=0") == {"k_in": 1, "k_loop": 20}
    assert calls_by_format(tmp_path, "--from=1") == {"k_loop": 75, "k_out": 2}
    assert analysis(tmp_path, "--rank=1")["warnings"] == []
    assert report(tmp_path, "text", "--rank=1", "--from=1").startswith(
        "app, rank 1, from 1.00 s to 1.75 s: 750 ms"
    )


def test_every_format_and_the_timeline_narrow_to_a_region_or_the_loop(tmp_path):
    script = """
        k.kernel("k_in", 0.05)
        for step in range(20):
            with k.region("step"), k.region("solve"):
                k.kernel("k_loop", 0.005)
                k.fence("wait")
        k.kernel("k_out", 0.05)
    """
    play(tmp_path, ["chain", "space_time_stack", "chrome_tracing"], script, {"KOKKOSCOPE_PROFILE": 1})
    assert calls_by_format(tmp_path, "--region=solve") == {"k_loop": 20}
    narrowed = json.loads(report(tmp_path, "json", "--region=solve"))
    assert narrowed["wall"]["total_ns"] == narrowed["nodes"][0]["host"]["total_ns"]

    def slices(*flags):
        return [it["name"] for it in json.loads(report(tmp_path, "trace", *flags)) if it["ph"] == "X"]

    inside = slices("--region=solve")
    assert (inside.count("k_loop"), inside.count("wait"), "k_in" in inside) == (20, 20, False)
    assert slices("--to=0.04", "--rank=0") == ["k_in"]
    assert slices("--loop").count("k_loop") == 20 and "k_in" not in slices("--loop")


def test_a_timeline_narrows_to_the_loop_of_its_own_rank_whenever_it_started(tmp_path):
    # A rank's timeline starts `delay` seconds after its profile.
    for rank, (set_up, delay) in enumerate([(0.5, 0.2), (2, -0.3)]):
        save(tmp_path, scheduled(("for", "read", set_up), *STEPS, WRITE, rank=rank, size=2))
        header = {"version": 1, "start_unix_ns": str(START_NS + round(delay * 1e9)), "rank": rank}
        times = {"before": -0.01, "first": 0.001, "last": 0.99, "after": 1.01}
        events = [{"ph": "M", "name": "kokkoscope", "pid": rank, "args": header}] + [
            {"name": name, "ph": "X", "pid": rank, "ts": (set_up + time - delay) * 1e6, "dur": 1}
            for name, time in times.items()
        ]
        (tmp_path / f"node-1-{rank}.json").write_text("[\n" + ",\n".join(map(json.dumps, events)) + "\n]")
    trace = json.loads(report(tmp_path, "trace", "--loop"))
    assert [it["name"] for it in trace if it["ph"] == "X"] == ["first", "last"] * 2


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--rank=3"], "holds no rank 3"),
        (["--region=solve"], "holds no region `solve`"),
        (["--from=9"], "the run ends after 1.00 s"),
        (["--from=2", "--to=1"], "--to must be later than --from"),
        (["--from=-1"], "takes a number"),
    ],
)
def test_a_part_that_is_not_there_is_an_error(tmp_path, flags, error):
    assert error in kokkoscope(save(tmp_path, scheduled(*STEPS)), "report", *flags, ".", code=2).err


def test_files_that_cannot_be_narrowed_say_why(tmp_path):
    save(tmp_path / "old", *(profile(1, kernel("a", 1), rank=rank) for rank in (0, 1)))
    assert "does not say when" in kokkoscope(tmp_path, "report", "--loop", "old", code=2).err
    (tmp_path / "all.profile.json").write_text(report(tmp_path / "old", "json"))
    assert (
        "holds ranks 0-1 merged" in kokkoscope(tmp_path, "report", "--rank=1", "all.profile.json", code=2).err
    )
