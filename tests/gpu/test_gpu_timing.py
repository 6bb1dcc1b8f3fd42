"""Timing on a real CUDA GPU."""

import re
import shutil
import sys

import pytest
from harness import RELEASE, ROOT, kokkos_program, run
from harness.reports import PROFILE, nodes_by_path, timer_rows

DEVICE = {"KOKKOSCOPE_GPU_TIMING": "device"}
JSON = {"KOKKOS_TOOLS_TIMER_JSON": 1}
DEM = [sys.executable, ROOT / "tests" / "programs" / "dem_settle.py", 50000, 200]


def gpu_work(*words):
    return [kokkos_program("gpu_work", "4.5-cuda"), *words]


def test_a_kernel_of_100_microseconds_is_timed_within_3_percent_and_every_launch_counts(tmp_path):
    report = run(tmp_path, "kernel_timer", gpu_work("spin", 20000), DEVICE | JSON).json("*.json")
    [spin] = [row for row in report["kernel-data"] if row["kernel-name"] == "spin"]
    print(spin)
    assert spin["call-count"] == 20000 <= spin["device-operations"] and report["dropped-device-records"] == 0
    assert 100e-6 <= spin["time-per-call"] <= 103e-6


@pytest.mark.parametrize("tool", ["kernel_timer", "space_time_stack"])
def test_fenced_timing_never_makes_a_kernel_of_100_microseconds_shorter(tmp_path, tool):
    profile = run(tmp_path, tool, gpu_work("spin", 2000), PROFILE).json("*.profile.json")
    host = nodes_by_path(profile)["spin"]["host"]
    print(host)
    assert (profile["timing"], host["calls"]) == (["fenced"], 2000) and host["min_ns"] >= 100_000


def test_streams_copies_graphs_and_raw_launches_are_all_timed_in_a_chain(tmp_path):
    tools = ["chain", "kernel_timer", "space_time_stack", "chrome_tracing"]
    result = run(tmp_path, tools, gpu_work("mixed", 50), DEVICE | PROFILE)
    nodes = nodes_by_path(result.json("*.profile.json"))
    [graph] = [path for path in nodes if path.startswith("round/[graph] ")]
    known = {
        "round/left": (1, 200),
        "round/right": (1, 300),
        "round/three in one": (3, 50),
        "round/raw_spin(unsigned int)": (1, 70),
        graph: (2, 40),
    }
    for path, (per_round, microseconds) in known.items():
        device = nodes[path]["device"]
        assert device["calls"] == 50 * per_round, path
        assert device["total_ns"] / device["calls"] / 1000 == pytest.approx(microseconds + 1, abs=1.5), path
    assert nodes['round/"pinned"="on_device" (CudaHostPinned->CUDA)']["device"]["calls"] == 50
    assert timer_rows(result.out)["right", "ParFor"][0] == pytest.approx(
        nodes["round/right"]["device"]["total_ns"] / 1e9, abs=1e-6
    )
    events = result.json("*-0.json")
    assert sum(event["name"] == "right" and event.get("cat") == "device" for event in events) == 50
    assert sum(event["ph"] == "f" for event in events) >= 50 * 9 and result.warnings == []


def test_fenced_timing_leaves_a_graph_capture_intact(tmp_path):
    result = run(tmp_path, "kernel_timer", gpu_work("mixed", 3))
    [warning] = result.warnings
    assert "done\n" in result.out and "captured into a graph" in warning


def test_peclet_dem_runs_to_its_end_with_its_device_time_accounted_for(tmp_path):
    [expected] = re.findall(r"settled on Cuda.*", run(tmp_path, (), DEM).out)
    result = run(tmp_path, (), [RELEASE / "kokkoscope", "run", "--output", "out", "--", *DEM])
    profile = result.json("out/**/*.profile.json")
    rows = [node for node in profile["nodes"] if "device" in node]
    total_ns, use = sum(node["device"]["total_ns"] for node in rows), profile["device"]
    print(
        use,
        total_ns,
        sum(node["device"]["total_ns"] for node in rows if node["kind"] == "device"),
        result.err,
        result.out,
    )
    assert expected in result.out and result.warnings == []
    assert (profile["timing"], use["dropped_records"]) == (["device"], 0) and total_ns >= use["busy_ns"] > 0
    assert any(node["name"].startswith("[graph] ") for node in rows)


def ncu(*words):
    assert shutil.which("ncu"), "Nsight Compute's ncu is not on the PATH"
    return ["ncu", "--metrics", "gpu__time_duration.sum", *words]


def test_nsight_compute_sees_the_ranges(tmp_path):
    out = run(
        tmp_path, "nvtx_connector", ncu("--nvtx", "--nvtx-include", "round/left/", *gpu_work("mixed", 2))
    ).out
    assert len(re.findall(r"<0,round>\s+<1,left>", out)) == out.count("Profiling") == 2


def test_under_another_profiler_timing_is_fenced_with_one_notice(tmp_path):
    result = run(tmp_path, "kernel_timer", ncu(*gpu_work("spin", 1)), DEVICE)
    assert (result.out + result.err).count(
        "CUPTI is held by another profiler"
    ) == 1 and "between fences" in result.out


def test_nsight_compute_collects_only_in_the_kernels_that_pass_the_filter(tmp_path):
    (tmp_path / "patterns").write_text("left\n")
    command = ncu("--nvtx", "--profile-from-start", "off", *gpu_work("mixed", 2))
    tools = ["kernel_filter", "nvtx_focused_connector"]
    out = run(tmp_path, tools, command, {"KOKKOSP_KERNEL_FILTER": "patterns"}).out
    assert out.count("ParallelFor.left") == out.count("Profiling") == 2


def test_the_focused_connector_does_not_break_the_capture_of_a_graph(tmp_path):
    assert "done\n" in run(tmp_path, "nvtx_focused_connector", gpu_work("mixed", 2)).out
