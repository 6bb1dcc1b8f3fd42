"""Each rule of advice fires on its pattern, with the right time at stake, and on nothing else."""

import pytest
from harness.command import (
    MIB,
    analysis,
    copy,
    fence,
    kernel,
    on_gpu,
    profile,
    region,
    save,
    scheduled,
    space,
)

WORK = kernel("work", 0.7, calls=100)


def allocated(count, **more):
    site = {"node": 0, "label": "tmp", "space": "Host", "count": count, "bytes": count * MIB}
    setup = kernel("Kokkos::View::initialization [tmp] via memset", 0.08, calls=count)
    frees = fence("HostSpace::impl_deallocate before free", 0.01, calls=count)
    return profile(1, region("step", 1, WORK, setup, frees), allocations=[site], **more)


def all_alive(count):
    memory = space("Host", tmp=MIB)
    memory["alive"][0] |= {"node": 0, "count": count}
    return [memory]


FLAWED = [
    (
        "tiny-kernels",
        0.2,
        "`dot`: 100,000 calls of 2.00 µs",
        profile(1, WORK, kernel("dot", 0.2, calls=10**5)),
    ),
    (
        "tiny-kernels",
        0.9,
        "`dot`: 100,000 calls of 3.00 µs",
        profile(1, kernel("dot", 0.9, calls=10**5, device=0.3), **on_gpu(0.3, 0.7)),
    ),
    ("allocation-in-loop", 0.0925, "`tmp` in `step`: 500 times 1.00 MiB", allocated(500)),
    ("repeated-copies", 0.2, "50 times from Host to Cuda", profile(1, WORK, copy("x", 0.2, calls=50))),
    ("fences", 0.25, "`wait`: 9 calls, 250 ms", profile(1, WORK, fence("wait", 0.25, calls=9))),
    (
        "fences",
        0.3,
        "`wait`: 5,000 calls",
        profile(
            1, kernel("a", 0.1, calls=5000, device=0.7), fence("wait", 0.8, calls=5000), **on_gpu(0.7, 0.3)
        ),
    ),
    ("outside-kokkos", 1.3, "1.20 s directly in region `io`", profile(2, WORK, region("io", 1.2))),
    ("unnamed-kernels", 0.2, "`[unnamed]`", profile(1, WORK, kernel("[unnamed]", 0.2))),
    ("unnamed-kernels", 0.2, "lambda", profile(1, WORK, kernel("main::{lambda(int)#1}", 0.2))),
    ("unnamed-kernels", 0.2, "Tag", profile(1, WORK, kernel("Force/Force::Tag", 0.2))),
]

WELL_BEHAVED = {
    "plain": profile(1, WORK),
    "no events": profile(0.01),
    "a few tiny kernels": profile(1, WORK, kernel("dot", 0.004, calls=2000)),
    "one long fence": profile(1, WORK, fence("wait", 0.25)),
    "one upload": profile(1, WORK, copy("x", 0.2)),
    "copies on the device": profile(1, WORK, copy("x", 0.2, "Cuda", calls=50)),
    "fills": profile(1, WORK, copy('"x"="Scalar" (CUDA->HOST)', 0.2, calls=50)),
    "a few allocations": allocated(20),
    "a cheap allocation beside a fence about freeing": profile(
        1,
        region("step", 1, WORK, fence("free surface done", 0.2)),
        allocations=[{"node": 0, "label": "tmp", "space": "Host", "count": 500, "bytes": 4000}],
    ),
    "many views that stay": allocated(500, spaces=all_alive(500)),
    "a reduction's own fence": profile(1, kernel("sum", 0.9, fence("result", 0.8, calls=500), calls=500)),
    "library labels": profile(1, kernel("KokkosBlas::dot<Kokkos::Cuda>", 0.5), kernel("halo/pack", 0.4)),
    "cheap launches of long kernels": profile(
        1, kernel("a", 0.05, calls=10**4, device=0.97), fence("end", 0.9), **on_gpu(0.97, 0.03)
    ),
    "a fence a step, after a slow start": profile(
        1, kernel("a", 0.01, calls=200, device=0.7), fence("step", 0.69, calls=200), **on_gpu(0.7, 0.3)
    ),
    "host work beside a busy GPU": profile(1, kernel("a", 0.01, device=0.9), **on_gpu(0.9, 0.1)),
}


@pytest.mark.parametrize(("rule", "seconds", "evidence", "content"), FLAWED, ids=[case[0] for case in FLAWED])
def test_a_flaw_gets_its_advice(tmp_path, rule, seconds, evidence, content):
    (advice,) = analysis(save(tmp_path, content))["advice"]
    assert (advice["rule"], advice["at_stake_ns"]) == (rule, pytest.approx(seconds * 1e9))
    assert evidence in advice["evidence"][1]


@pytest.mark.parametrize("name", WELL_BEHAVED)
def test_a_well_behaved_program_gets_no_advice(tmp_path, name):
    assert analysis(save(tmp_path, WELL_BEHAVED[name]))["advice"] == []


def test_many_ranks_do_not_add_up_to_a_loop(tmp_path):
    ranks = [profile(1, WORK, copy("x", 0.2, calls=2), rank=rank) for rank in range(8)]
    assert analysis(save(tmp_path, *ranks))["advice"] == []


def test_uneven_ranks_get_advice_that_names_the_slowest(tmp_path):
    ranks = [profile(seconds, kernel("a", seconds), rank=rank) for rank, seconds in enumerate([1, 3])]
    (advice,) = analysis(save(tmp_path, *ranks))["advice"]
    assert (advice["at_stake_ns"], advice["evidence"][1]) == (1e9, "`a`: 3.00 s on rank 1, mean 2.00 s")


@pytest.mark.parametrize(
    ("stall_after", "steps"),
    [(None, 200), (100, 200), (3, 197), (197, 197)],
    ids=["no stall", "a stall in the middle", "a stall after three steps", "a stall before the last three"],
)
def test_the_allocations_of_a_loop_are_counted_once_for_each_of_its_steps(tmp_path, stall_after, steps):
    step = [("for", "Kokkos::View::initialization [scratch] via memset", 0.001), ("for", "work", 0.003)]
    events = step * 200
    if stall_after:
        events.insert(len(step) * stall_after, 0.1)
    content = scheduled(0.1, *events)
    history = [[start, start, 1, 0, 0, 0, 4 * MIB] for start, *_ in content["nodes"][0]["history"]]
    site = {"node": None, "label": "scratch", "space": "Host", "count": 200, "bytes": 800 * MIB}
    found = analysis(save(tmp_path, content | {"allocations": [site | {"history": history}]}))
    (advice,) = [it for it in found["advice"] if it["rule"] == "allocation-in-loop"]
    assert found["loop"]["steps"] == steps and f"`scratch`: {steps} times 4.00 MiB" in advice["evidence"][1]
