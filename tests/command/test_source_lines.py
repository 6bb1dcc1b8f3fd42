"""Rows and gaps name the function and line in the user's code, and never a wrong one."""

import csv
import json
import re
import shutil
import subprocess

import pytest
from harness import kokkos_program
from harness.command import analysis, kokkoscope, report, words
from harness.programs import marked_line, source_file


def at(mark):
    return marked_line("time_loop", mark)


def profiled(folder, variant="none", program=None):
    kokkoscope(folder, "run", "--output=.", program or kokkos_program("time_loop"), variant)
    return analysis(folder)


def place(row):
    return row["function"], row["file"], row["line"]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    """The folder and the analysis of a run that sleeps in each step."""
    folder = tmp_path_factory.mktemp("serial")
    return folder, profiled(folder, "serial")


@pytest.mark.parametrize(
    ("mark", "table", "name", "function"),
    [
        ("diffuse", "kernels", "Diffuse", "physics::advance"),
        ("lambda", "kernels", "physics::advance::lambda.*", "physics::advance"),
        ("copy", "copies", ".*before.*", "physics::advance"),
        ("fence", "fences", "step done", "physics::advance"),
        ("region", "regions", "read input", "main"),
        ("allocation", "allocations", "now", "main"),
    ],
    ids=["functor", "lambda", "copy", "fence", "region", "allocation"],
)
def test_each_kind_of_row_has_its_line(serial, mark, table, name, function):
    (row,) = [it for it in serial[1][table] if re.fullmatch(name, it.get("short_name") or it["label"])]
    assert place(row) == (function, str(source_file("time_loop.cpp")), at(mark))


def test_a_gap_has_the_lines_of_both_its_ends(serial):
    gap = serial[1]["gaps"][0]
    assert (gap["after"], gap["before"], gap["calls"]) == ("step done", "Diffuse", 49)
    assert (gap["after_at"]["line"], gap["before_at"]["line"]) == (at("fence"), at("diffuse"))


def test_the_text_the_csv_and_hatchet_have_the_line_of_the_top_kernel(serial):
    folder, found = serial
    top = found["kernels"][0]
    assert (top["short_name"], top["kind"], top["calls"]) == ("Diffuse", "for", 50)
    assert f"for Diffuse in physics::advance at time_loop.cpp:{at('diffuse')}" in words(report(folder))
    lines = {it["short_name"]: it["line"] for it in csv.DictReader(report(folder, "csv").splitlines())}
    assert lines["Diffuse"] == str(at("diffuse"))
    assert json.loads(report(folder, "hatchet"))[0]["children"][0]["frame"]["line"] == at("diffuse")


@pytest.mark.parametrize(
    ("before", "after", "function", "notice"),
    [
        ("strip --strip-debug app", "true", "physics::advance", "built without debug information"),
        ("strip app", "true", None, "is stripped"),
        ("true", "rm app", None, "app is missing"),
        ("true", "cp other app", None, "app has been rebuilt"),
    ],
)
def test_a_binary_without_lines_gives_a_notice_and_no_line(tmp_path, before, after, function, notice):
    shutil.copy(kokkos_program("time_loop"), tmp_path / "app")
    shutil.copy(kokkos_program("heat"), tmp_path / "other")
    subprocess.run(before.split(), cwd=tmp_path, check=True)
    profiled(tmp_path, program="./app")
    subprocess.run(after.split(), cwd=tmp_path, check=True)
    found = analysis(tmp_path)
    assert place(found["kernels"][0]) == (function, None, None)
    assert notice in found["warnings"][0] and notice in words(report(tmp_path))


def test_a_gap_of_the_loop_does_not_get_a_line_of_the_set_up(tmp_path):
    gap = profiled(tmp_path, "fenced")["gaps"][0]
    assert (gap["after_at"]["line"], gap["before_at"]["line"]) == (at("before output"), at("after output"))
