"""The space-time stack: its text and JSON, which are those of the C++ tool, and its profile."""

import re

import pytest
from harness import play
from harness.event_scripts import TOUR
from harness.reports import PROFILE, nodes_by_path, stack_peaks, stack_rows

COPY = '"mesh"="flux" (HOST->CUDA)'


def shape(rows):
    return sorted(row[:4] for row in rows)


def test_both_trees_and_the_five_classic_spaces_appear(tmp_path):
    result = play(tmp_path, "space_time_stack", TOUR)
    assert result.out.startswith("\nBEGIN KOKKOS PROFILING REPORT:\nTOTAL TIME: ")
    assert result.out.endswith("\n\nEND KOKKOS PROFILING REPORT.\n")
    titles = re.findall(r"^(KOKKOS \w+ SPACE|Host process|[A-Z ]+(?=:\n<))", result.out, re.MULTILINE)
    assert titles[4:] == ["KOKKOS OpenMPTarget SPACE", "Host process", "DEEP COPIES", "FENCES"]
    assert "Max:" not in result.out and "alone" not in result.out
    assert shape(stack_rows(result.out)) == [
        (0, "step", "region", 1),
        (1, COPY, "copy", 1),
        (1, "advect", "for", 2),
        (1, "solve", "region", 1),
        (2, "dot", "reduce", 1),
        (2, "prefix", "scan", 1),
    ]
    bottom_up = [row[:4] for row in stack_rows(result.out, "BOTTOM-UP")]
    start = bottom_up.index((0, "dot", "reduce", 1))
    assert bottom_up[start + 1 : start + 3] == [(1, "solve", "region", 1), (2, "step", "region", 1)]
    assert stack_peaks(result.out) == {
        "HOST": (1024.0, ["100.0% mesh"]),
        "CUDA": (512.0, ["100.0% step/flux"]),
        **{title: (0.0, []) for title in ("HIP", "SYCL", "OpenMPTarget")},
    }
    assert (result.err, result.files()) == ("", [])


def test_json_links_each_row_to_its_parent(tmp_path):
    result = play(tmp_path, "space_time_stack", TOUR, {"KOKKOS_PROFILE_EXPORT_JSON": 1})
    rows = {row["name"]: row for row in result.json("noname.json")["space-time-stack-data"]}
    assert (
        rows["dot"]["parent-id"] == rows["solve"]["id"] and rows["solve"]["parent-id"] == rows["step"]["id"]
    )
    assert (rows["advect"]["number-of-calls"], rows["advect"]["remainder"], rows[COPY]["kernel-type"]) == (
        2,
        "N/A",
        "copy",
    )
    assert rows["step"]["kernels-per-second"] == pytest.approx(4 / rows["step"]["average-time"], rel=0.02)
    assert result.out == ""


@pytest.mark.parametrize(
    ("words", "env", "shown"),
    [
        ("", {}, ["long"]),
        ('"./app", "0"', {}, ["long", "short"]),
        ('"0"', {}, ["long", "short"]),
        ('"./app"', {"KOKKOSCOPE_STACK_THRESHOLD": 0}, ["long", "short"]),
        ('"kokkos_tools_impl_unset_option"', {}, ["long"]),
        ('"100"', {}, []),
    ],
)
def test_the_threshold_hides_small_rows(tmp_path, words, env, shown):
    script = f'k.arguments({words}); k.kernel("long", 0.3); k.kernel("short")'
    result = play(tmp_path, "space_time_stack", script, env)
    assert ([row[1] for row in stack_rows(result.out)], result.err) == (shown, "")


def test_a_threshold_of_0_shows_every_row(tmp_path):
    script = """
        k.alloc("empty", 192, 0); k.alloc("huge", 64, 1 << 40); k.alloc("tiny", 128, 1)
        with k.region("outer"), k.region("inner"): k.kernel("instant")
        k.fence("wait"); k.copy(("Host", "a", 8), ("Host", "b", 16), 0); k.kernel("long", 0.2)
    """
    out = play(tmp_path, "space_time_stack", script, {"KOKKOSCOPE_STACK_THRESHOLD": 0}).out
    assert (len(stack_rows(out)), len(stack_rows(out, "BOTTOM-UP"))) == (5, 8) and " 1 wait (" in out
    assert stack_peaks(out)["HOST"][1] == ["100.0% huge", "0.0% tiny", "0.0% empty"]


