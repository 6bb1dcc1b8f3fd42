"""The DualView suite on a real CUDA GPU."""

import dualview_cases as cases
import pytest
from harness import kokkos_program


@pytest.fixture(scope="module")
def suite():
    return kokkos_program("dualview_suite", "4.5-cuda")


@pytest.mark.parametrize("case", cases.BUGS)
def test_a_planted_bug_is_found_unless_it_lies_in_device_memory(tmp_path, suite, case):
    cases.check_bug(tmp_path, suite, case, is_real_device=True)


@pytest.mark.parametrize("case", cases.CORRECT + cases.CORRECT_ON_CUDA)
def test_a_correct_program_raises_no_alarm(tmp_path, suite, case):
    cases.check_correct(tmp_path, suite, case)
