"""A report finds the main loop, with its start, its end and its steps."""

import json

import pytest
from harness import kokkos_program, play
from harness.command import (
    analysis,
    kokkoscope,
    node,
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
def test_the_loop_has_its_start_its_end_and_its_steps(tmp_path, name):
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
    "events",
    [[READ, WRITE], [*STEPS[:8]], [*STEPS[:20], 10], [("fence", "f", 0.1)] * 9],
    ids=["no repeats", "too few steps", "too small a part of the run", "only fences"],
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


def test_with_a_region_for_each_step_the_history_keeps_every_call_and_a_warning_names_the_cost(tmp_path):
    script = """
        for step in range(80_000):
            with k.region(f"step {step}"):
                k.kernel("a"); k.kernel("b")
    """
    play(tmp_path, "space_time_stack", script, {"KOKKOSCOPE_PROFILE": "only"})
    content = json.loads(report(tmp_path, "json"))
    slices = (piece for row in content["nodes"] if row["name"] == "a" for piece in row["history"])
    assert sum(piece[2] for piece in slices) == 80_000
    found = content["analysis"]
    assert found["loop"]["marker"] in ("a", "b")
    assert any("too many different gaps" in warning for warning in found["warnings"])


@pytest.mark.parametrize("folded", [0, 400], ids=["all named", "beyond the limit of labels"])
def test_a_region_for_each_step_keeps_the_steps(tmp_path, folded):
    """Each step takes 4 ms. The last `folded` steps share one region, and one slice for each hundred."""

    def timed(kind, name, steps, start_ms, length_ms, *children):
        def piece(part):
            start, length = (4 * part[0] + start_ms) * 10**6, length_ms * 10**6
            end = (4 * part[-1] + start_ms) * 10**6 + length
            return [start, end, len(part), len(part) * length, length, length, 0]

        history = [piece(steps[at : at + 100]) for at in range(0, len(steps), 100)]
        return node(kind, name, len(steps) * length_ms / 1000, *children, calls=len(steps), history=history)

    def step_region(name, steps):
        return timed(
            "region", name, steps, 0, 3, timed("for", "a", steps, 0, 1), timed("for", "b", steps, 1, 1)
        )

    regions = [step_region(f"step {step}", [step]) for step in range(2000 - folded)]
    if folded:
        regions.append(step_region("[other labels]", range(2000 - folded, 2000)))
    assert analysis(save(tmp_path, profile(8, *regions)))["loop"]["steps"] == 2000