def test_the_peak_lists_what_was_alive_then_and_not_later(tmp_path):
    script = """
        k.alloc("early", 0x100, 1024); k.free("early", 0x100, 1024)
        k.alloc("kept", 0x200, 2048)
        with k.region("setup"):
            k.alloc("twin", 0x300, 1024); k.alloc("twin", 0x400, 1024)
        k.free("twin", 0x300, 1024); k.free("twin", 0x400, 1024)
        k.alloc("later", 0x300, 2048)
    """
    peaks = stack_peaks(play(tmp_path, "space_time_stack", script).out)
    assert peaks["HOST"] == (4.0, ["50.0% kept", "25.0% setup/twin", "25.0% setup/twin"])


def test_the_profile_holds_spread_sections_bytes_fences_and_metadata(tmp_path):
    script = """
        k.metadata("Kokkos Version", "4.5.1")
        section = k.create_section("io")
        for seconds in 0.01, 0.03:
            k.section("start", section); k.kernel("a", seconds); k.section("stop", section)
            k.copy(("Cuda", "d", 0x80), ("Host", "h", 0x180), 100)
        k.fence("wait", 0.001, 2 << 24); k.fence("wait", 0.001, 2 << 24 | 0xFFFFFF)
        k.fence("wait", 0.001, CUDA)
        k.fence("Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence")
    """
    result = play(tmp_path, "space_time_stack", script, PROFILE)
    profile = result.json("*.profile.json")
    assert (profile["format"], profile["version"]) == ("kokkoscope-profile", 1)
    host = nodes_by_path(profile)["a"]["host"]
    assert host["min_ns"] >= 0.01e9 and host["max_ns"] >= 0.03e9
    assert host["min_ns"] + host["max_ns"] == pytest.approx(host["total_ns"], abs=2)
    assert host["min_ns"] ** 2 + host["max_ns"] ** 2 == pytest.approx(host["squares"], rel=1e-4)
    assert nodes_by_path(profile)['"d"="h" (CUDA->HOST)']["transfer"] == {
        "to": "Cuda",
        "from": "Host",
        "bytes": 200,
        "to_label": "d",
        "from_label": "h",
    }
    fences = [(node["name"], node["reason"]) for node in profile["nodes"] if node["kind"] == "fence"]
    assert fences == [("wait", "global"), ("wait", "deep-copy"), ("wait", "instance")]
    [section] = profile["sections"]
    assert (section["name"], section["host"]["calls"]) == ("io", 2) and section["host"]["total_ns"] > host[
        "total_ns"
    ]
    assert profile["metadata"] == {"Kokkos Version": "4.5.1"}
    assert "1 wait (deep-copy resource synchronization)" in result.out and "2 io\n" in result.out


def test_the_memory_history_is_bounded_and_keeps_the_peak(tmp_path):
    script = """
        for step in range(5000):
            size = 1 << 30 if step == 1234 else 100
            k.alloc("a", 0x100, size); k.free("a", 0x100, size)
    """
    profile = play(tmp_path, "space_time_stack", script, PROFILE).json("*.profile.json")
    times, sizes = zip(*profile["spaces"][0]["history"], strict=True)
    assert len(times) <= 512 and list(times) == sorted(times)
    assert (max(sizes), sizes[-1]) == (1 << 30, 0)
    assert [
        (it["node"], it["label"], it["space"], it["count"], it["bytes"]) for it in profile["allocations"]
    ] == [(None, "a", "Host", 5000, (1 << 30) + 499900)]


@pytest.mark.parametrize(
    ("title", "spaces"),
    [
        ("CUDA", ["Cuda", "CudaUVM", "CudaHostPinned"]),
        ("HIP", ["HIP", "HIPManaged", "HIPHostPinned"]),
        ("SYCL", ["SYCLDeviceUSM", "SYCLSharedUSM", "SYCLHostUSM"]),
    ],
)
def test_a_section_has_the_peak_of_its_spaces_together_and_the_profile_keeps_them_apart(
    tmp_path, title, spaces
):
    script = f"""
        device, shared, pinned = {spaces}
        k.alloc("early", 0x1000, 5 << 10, device); k.free("early", 0x1000, 5 << 10, device)
        k.alloc("a", 0x1000, 2 << 10, device); k.alloc("b", 0x1000, 6 << 10, shared)
        k.free("b", 0x1000, 6 << 10, shared); k.alloc("late", 0x1000, 3 << 10, pinned)
    """
    result = play(tmp_path, "space_time_stack", script, {"KOKKOSCOPE_PROFILE": 1})
    peaks = stack_peaks(result.out)
    assert len(peaks) == 5 and peaks[title] == (8.0, ["75.0% b", "25.0% a"])
    own = {space["name"]: space["peak"]["bytes"] >> 10 for space in result.json("*.profile.json")["spaces"]}
    assert own == dict(zip(spaces, [5, 6, 3], strict=True))
