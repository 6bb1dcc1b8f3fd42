"""Sampled timing, and what is said about idle time, shapes, copies and energy, on a real CUDA GPU."""

import json
import re
import sys

import pytest
from harness import ROOT, kokkos_program, run
from harness.command import analysis, report, words
from harness.programs import marked_line
from harness.reports import PROFILE, nodes_by_path
from harness.stand_ins import DEVICE, SAMPLED

DEM = [sys.executable, ROOT / "tests" / "programs" / "dem_settle.py", 50000, 400]


def run_case(folder, name, count, env=DEVICE, tools="space_time_stack"):
    result = run(
        folder,
        tools,
        [kokkos_program("gpu_habits", "4.5-cuda"), name, count],
        env | {"KOKKOSCOPE_PROFILE": "only"},
    )
    assert result.warnings == []
    return result, nodes_by_path(result.json("*.profile.json"))


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    folder = run_case(tmp_path_factory.mktemp("idle"), "idle", 200)[0].folder
    print(report(folder))
    return folder


def loop_totals(folder):
    return {it["name"]: it["total"] for it in json.loads(report(folder, "json", "--loop"))["metrics"]}


def test_idle_time_has_its_causes_and_lines(idle):
    causes = {name: ns / 200 for name, ns in loop_totals(idle).items() if name.startswith("gpu_idle")}
    assert causes["gpu_idle_host_ns"] == pytest.approx(2e6, rel=0.1)
    assert 2e3 < causes["gpu_idle_wait_ns"] < 1e5 < causes["gpu_idle_allocation_ns"]
    assert causes["gpu_idle_copy_ns"] > 0 and causes.get("gpu_idle_unknown_ns", 0) < 0.01 * sum(
        causes.values()
    )
    line = marked_line("gpu_habits", "before")
    assert f"host code gpu_habits.cpp:{line} → gpu_habits.cpp:{line + 2} in idle" in words(report(idle))


def test_copies_have_a_rate_and_say_whether_they_were_pageable(idle):
    copies = {it["name"].split('"')[1]: it["metrics"] for it in analysis(idle)["copies"]}
    pageable, pinned = copies["pageable"], copies["pinned"]
    assert (
        pageable["gpu_copied_bytes"]
        == pageable["gpu_pageable_bytes"]
        == pinned["gpu_copied_bytes"]
        == 200 << 21
    )
    assert "gpu_pageable_bytes" not in pinned and 1e9 < pinned["gpu_copy_bytes_per_second"] < 1e12


def test_the_power_is_that_of_a_gpu(idle):
    assert 10e3 < loop_totals(idle)["gpu_power_mw"] < 1500e3


def test_a_costly_kernel_of_one_thread_gets_advice(idle):
    [advice] = [it for it in analysis(idle)["advice"] if it["rule"] == "underfilled-gpu"]
    assert "`after`" in advice["evidence"][1] and "only 1 block" in advice["evidence"][1]


def test_the_occupancy_is_what_cuda_computes(tmp_path):
    result, nodes = run_case(tmp_path, "shapes", 0)
    kernels = {path.split("/")[0]: node["metrics"] for path, node in nodes.items() if "weigh" in path}
    lines = [line.split() for line in result.out.splitlines() if re.match(r"\d+,", line)]
    assert len(lines) == len(kernels) == 27
    for name, occupancy in lines:
        shape = [
            kernels[name].get(f"gpu_{it}", 0)
            for it in ("registers", "block_threads", "shared_bytes", "grid_blocks")
        ]
        assert shape == [*map(int, name.split(",")), 15]
        assert kernels[name]["gpu_occupancy_percent"] == pytest.approx(float(occupancy), abs=0.5), name


def test_threads_that_launch_little_or_have_ended_keep_their_records(tmp_path):
    _, nodes = run_case(tmp_path, "quiet_threads", 150_000)
    for name, microseconds in ("ended", 300), ("quiet", 200):
        assert nodes[name]["device"]["total_ns"] == pytest.approx(1000 * microseconds, rel=0.05)
    assert nodes["busy"]["device"]["calls"] == 150_000


def test_sampling_estimates_times_counts_exactly_and_leaves_a_rare_kernel_untimed(tmp_path):
    tools = ["chain", "space_time_stack", "chrome_tracing"]
    result, nodes = run_case(tmp_path, "rare", 80_000, SAMPLED, tools)
    for name, microseconds in ("long", 30), ("short", 10):
        assert nodes[name]["host"]["calls"] == 80_000
        assert nodes[name]["device"]["total_ns"] / 80e6 == pytest.approx(microseconds + 1, abs=0.7)
    assert "device" not in nodes["rare"] and nodes["rare"]["metrics"]["gpu_untimed_calls"] == 1
    seen = sum(it["name"] == "long" and it.get("cat") == "device" for it in result.json("*-0.json"))
    assert 2 * 2000 < seen < 5 * 2100


@pytest.mark.parametrize("name", ["crowd", "crowd_with_old_graph"])
def test_sampling_among_threads_streams_and_graphs_counts_each_launch(tmp_path, name):
    result, nodes = run_case(tmp_path, name, 8, SAMPLED)
    assert f"launched {nodes['add']['host']['calls']}\n" in result.out
    assert nodes["add"]["metrics"]["gpu_uncertainty_ns"] < nodes["add"]["device"]["total_ns"] / 2


@pytest.mark.parametrize(
    ("name", "kernel"), [("launchers", "add"), ("handshakes", "wait"), ("handshakes_of_four", "wait")]
)
def test_sampling_hangs_neither_threads_nor_kernels_that_wait_for_them(tmp_path, name, kernel):
    result, nodes = run_case(tmp_path, name, 8, SAMPLED)
    assert f"launched {nodes[kernel]['host']['calls']}\n" in result.out
    assert 0 < nodes[kernel]["metrics"]["gpu_uncertainty_ns"] < nodes[kernel]["device"]["total_ns"]


@pytest.fixture(scope="module")
def dem_result(tmp_path_factory):
    [line] = re.findall(r"settled on Cuda.*", run(tmp_path_factory.mktemp("dem"), (), DEM).out)
    return line


@pytest.mark.parametrize("attempt", range(10))
def test_sampled_runs_of_peclet_dem_keep_their_result(tmp_path, attempt, dem_result):
    result = run(tmp_path, "space_time_stack", DEM, SAMPLED | PROFILE)
    assert dem_result in result.out and result.warnings == [], attempt
    assert result.json("*.profile.json")["timing"] == ["sampled"]
