"""The sanitizer's cases under `--tool traffic`. What mends a bug there must not be called needless."""

import pytest
from harness import run
from harness.mpi import mpirun, ranks_program
from sanitizer_cases import CASES, KOKKOS, MESSAGE_CASES, ORDER_CASES, UNCHECKED

QUIET = {"KOKKOSCOPE_QUIET": 1}


def count(folder, command, env):
    result = run(folder, "traffic", command, env | QUIET)
    assert "KokkosP" not in result.err
    return result.out, result.json("*.profile.json")["traffic"]


def lack_a_fence(cases):
    return [name for name, case in cases.items() if case.is_bug and case.expected[1] == "missing-fence"]


def check_added_fence(folder, command, env):
    """If the fixed form of a case adds fences, at least one of them must be judged as needed."""
    before, after = (count(folder / str(len(form)), command + form, env)[1] for form in ([], ["fixed"]))
    known = {site["stack"] for site in before["fences"]}
    added = [site for site in after["fences"] if site["stack"] not in known]
    assert not added or any(site["calls"] > site["idle"] + site["early"] for site in added)


@pytest.mark.parametrize("name", CASES | ORDER_CASES)
def test_counting_changes_no_output(tmp_path, program, order_program, filler, name):
    built, case = (program, CASES[name]) if name in CASES else (order_program, ORDER_CASES[name])
    form = ["fixed"] if case.is_bug else []
    out, _ = count(tmp_path, [built, name, *form], filler)
    assert out == run(tmp_path, (), [built, name, *form], filler | UNCHECKED).out


@pytest.mark.parametrize("name", lack_a_fence(ORDER_CASES))
def test_a_fence_that_mends_a_bug_is_needed(tmp_path, order_program, filler, name):
    check_added_fence(tmp_path, [order_program, name], filler)


@pytest.mark.parametrize("name", lack_a_fence(MESSAGE_CASES))
def test_a_fence_before_a_message_is_needed(tmp_path, name):
    program = ranks_program("mpich", "message_cases", KOKKOS)
    check_added_fence(tmp_path, [*mpirun("mpich", 1), program, name], {})
