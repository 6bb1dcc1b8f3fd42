"""The connectors under Kokkos 3.4, 4.5 and, inside a real application, 5.1. KOKKOS_VERSIONS may name 5.2."""

import signal
import sys

import pytest
from harness import ROOT, kokkos_program, run
from harness.programs import VERSIONS
from harness.reports import PROFILE, stack_peaks, stack_rows, timer_rows

DEM = [sys.executable, ROOT / "tests" / "programs" / "dem_settle.py", 2000, 5]


@pytest.fixture(scope="module", params=VERSIONS)
def tour(request):
    return kokkos_program("tour", request.param)


def run_tour(tmp_path, tour, tool, *words, **options):
    result = run(tmp_path, tool, [tour, *words], **options)
    assert "total 15032352768\n" in result.out and result.warnings == []
    return result


def test_the_timer_counts_every_kernel(tmp_path, tour):
    rows = timer_rows(run_tour(tmp_path, tour, "kernel_timer").out)
    expected = [("step", "Region"), ("fill", "ParFor"), ("prefix", "ParScan"), ("total", "ParRed")]
    assert [rows[key][1] for key in expected] == [5] * 4


def test_the_stack_has_the_tree_the_copies_and_the_peak(tmp_path, tour):
    result = run_tour(tmp_path, tour, "space_time_stack", "--kokkos-tools-args=0", env=PROFILE)
    rows = {row[:4] for row in stack_rows(result.out)}
    assert {
        (0, "step", "region", 5),
        (1, "fill", "for", 5),
        (1, '"backup"="values" (HOST->HOST)', "copy", 5),
    } < rows
    kilobytes, alive = stack_peaks(result.out)["HOST"]
    assert 2560 <= kilobytes < 2700 and [line.split()[1] for line in alive[:3]] == [
        "backup",
        "values",
        "step/sums",
    ]
    profile = result.json("*.profile.json")
    assert [(section["name"], section["host"]["calls"]) for section in profile["sections"]] == [
        ("all steps", 1)
    ]
    assert profile["timing"] == ["host"] and not any("Tool" in node["name"] for node in profile["nodes"])
    if not tour.name.endswith("3.4"):
        assert profile["metadata"]["Kokkos Version"].startswith(tour.name.removeprefix("tour-"))
        assert any(node["kind"] == "fence" and node["reason"] == "global" for node in profile["nodes"])


def test_the_logger_keeps_its_place_among_the_programs_lines(tmp_path, tour):
    out = run_tour(tmp_path, tour, "kernel_logger").out
    assert out.count("KokkosP: step\nKokkosP:       fill\n") == 5
    assert out.index("Marker: computed") < out.index("total 15") < out.index("finalization called")


def test_memory_events_pairs_every_allocation(tmp_path, tour):
    log = run_tour(tmp_path, tour, "memory_events").text("*.mem_events")
    assert (
        log.count("524288             Host Allocate   sums")
        == log.count("-524288             Host DeAllocate sums")
        == 5
    )
    assert "Never freed" not in log


def test_exit_without_finalize_gives_the_report_and_the_exit_code(tmp_path, tour):
    assert timer_rows(run_tour(tmp_path, tour, "kernel_timer", 9, code=9).out)["fill", "ParFor"][1] == 5


@pytest.mark.parametrize("tool", ["kernel_timer", "space_time_stack", "kernel_logger", "hwm"])
def test_an_abort_gives_a_partial_report_that_names_the_kernel(tmp_path, tour, tool):
    env = {"KOKKOSCOPE_CATCH_SIGNALS": 1}
    result = run_tour(tmp_path, tour, tool, "abort", env=env, code=-signal.SIGABRT)
    assert "partial report (SIGABRT), inside: doomed > culprit\n" in result.out


def test_help_lists_the_settings_and_gives_no_report(tmp_path, tour):
    out = run(tmp_path, "kernel_timer", [tour, "--kokkos-tools-help"]).out
    assert "KOKKOS_TOOLS_TIMER_JSON" in out and "Summary:" not in out


@pytest.mark.native
def test_peclet_dem_gives_its_own_result_and_the_connectors_agree(tmp_path):
    env = {"OMP_NUM_THREADS": 1}
    results = {
        tool: run(tmp_path / tool, tool, DEM, env | PROFILE)
        for tool in ("kernel_logger", "kernel_timer", "space_time_stack", "memory_events", "dualview_checker")
    }
    expected = run(tmp_path, (), DEM, env).out
    assert all(expected in result.out and result.warnings == [] for result in results.values())

    launches = results["kernel_logger"].out.count("Executing parallel-")
    timed = {
        name: row[1]
        for (name, kind), row in timer_rows(results["kernel_timer"].out).items()
        if kind != "Region"
    }
    profile = results["space_time_stack"].json("*.profile.json")
    stacked = sum(
        node["host"]["calls"] for node in profile["nodes"] if node["kind"] in ("for", "reduce", "scan")
    )
    assert launches == sum(timed.values()) == stacked > 100
    assert profile["metadata"]["Kokkos Version"].startswith("5.1")

    [host] = profile["spaces"]
    last_usage = results["memory_events"].text("*-Host.memspace_usage").splitlines()[-1]
    assert float(last_usage.split()[2]) == pytest.approx(host["peak"]["bytes"] / 2**20, abs=0.051)
