"""A report finds the main loop, and narrows to a part of the run."""

import csv
import json

import pytest
from harness import kokkos_program, play
from harness.command import (
    START_NS,
    analysis,
    kernel,
    kokkoscope,
    on_gpu,
    profile,
    report,
    save,
    scheduled,
    stats,
    words,
)

FORCE, MOVE = ("for", "force", 0.008), ("for", "move", 0.002)
READ, WRITE = ("for", "read", 0.5), ("for", "write", 0.25)
STEPS = [FORCE, MOVE] * 100
SORT = ("for", "sort", 0.05)
ZERO, COPY = ("for", "Kokkos::View::initialization [x] via memset", 0.04), ("copy", "x", 0.02)

# The events, and the loop's start, end and steps.
LOOPS = {
    "plain": ([READ, *STEPS, WRITE], 0.5, 1.5, 100),
    "a first call in the set-up": ([READ, FORCE, *[MOVE, FORCE] * 100, WRITE], 0.508, 1.508, 100),
    "a warm-up": ([FORCE, MOVE, 0.49, *STEPS, WRITE], 0.5, 1.5, 100),
    "a loop in the set-up": ([*[("for", "fill", 0.0001)] * 500, 0.45, *STEPS, WRITE], 0.5, 1.5, 100),
    "a long set-up that keeps growing its views": ([*[ZERO, COPY] * 90, *STEPS, WRITE], 5.4, 6.4, 100),
    "only copies, after a loop in the set-up": ([*STEPS[:20], *[COPY] * 100, WRITE], 0.1, 2.1, 100),
    "heavy work every four steps": ([READ, *[*STEPS[:8], SORT] * 25, WRITE], 0.5, 2.75, 100),
    "an inner loop": ([READ, *[MOVE, *[FORCE] * 6] * 20, WRITE], 0.5, 1.5, 20),
    "two inner loops": (
        [
            READ,
            *[
                ("for", "force", 0.022),
                *[("for", "fft", 0.001), ("for", "remap", 0.0005)] * 12,
                *[("for", "pack", 0.001), ("for", "unpack", 0.001)] * 5,
            ]
            * 20,
            WRITE,
        ],
        *(0.5, 1.5, 20),
    ),
    "light kernels that skip some steps": (
        [READ, *[*[FORCE, *(("for", name, 0.0005) for name in "abcd")] * 4, FORCE, 0.002] * 20, WRITE],
        *(0.5, 1.5, 100),
    ),
    "mostly host code": ([READ, *[MOVE, 0.048] * 20, WRITE], 0.5, 1.5, 20),
    "another kernel on steps with output": (
        [READ, *[*STEPS[:18], ("reduce", "energy", 0.008), MOVE] * 10, WRITE],
        *(0.5, 1.5, 100),
    ),
    "a hiccup near each end": (
        [READ, *STEPS[:160], 0.3, *STEPS * 9, 0.3, *STEPS[:160], WRITE],
        0.5,
        11.7,
        1060,
    ),
    "a last call after a pause": ([READ, *STEPS, 0.05, MOVE], 0.5, 1.5, 100),
}


@pytest.mark.parametrize("name", LOOPS)
def test_the_loop_is_found(tmp_path, name):
    events, start, end, steps = LOOPS[name]
    loop = analysis(save(tmp_path, scheduled(*events)))["loop"]
    assert [loop["from_ns"] / 1e9, loop["to_ns"] / 1e9] == pytest.approx([start, end], rel=0.02)
    assert loop["steps"] == steps


def test_a_loop_on_a_gpu_ends_when_the_host_has_waited_for_it(tmp_path):
    events = READ, *[("for", "force", 1e-5)] * 100, ("fence", "wait", 0.999), WRITE
    loop = analysis(save(tmp_path, scheduled(*events, **on_gpu(1, 0.75))))["loop"]
    assert (loop["from_ns"], loop["to_ns"]) == (0.5e9, 1.5e9)


def test_slow_launches_do_not_make_an_inner_loop_the_step(tmp_path):
    halo = [("for", "pack", 2e-5), ("for", "unpack", 2e-5)] * 6
    content = scheduled(*[("for", "force", 1e-5), *halo] * 100, **on_gpu(0.02, 0.005))
    for row, seconds in zip(content["nodes"], [0.015, 0.002, 0.002], strict=True):
        row["device"] = stats(seconds, row["host"]["calls"])
    assert analysis(save(tmp_path, content))["loop"]["steps"] == 100


