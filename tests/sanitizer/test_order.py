"""Missing fences, races and barriers: each case of programs/, and the launches that are sampled."""

import re

import pytest
from harness import run
from harness.command import kokkoscope
from harness.mpi import mpirun, ranks_program
from sanitizer_cases import HEADING, KOKKOS, MESSAGE_CASES, ORDER_CASES, PROGRAMS, check_case, check_finding

LATE_RACE = ["race_is_in_the_last_of_many_steps", "fixed"]


@pytest.mark.parametrize("name", ORDER_CASES)
def test_a_bug_of_order_is_named_at_both_lines_and_correct_code_is_not(tmp_path, order_program, name):
    check_case(tmp_path, order_program, name, {})


@pytest.mark.parametrize("name", MESSAGE_CASES)
def test_a_buffer_of_mpi_is_followed_until_its_request_completes(tmp_path, name):
    program = ranks_program("mpich", "message_cases", KOKKOS, folder=PROGRAMS)
    check_case(tmp_path, program, name, {}, mpirun("mpich", 1))


@pytest.mark.parametrize("tool", ["kernel_timer", "space_time_stack"])
def test_the_fences_of_a_tool_hide_nothing(tmp_path, order_program, tool):
    name = "host_reads_shared_memory_that_a_kernel_writes"
    result = run(tmp_path, tool, [order_program, name], {"KOKKOS_TOOLS_GLOBALFENCES": 1}, code=66)
    check_finding(result.err, ORDER_CASES[name], "error")


def test_a_run_says_how_many_kernels_it_has_sampled(tmp_path, program):
    words = r"in 15 kernels; (\d+) kernels not fully checked for races; KOKKOSCOPE_SANITIZE=all checks all"
    alone = re.search(words, run(tmp_path, (), [program, *LATE_RACE]).err)[1]
    gathered = kokkoscope(tmp_path, "run", "--tool", "sanitizer", "-o", ".", "--", program, *LATE_RACE)
    assert re.search(f"Sanitizer: 0 errors, 0 warnings {words}", " ".join(gathered.err.split()))[1] == alone
    assert gathered.json("*.sanitizer.json")["kernels_sampled"] == int(alone) > 0


def test_one_setting_checks_every_launch(tmp_path, program):
    err = run(tmp_path, (), [program, *LATE_RACE], {"KOKKOSCOPE_SANITIZE": "all"}, code=66).err
    assert HEADING.findall(err) == [("error", "race")] and "not fully checked" not in err
    assert "iteration 1 and iteration 0 both wrote it" in err
