"""The kernel timer. Users' scripts parse its table and files, which are those of the C++ tool."""

import re
import struct

import pytest
from harness import play
from harness.event_scripts import TOUR
from harness.reports import timer_rows

TOUR_CALLS = {
    ("step", "Region"): 1,
    ("solve", "Region"): 1,
    ("advect", "ParFor"): 2,
    ("dot", "ParRed"): 1,
    ("prefix", "ParScan"): 1,
}
SUMMARY = """
Summary:

Total Execution Time (incl. Kokkos + non-Kokkos):                   0.00000 seconds
Total Time in Kokkos kernels:                                       0.00000 seconds
   -> Time outside Kokkos kernels:                                  0.00000 seconds
   -> Percentage in Kokkos kernels:                                   00.00 %
Total Calls to Kokkos Kernels:                                            0
"""


def test_the_table_has_every_kernel_and_region_with_its_time(tmp_path):
    result = play(tmp_path, "kernel_timer", TOUR)
    rows = timer_rows(result.out)
    assert {key: row[1] for key, row in rows.items()} == TOUR_CALLS
    total, _, each, of_kernels, _ = rows["advect", "ParFor"]
    assert 0.04 <= total <= rows["step", "Region"][0]
    assert each == pytest.approx(total / 2, abs=1e-6)
    kernel_time = sum(row[0] for (_, kind), row in rows.items() if kind != "Region")
    assert of_kernels == pytest.approx(100 * total / kernel_time, abs=0.01)
    assert SUMMARY in re.sub(r"\d", "0", result.out)
    assert (result.err, result.files()) == ("", [])


def test_times_agree_with_the_system_clock(tmp_path):
    script = """
        outer = time.monotonic(); begun = k.begin("a"); inner = time.monotonic()
        time.sleep(0.2)
        inner = time.monotonic() - inner; k.end(begun); outer = time.monotonic() - outer
        print(inner, outer, file=sys.stderr)
    """
    result = play(tmp_path, "kernel_timer", script)
    inner, outer = map(float, result.err.split())
    assert inner * 0.999 <= timer_rows(result.out)["a", "ParFor"][0] <= outer * 1.001


@pytest.mark.parametrize("value", ["1", "true", "True"])
def test_json_has_the_keys_that_scripts_read(tmp_path, value):
    result = play(tmp_path, "kernel_timer", TOUR, {"KOKKOS_TOOLS_TIMER_JSON": value})
    report = result.json("*-[0-9]*.json")
    assert report["unique-kernel-calls"] == 3
    assert report["total-app-time"] == pytest.approx(
        report["total-kernel-time"] + report["total-non-kernel-time"]
    )
    assert [(row["region-name"], row["kernel-type"]) for row in report["region-data"]] == [
        ("step", "REGION"),
        ("solve", "REGION"),
    ]
    kernels = {row["kernel-name"]: (row["call-count"], row["kernel-type"]) for row in report["kernel-data"]}
    assert kernels == {
        "advect": (2, "PARALLEL_FOR"),
        "dot": (1, "PARALLEL_REDUCE"),
        "prefix": (1, "PARALLEL_SCAN"),
    }
    assert "(ParFor)" not in result.out


def test_the_dat_file_has_the_layout_that_old_readers_expect(tmp_path):
    data = play(tmp_path, "kernel_timer", TOUR, {"KOKKOS_TOOLS_TIMER_BINARY": 1}).file("*.dat").read_bytes()
    (total,), data, records = struct.unpack_from("=d", data), data[8:], {}
    while data:
        length, name_length = struct.unpack_from("=II", data)
        name, calls, seconds, squares, kind = struct.unpack(f"={name_length}sQddI", data[8 : 4 + length])
        assert seconds < total and seconds**2 / calls <= squares * 1.001
        records[name], data = (calls, kind), data[4 + length :]
    assert records == {
        b"advect": (2, 0),
        b"dot": (1, 1),
        b"prefix": (1, 2),
        b"step": (1, 3),
        b"solve": (1, 3),
    }


def test_the_delimiter_separates_the_columns(tmp_path):
    out = play(tmp_path, "kernel_timer", 'k.kernel("a")', {"KOKKOSP_OUTPUT_DELIM": ";;"}).out
    assert re.search(r"^- a\n \(ParFor\)  ;[\d.]+;1;[\d.]+;100.000000;[\d.]+$", out, re.MULTILINE)


def test_a_region_inside_itself_counts_its_time_once(tmp_path):
    script = 'with k.region("r"), k.region("r"), k.region("r"): k.kernel("a", 0.02)'
    _, calls, _, _, of_run = timer_rows(play(tmp_path, "kernel_timer", script).out)["r", "Region"]
    assert calls == 3 and of_run <= 100


def test_single_kernels_are_counted(tmp_path):
    assert (
        timer_rows(play(tmp_path, "kernel_timer", 'k.kernel("a", kind="single")').out)["a", "Single"][1] == 1
    )


def test_the_json_has_the_older_shape_too_with_right_totals(tmp_path):
    new = play(tmp_path, "kernel_timer", TOUR, {"KOKKOS_TOOLS_TIMER_JSON": 1}).json("*.json")
    old = new["kokkos-kernel-data"]
    assert old["total-app-time"] == new["total-app-time"] and old["unique-kernel-calls"] == 3
    assert old["total-kernel-times"] == pytest.approx(
        sum(row["total-time"] for row in old["kernel-perf-info"])
    )
    assert old["total-non-kernel-times"] > 0 and old["percent-in-kernels"] < 100
    assert old["kernel-perf-info"] == [
        row | {"kernel-type": row["kernel-type"].replace("_", "-")} for row in new["kernel-data"]
    ]
    assert [(row["kernel-name"], row["kernel-type"]) for row in old["region-perf-info"]] == [
        ("step", "REGION"),
        ("solve", "REGION"),
    ]
