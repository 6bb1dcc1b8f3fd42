"""Rows, gaps and advice name the function and line in the user's code, and never a wrong one."""

import csv
import json
import shutil
import subprocess

import pytest
from harness import kokkos_program
from harness.command import analysis, kokkoscope, report, words
from harness.programs import marked_line, source_file


def at(mark):
    return marked_line("time_loop", mark)


def profiled(folder, habit="none", program=None):
    kokkoscope(folder, "run", "--output=.", program or kokkos_program("time_loop"), habit)
    return analysis(folder)


def place(row):
    return row["function"], row["file"], row["line"]


def test_each_kind_of_row_has_its_line(tmp_path):
    found, source = profiled(tmp_path, "serial"), str(source_file("time_loop.cpp"))
    diffuse, unnamed = found["kernels"][0], next(it for it in found["kernels"] if "lambda" in it["name"])
    assert (diffuse["short_name"], diffuse["kind"], diffuse["calls"]) == ("Diffuse", "for", 50)
    assert unnamed["short_name"].startswith("physics::advance::lambda")
    fence = next(it for it in found["fences"] if it["name"] == "step done")
    for mark, row in {
        "diffuse": diffuse,
        "lambda": unnamed,
        "copy": found["copies"][0],
        "fence": fence,
    }.items():
        assert place(row) == ("physics::advance", source, at(mark))
    assert place(found["regions"][0]) == ("main", source, at("region"))
    assert place(next(it for it in found["allocations"] if it["label"] == "now")) == (
        "main",
        source,
        at("allocation"),
    )
    gap = found["gaps"][0]
    assert (gap["after"], gap["before"], gap["calls"]) == ("step done", "Diffuse", 49)
    assert (gap["after_at"]["line"], gap["before_at"]["line"]) == (at("fence"), at("diffuse"))

    assert f"for Diffuse in physics::advance at time_loop.cpp:{at('diffuse')}" in words(report(tmp_path))
    lines = {it["short_name"]: it["line"] for it in csv.DictReader(report(tmp_path, "csv").splitlines())}
    assert lines["Diffuse"] == str(at("diffuse"))
    assert json.loads(report(tmp_path, "hatchet"))[0]["children"][0]["frame"]["line"] == at("diffuse")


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


def advice(folder, habit):
    """Without advice that a busy machine can add."""
    noise = () if habit in ("serial", "graph") else ("outside-kokkos", "stall")
    return {it["rule"]: it for it in profiled(folder, habit)["advice"] if it["rule"] not in noise}


@pytest.mark.parametrize(
    ("habit", "rule", "mark", "said"),
    [
        ("serial", "outside-kokkos", "fence", f"→ time_loop.cpp:{at('diffuse')}`: 49 times"),
        ("scratch", "allocation-in-loop", "scratch", "times 4.00 MiB of Host memory"),
        ("hoard", "memory-growth", "hoard", "and labels like it: about 6"),
        ("neighbours", "tiny-kernels", "scale", "directly before `shift`"),
    ],
)
def test_advice_names_the_line_and_its_share_of_the_loop(tmp_path, habit, rule, mark, said):
    item = advice(tmp_path, habit)[rule]
    assert any(said in case and f"time_loop.cpp:{at(mark)}" in case for case in item["evidence"]), item
    assert item["share_of"] == "loop" and (0.01 <= item["share"] < 1 or rule == "memory-growth")


def test_a_healthy_program_gets_no_advice(tmp_path):
    assert advice(tmp_path, "none") == {}


def test_an_empty_view_costs_its_allocation_and_no_initialization(tmp_path):
    item = advice(tmp_path, "empty")["allocation-in-loop"]
    assert "the allocator up to" in item["evidence"][0] and "nitializ" not in json.dumps(item)


def test_temporary_views_are_no_growth_and_kept_ones_no_churn(tmp_path):
    assert "memory-growth" not in advice(tmp_path / "scratch", "scratch")
    assert "allocation-in-loop" not in advice(tmp_path / "hoard", "hoard")


def test_only_neighbours_are_to_be_fused(tmp_path):
    assert "Fuse" in advice(tmp_path / "neighbours", "neighbours")["tiny-kernels"]["remedy"]
    assert "Fuse" not in json.dumps(advice(tmp_path / "apart", "apart"))


def test_the_kernels_of_a_graph_are_not_called_host_code(tmp_path):
    assert "Graph" not in json.dumps(advice(tmp_path, "graph"))
    assert "may hold kernels of a Kokkos::Graph" in words(report(tmp_path))
