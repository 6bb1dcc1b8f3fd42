"""The timer's `.dat` files in `report`, `kp_reader` and `kp_json_writer`."""

import csv
import json
import struct

import pytest
from classic_files import dat, timer_json
from harness import RELEASE, play, run
from harness.command import (
    analysis,
    kernel,
    profile,
    report,
    save,
    words,
)


@pytest.fixture
def two_dats(tmp_path):
    (tmp_path / "a.dat").write_bytes(dat(2, (b"update", 3, 1.0, 0), (b"step", 1, 1.5, 3)))
    (tmp_path / "b.dat").write_bytes(dat(2, (b"update", 1, 1.0, 0), (b"3FooIiE", 1, 0.5, 1)))
    return tmp_path


def test_dat_files_make_a_report(two_dats):
    assert [(row["name"], row["calls"]) for row in analysis(two_dats)["kernels"]] == [
        ("update", 4),
        ("Foo<int>", 1),
    ]
    assert sum(int(line.split()[-1]) for line in report(two_dats, "folded").splitlines()) == 4 * 10**9
    assert "Not read: 2 .dat files" in report(save(two_dats, profile(1, kernel("a", 0.5))))


def test_the_csv_of_dat_files_has_no_shortest_or_longest_call(two_dats):
    rows = list(csv.DictReader(report(two_dats, "csv").splitlines()))
    assert [(row["shortest_call_seconds"], row["longest_call_seconds"]) for row in rows] == [("", "")] * 4


def test_a_report_of_dat_files_has_the_notice_of_the_timers_json(two_dats):
    (two_dats / "json").mkdir()
    (two_dats / "json" / "node-1.json").write_text(timer_json("newer"))
    [notice] = [it for it in analysis(two_dats / "json")["warnings"] if "Unknown:" in it]
    assert notice in analysis(two_dats)["warnings"] and notice in words(report(two_dats))


def test_kp_reader_sums_files(two_dats):
    plain = run(two_dats, (), [RELEASE / "kp_reader", "a.dat", "b.dat"]).out
    assert "- update\n (ParFor)   2.000000 4 0.500000 80.000000 50.000000\n" in plain
    assert "- step\n (REGION)   1.500000 1 1.500000 60.000000 37.500000\n" in plain
    options = ["--delimiter", ",", "--fixed-width", "1"]
    fixed = run(two_dats, (), [RELEASE / "kp_reader", *options, "a.dat", "b.dat"]).out
    assert " (ParFor)  ,        2.00000,           4,        0.50000, 80.000, 50.000\n" in fixed


def test_kp_reader_and_kp_json_writer_give_the_digits_of_the_unrounded_times(tmp_path):
    (tmp_path / "a.dat").write_bytes(dat(3 * 2**-22, (b"a", 1, 2**-22, 0)))
    assert " 100.000000 33.333333\n" in run(tmp_path, (), [RELEASE / "kp_reader", "a.dat"]).out
    assert '"total-time": 2.38419e-07,' in run(tmp_path, (), [RELEASE / "kp_json_writer", "a.dat"]).out


def test_kp_json_writer_reads_what_the_timer_writes(tmp_path):
    script = "with k.region('step'): k.kernel('a \"b\"'); k.kernel('a \"b\"')"
    file = play(tmp_path, "kernel_timer", script, {"KOKKOS_TOOLS_TIMER_BINARY": 1}).file("*.dat")
    content = json.loads(run(tmp_path, (), [RELEASE / "kp_json_writer", file, file]).out)
    assert [(row["kernel-name"], row["call-count"]) for row in content["kernel-data"]] == [('a "b"', 4)]
    assert (content["region-data"][0]["kernel-name"], content["unique-kernel-calls"]) == ("step", 4)


@pytest.mark.parametrize("program", ["kp_reader", "kp_json_writer"])
def test_kp_reader_and_kp_json_writer_refuse_a_truncated_file(tmp_path, program):
    (tmp_path / "x").write_bytes(dat(1) + struct.pack("=II", 0xFFFFFFF0, 0xFFFFFFD0))
    assert run(tmp_path, (), [RELEASE / program, "x"], code=2).err.startswith(f"{program}: x is truncated")
