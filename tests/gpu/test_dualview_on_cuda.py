"""The DualView suite on a real CUDA GPU."""

import sys

import pytest
from harness import RELEASE, ROOT, kokkos_program, run
from harness import dualview_cases as cases

KERNELS = {"KOKKOSCOPE_DUALVIEW_KERNELS": 1, "CUDA_INJECTION64_PATH": RELEASE / "libkp_dualview_checker.so"}


@pytest.fixture(scope="module")
def suite():
    return kokkos_program("dualview_suite", "4.5-cuda")


def watched(folder, command):
    result = run(folder, cases.TOOL, command, KERNELS | {"KOKKOSCOPE_QUIET": 1})
    assert "kernels are not watched" not in result.err
    return result


@pytest.mark.parametrize("case", cases.BUGS)
def test_a_planted_bug_is_found_by_the_guard_unless_it_is_a_kernels_read(tmp_path, suite, case):
    cases.check_bug(tmp_path, suite, case, missed=cases.NEEDS_KERNELS)


@pytest.mark.parametrize("case", cases.BUGS)
def test_every_planted_bug_is_found_when_kernels_are_watched(tmp_path, suite, case):
    cases.check_findings(cases.findings(watched(tmp_path, [suite, case])), case, cases.BUGS[case])


@pytest.mark.parametrize("case", cases.CORRECT + cases.CORRECT_ON_CUDA)
def test_a_correct_program_raises_no_alarm(tmp_path, suite, case):
    alone = cases.check_correct(tmp_path, suite, case)
    result = watched(tmp_path / "kernels", [suite, case])
    assert result.out == alone and [it for it in cases.findings(result) if it["severity"] != "advice"] == []


def test_run_has_kernels_watched_with_one_variable(tmp_path, suite):
    command = [RELEASE / "kokkoscope", "run", "--tool", "dualview", "--", suite, "bug_kernel_read"]
    result = run(tmp_path, (), command, {"KOKKOSCOPE_DUALVIEW_KERNELS": 1}, code=66)
    assert 'error: stale-read of "x"' in result.err and result.warnings == []


def test_a_program_with_graphs_keeps_its_result(tmp_path):
    dem = [sys.executable, ROOT / "tests" / "programs" / "dem_settle.py", 5000, 20]
    assert watched(tmp_path, dem).out == run(tmp_path, (), dem).out
