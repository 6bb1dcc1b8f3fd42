"""A report says where ranks or threads share a core or a GPU, or leave cores idle."""

import os

import pytest
from harness.command import analysis, kokkoscope, report, save, scheduled, words
from misread_cases import mpi_calls_by_line, profiled, rules

WORK = [("for", "work", 0.01)]


def test_ranks_on_one_core_are_told_so_first_and_no_message_is_blamed(tmp_path):
    core = min(os.sched_getaffinity(0))
    found = profiled(tmp_path / "2", "spin", 2, ["taskset", "-c", core])
    said = "Cores are shared: ranks 0-1 on "
    assert report(tmp_path / "2").splitlines()[1].startswith(said) and "imbalance" not in rules(found)
    assert f"2 busy threads on 1 core (number {core})" in found["placement"][0]
    assert [call["waiting_ns"] for call in mpi_calls_by_line(found).values() if "waiting_ns" in call] == []
    profiled(tmp_path / "1", "spin")
    text = words(kokkoscope(tmp_path, "scaling", "1", "2").out)
    assert "stopped by shared cores" in text and said in text


def placed(rank, threads, cores, wait=0.0, gpus=(), host="node"):
    times = {"wall_ns": 10**9, "cpu_ns": threads * 10**9, "core_wait_ns": round(wait * threads * 1e9)}
    own = {"rank": rank, "host": host, "threads": threads, "cores": [cores], "gpus": gpus, "page_faults": 0}
    return scheduled(*WORK * 100, rank=rank, placements=[own | times])


PLACEMENTS = {
    "a core each": ([placed(0, 1, [0, 0]), placed(1, 1, [1, 1])], None),
    "the same numbers on two hosts": (
        [placed(0, 1, [0, 0], 0.1), placed(1, 1, [0, 0], 0.1, host="other")],
        None,
    ),
    "a GPU each": ([placed(0, 1, [0, 7], gpus=["a"]), placed(1, 1, [0, 7], gpus=["b"])], None),
    "threads on one core": (
        [placed(0, 2, [3, 3], 0.5)],
        "the program ran 2 busy threads on 1 core (number 3)",
    ),
    "two of three ranks": (
        [placed(0, 1, [0, 0]), placed(1, 1, [1, 1], 0.5), placed(2, 1, [1, 1], 0.5)],
        "ranks 1-2 on node",
    ),
    "a busy machine": ([placed(0, 2, [0, 1], 0.4)], "other work was using the machine"),
    "idle cores": ([placed(0, 2, [0, 15])], "Cores are idle: 2 threads ran on 16 cores"),
    "one GPU": (
        [placed(0, 1, [0, 7], gpus=["a"]), placed(1, 1, [0, 7], gpus=["a"])],
        "A GPU is shared by ranks 0-1",
    ),
}


@pytest.mark.parametrize("name", PLACEMENTS)
def test_only_a_shared_or_idle_core_or_gpu_gets_a_remark(tmp_path, name):
    profiles, said = PLACEMENTS[name]
    remarks = analysis(save(tmp_path, *profiles))["placement"]
    assert [said in it for it in remarks] == ([True] if said else [])
