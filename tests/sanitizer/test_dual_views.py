"""The DualView checker's cases on the fake GPU, where that tool leaves its work to the sanitizer."""

import json
import signal

import pytest
from harness import dualview_cases as cases
from harness import kokkos_program, run
from harness.dualview_cases import OVER_MPI, TOOL, findings, source_line, unfolded
from harness.mpi import mpirun, ranks_program
from sanitizer_cases import ABORTS_IF_BOTH_ARE_MARKED, KOKKOS, UNCHECKED

READ_WHAT_WAS_CLEARED = {"ok_clear_sync_state_and_read", "ok_sides_outlive_their_dual_view"}


@pytest.fixture(scope="module")
def suite():
    return kokkos_program("dualview_suite", KOKKOS)


@pytest.mark.parametrize("case", cases.BUGS)
def test_a_planted_bug_is_found(tmp_path, suite, case):
    rule, severity = cases.BUGS[case]
    code = 66 if severity == "error" else 0
    if case == "bug_both_sides_modified" and ABORTS_IF_BOTH_ARE_MARKED:
        severity, code = "error", -signal.SIGABRT
    cases.check_findings(findings(run(tmp_path, TOOL, [suite, case], code=code)), case, (rule, severity))


@pytest.mark.parametrize("case", cases.CORRECT + cases.CORRECT_ON_THE_FAKE_GPU)
def test_a_correct_program_gets_no_error_and_prints_the_same(tmp_path, suite, case):
    checked = run(tmp_path, TOOL, [suite, case], {"KOKKOSCOPE_QUIET": 1})
    alarms = {(it["rule"], it["severity"]) for it in findings(checked) if it["severity"] != "advice"}
    assert alarms == ({("stale-read", "warning")} if case in READ_WHAT_WAS_CLEARED else set())
    assert checked.out == run(tmp_path, (), [suite, case], UNCHECKED).out


@pytest.mark.parametrize("seed", range(10))
def test_an_alarm_is_raised_just_where_one_copy_would_give_other_values(tmp_path, suite, seed):
    result = run(tmp_path, TOOL, [suite, "random_data"], {"SEED": seed, "KOKKOSCOPE_QUIET": 1}, code=None)
    wrong = set(result.out.split())
    errors = {it["label"] for it in unfolded(result) if it["severity"] == "error"}
    warned = {it["label"] for it in unfolded(result) if it["severity"] == "warning"}
    assert wrong and errors <= wrong <= errors | warned


def test_the_table_and_the_advice_name_the_regions_of_the_syncs(tmp_path, suite):
    result = run(tmp_path, TOOL, [suite, "bug_ping_pong"])
    (view,) = result.json("*.dualview.json")["views"]
    syncs = {it["region"]: (it["to_device"]["syncs"], it["to_host"]["syncs"]) for it in view["regions"]}
    assert syncs == {"upload": (10, 0), "download": (0, 10)}
    assert "advice: ping-pong" in result.err and "in upload" in result.err


@pytest.mark.parametrize("case", OVER_MPI)
def test_transfers_of_mpi_are_judged_on_each_rank(tmp_path, case):
    command = [*mpirun("mpich", 2), ranks_program("mpich", "dualview_mpi", KOKKOS), case]
    checked = run(tmp_path, "sanitizer", command, code=66 if OVER_MPI[case] else 0)
    assert len(checked.files("*.sanitizer.json")) == 2
    for file in checked.files("*.sanitizer.json"):
        found = json.loads(file.read_text())["findings"]
        assert [(it["rule"], it["label"]) for it in found] == OVER_MPI[case]
        assert all(source_line(it["places"][0]).endswith("// STALE") for it in found)
