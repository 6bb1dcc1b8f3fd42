"""The sanitizer's cases under `--tool traffic`. What mends a bug there must not be called needless."""

import pytest
from harness import run
from sanitizer_cases import CASES, ORDER_CASES, UNCHECKED

QUIET = {"KOKKOSCOPE_QUIET": 1}


def count(folder, program, name, form, env):
    result = run(folder, "traffic", [program, name, *form], env | QUIET)
    return result, result.json("*.profile.json")["traffic"]


@pytest.mark.parametrize("name", CASES | ORDER_CASES)
def test_counting_changes_no_output(tmp_path, program, order_program, filler, name):
    built, case = (program, CASES[name]) if name in CASES else (order_program, ORDER_CASES[name])
    form = ["fixed"] if case.is_bug else []
    counted, _ = count(tmp_path, built, name, form, filler)
    assert counted.out == run(tmp_path, (), [built, name, *form], filler | UNCHECKED).out
    assert "KokkosP" not in counted.err


@pytest.mark.parametrize(
    "name",
    [name for name, case in ORDER_CASES.items() if case.is_bug and case.expected[1] == "missing-fence"],
)
def test_a_missing_fence_fails_no_job_and_once_added_is_needed(tmp_path, order_program, filler, name):
    (faulty, before), (_, after) = (
        count(tmp_path / str(len(form)), order_program, name, form, filler) for form in ([], ["fixed"])
    )
    assert "KokkosP" not in faulty.err
    added = [
        site for site in after["fences"] if site["stack"] not in {it["stack"] for it in before["fences"]}
    ]
    assert not added or any(site["calls"] > site["idle"] + site["early"] for site in added)
