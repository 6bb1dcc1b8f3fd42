"""KOKKOSCOPE_HALT_ON_ERROR stops a program at its first error, for a debugger."""

import re
import signal

import pytest
from harness import run
from sanitizer_cases import CASES, HEADING, ORDER_CASES

HALT = {"KOKKOSCOPE_HALT_ON_ERROR": 1}


def test_the_first_error_aborts_on_request(tmp_path, program):
    result = run(tmp_path, (), [program, "old_bug_and_new_bug"], HALT, code=-signal.SIGABRT)
    assert len(HEADING.findall(result.err)) == 1 and not result.out
    assert run(tmp_path, (), [program, "iterations_stop_early_at_a_flag"], HALT).code == 0


@pytest.mark.native
@pytest.mark.parametrize(
    "name",
    [
        "mirror_is_old",
        "functor_follows_a_pointer_to_an_object",
        "unused_member_is_copied_and_then_one_is_used",
        "threads_fill_a_histogram_in_scratch",
    ],
)
def test_at_the_halt_gdb_has_the_faulty_line_on_the_stack(tmp_path, program, order_program, name):
    command = ["gdb", "-batch", "-ex", "run", "-ex", "backtrace", "--args"]
    out = run(tmp_path, (), [*command, program if name in CASES else order_program, name], HALT).out
    assert "SIGABRT" in out and re.search(
        rf"^#.*/{(CASES | ORDER_CASES)[name].expected[3]}$", out, re.MULTILINE
    )
