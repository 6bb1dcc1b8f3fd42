"""The static library, through the CMake package of an install, in a program that is fully static."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import DEPS, RELEASE, ROOT, kokkos_program, run
from harness.command import KOKKOSCOPE
from harness.installs import shipped_libraries
from harness.programs import marked_line, source_file
from harness.reports import stack_rows, timer_rows

RESULT = "last: 393213\n"
PROJECT = f"""
cmake_minimum_required(VERSION 3.18)
project(linked CXX)
set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
find_package(Kokkos REQUIRED)
find_package(Kokkoscope 0.1 REQUIRED)
add_executable(linked {source_file("linked.cpp")})
target_compile_options(linked PRIVATE -g1)
target_link_libraries(linked Kokkos::kokkos Kokkoscope::tools -static)
"""
NOT_LINKED = {"chain", "kernel-filter", "kokkos-sampler", "dualview-checker", "sanitizer", "traffic"}
NAMES = [library[6:-3].replace("_", "-") for library in shipped_libraries()]


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("static"), Path(sys.executable).parent
    (folder / "CMakeLists.txt").write_text(PROJECT)
    run(folder, (), [ROOT / "scripts" / "install.sh", RELEASE, "first"])
    prefixes = f"{(folder / 'first').rename(folder / 'moved')};{DEPS / 'kokkos-4.5'}"
    run(folder, (), [tools / "cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefixes}"])
    run(folder, (), [tools / "cmake", "--build", "build"], timeout=300)
    program = folder / "build" / "linked"
    assert "There is no dynamic section" in subprocess.check_output(["readelf", "-d", program], text=True)
    return program


@pytest.mark.parametrize("when", ["early", "late"])
def test_a_static_program_runs_the_tool_that_it_names(tmp_path, static, when):
    result = run(tmp_path, (), [static, "space-time-stack", when], {"KOKKOSCOPE_STACK_THRESHOLD": 0})
    assert f"tool: 1, {RESULT}" in result.out and result.err == ""
    assert (1, "fill", "for", 3) in [row[:4] for row in stack_rows(result.out)] and "% field\n" in result.out


@pytest.mark.parametrize("name", [*sorted(set(NAMES) - NOT_LINKED), "highwater-mark", "highwater-mark-mpi"])
def test_each_tool_runs_in_a_static_program_with_signals_and_snapshots_on(tmp_path, static, name):
    env = {"KOKKOSCOPE_CATCH_SIGNALS": 1, "KOKKOSCOPE_SNAPSHOT_SECONDS": 0.01}
    result = run(tmp_path, (), [static, name], env)
    needs_a_library = bool(re.match("nvtx|roctx|vtune|papi|.*-mpi", name))
    assert f"tool: 1, {RESULT}" in result.out
    assert ["statically linked" in line for line in result.err.splitlines()] == [True] * needs_a_library


def test_an_unknown_name_lists_the_tools_and_an_empty_one_is_silent(tmp_path, static):
    result = run(tmp_path, (), [static, "timer"])
    [warning] = result.warnings
    assert set(warning.split("there are: ")[1].split(", ")) == set(NAMES) - NOT_LINKED
    silent = run(tmp_path, (), [static, ""])
    assert (result.out, silent.out, silent.err) == (f"tool: 0, {RESULT}", f"tool: 0, {RESULT}", "")


def test_run_profiles_a_static_program_and_names_its_lines(tmp_path, static):
    result = run(tmp_path, (), [KOKKOSCOPE, "run", static, "space-time-stack"])
    assert f"in main at linked.cpp:{marked_line('linked', 'fill')}\n" in result.err
    assert "linked statically" in run(tmp_path, (), [KOKKOSCOPE, "run", static, ""]).err


@pytest.mark.parametrize("name", NAMES)
def test_a_static_program_that_loads_a_library_gets_a_notice_and_runs_on(tmp_path, static, name):
    result = run(tmp_path, [name.replace("-", "_"), "kernel_timer"], [static, "", "--kokkos-tools-args=1"])
    [notice] = result.warnings
    assert "link libkokkoscope.a" in notice and result.out == f"tool: 0, {RESULT}"


def test_the_linked_tool_runs_under_kokkos_3_4_which_starts_none_by_itself(tmp_path):
    program = kokkos_program("linked", "3.4", flags=[RELEASE / "libkokkoscope.a", "-Wl,--gc-sections"])
    assert timer_rows(run(tmp_path, (), [program, "kernel-timer"]).out)["fill", "ParFor"][1] == 3


@pytest.mark.parametrize("when", ["early", "late"])
def test_a_loaded_tool_wins_over_the_linked_one(tmp_path, when):
    program = kokkos_program("linked", "3.4", flags=[RELEASE / "libkokkoscope.a", "-Wl,--gc-sections"])
    env = {"KOKKOS_PROFILE_LIBRARY": RELEASE / "libkp_kernel_timer.so"}
    result = run(tmp_path, (), [program, "hwm", when], env)
    assert "tool: 0" in result.out and timer_rows(result.out)["fill", "ParFor"][1] == 3
    assert "the linked tool does not run" in result.err
