"""Missing fences, races and barriers: each case of programs/."""

import pytest
from harness import run
from harness.mpi import mpirun, ranks_program
from sanitizer_cases import KOKKOS, MESSAGE_CASES, ORDER_CASES, check_case, check_finding


@pytest.mark.parametrize("name", ORDER_CASES)
def test_a_bug_of_order_is_named_at_both_lines_and_correct_code_is_not(tmp_path, order_program, name):
    check_case(tmp_path, order_program, name, {})


@pytest.mark.parametrize("name", MESSAGE_CASES)
def test_a_buffer_of_mpi_is_followed_until_its_request_completes(tmp_path, name):
    program = ranks_program("mpich", "message_cases", KOKKOS)
    check_case(tmp_path, program, name, {}, mpirun("mpich", 1))


@pytest.mark.parametrize("tool", ["kernel_timer", "space_time_stack"])
def test_the_fences_of_a_tool_hide_nothing(tmp_path, order_program, tool):
    name = "host_reads_shared_memory_that_a_kernel_writes"
    result = run(tmp_path, tool, [order_program, name], {"KOKKOS_TOOLS_GLOBALFENCES": 1}, code=66)
    check_finding(result.err, ORDER_CASES[name], "error")