@pytest.mark.parametrize(
    "events", [[READ, WRITE], [*STEPS[:8]], [*STEPS[:20], 10], [("fence", "f", 0.1)] * 9]
)
def test_a_run_without_a_loop_says_so(tmp_path, events):
    assert analysis(save(tmp_path, scheduled(*events)))["loop"] is None
    assert "No loop: no kernel, copy or region repeats" in report(tmp_path)
    assert "holds no loop" in kokkoscope(tmp_path, "report", "--loop", ".", code=2).err


@pytest.mark.parametrize("events", [[*STEPS, 3600], [READ, 3600, *STEPS, 60]])
def test_idle_time_does_not_hide_the_loop_of_a_partial_profile(tmp_path, events):
    content = scheduled(*events, partial={"rank": 0, "cause": "snapshot", "open": []})
    loop = analysis(save(tmp_path, content))["loop"]
    assert (loop["steps"], loop["to_ns"] - loop["from_ns"]) == (100, pytest.approx(1e9, rel=0.02))


def test_the_text_leads_with_the_loop(tmp_path):
    text = words(
        report(save(tmp_path, scheduled(READ, *[FORCE, 0.001, ("fence", "wait", 0.001)] * 100, WRITE)))
    )
    assert text.startswith(
        "app: 1.75 s Loop: 100 steps of 10.0 ms = 1.00 s, set-up 500 ms, wind-down 250 ms "
        "A step is a call of `force`. "
        "Host time in the loop: kernels 80.0%, copies 0.0%, fences 10.0%, gaps 10.0%"
    )
    assert (
        "800 ms 80.0% 100 8.00 ms for force" in text and "100 ms 10.0% 100 1.00 ms gap force → wait" in text
    )
    assert "set-up: 500 ms time of set-up calls per call kind name 500 ms 100.0% 1 500 ms for read" in text
    assert "Kernels in the whole run time of run" in text


def calls_by_format(folder, *flags):
    """What each format holds: the names, and the calls where it has them."""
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
    # Each rank's set-up, and by how much its timeline starts after its profile.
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


def test_the_loop_of_a_real_program_is_the_one_that_it_times(tmp_path):
    seconds = float(kokkoscope(tmp_path, "run", "--output=.", kokkos_program("time_loop"), "serial").out)
    loop = analysis(tmp_path)["loop"]
    assert (loop["to_ns"] - loop["from_ns"]) / 1e9 == pytest.approx(seconds, rel=0.1) and loop["steps"] == 50
    parts = ("kernels", "copies", "fences", "mpi", "gaps")
    assert sum(loop["host"][part] for part in parts) == pytest.approx(loop["host"]["wall"], rel=0.03)


def test_the_history_of_a_long_run_stays_small(tmp_path):
    script = 'for step in range(3000): k.kernel("a", 0.0002); k.alloc("v", 8, step); k.free("v", 8, step)'
    stored = play(tmp_path, "space_time_stack", script, {"KOKKOSCOPE_PROFILE": 1}).json("*.profile.json")
    rows = [*stored["nodes"], *stored["gaps"], *stored["allocations"]]
    assert max(len(row.get(key, ())) for row in rows for key in ("history", "live")) <= 128
    assert sum(piece[2] for piece in stored["nodes"][0]["history"]) == 3000


def test_ranks_without_a_loop_are_named(tmp_path):
    save(tmp_path, scheduled(("mpi", "MPI_Recv", 1), rank=0, size=2), scheduled(*STEPS, rank=1, size=2))
    for flags in [], ["--loop"]:
        assert analysis(tmp_path, *flags)["warnings"] == [
            "Ranks without a loop are left out of its figures: 0"
        ]


def test_a_region_for_each_step_keeps_the_steps_and_says_what_it_costs(tmp_path):
    script = """
        for step in range(80_000):
            with k.region(f"step {step}"):
                k.kernel("a"); k.kernel("b")
    """
    play(tmp_path, "space_time_stack", script, {"KOKKOSCOPE_PROFILE": "only"})
    found = analysis(tmp_path)
    assert found["loop"]["steps"] == pytest.approx(80_000, rel=0.02)
    assert any("too many different gaps" in warning for warning in found["warnings"])
