"""The DualView checker under real Kokkos, with the memory space of kokkoscope/fake_device.hpp.

SUITE_KOKKOS=4.7 runs these tests on another version, which must have OpenMP and Serial and be in
.deps/kokkos-4.7.
"""

import os
import signal

import pytest
from harness import c_program, kokkos_program, run
from harness import dualview_cases as cases
from harness.dualview_cases import GUARD, TOOL, findings, unfolded

CATCH_SIGNALS = {"KOKKOSCOPE_CATCH_SIGNALS": 1}
VERSION = os.environ.get("SUITE_KOKKOS", "4.5")
RELEASE = tuple(map(int, VERSION.split(".")))
CORRECT = cases.CORRECT + (cases.CORRECT_WITH_THE_HEADER if RELEASE >= (4, 5) else [])


@pytest.fixture(scope="module")
def suite():
    return kokkos_program("dualview_suite", VERSION)


@pytest.fixture
def guarded(tmp_path, suite):
    def run_case(case, env=None, tools=TOOL, **options):
        return run(tmp_path, tools, [suite, case], GUARD | {"KOKKOSCOPE_QUIET": 1} | (env or {}), **options)

    return run_case


def counts(result):
    return [(it["rule"], it["label"], it["count"]) for it in findings(result)]


def test_every_case_has_an_expected_result(tmp_path, suite):
    listed = {name for name in run(tmp_path, [], [suite]).out.split() if name.startswith(("bug_", "ok_"))}
    assert listed == {*cases.BUGS, *CORRECT}


@pytest.mark.parametrize("case", cases.BUGS)
def test_a_planted_bug_is_found(tmp_path, suite, case):
    if case == "bug_both_sides_modified" and RELEASE >= (4, 7):
        result = run(tmp_path, TOOL, [suite, case], code=-signal.SIGABRT)
        assert counts(result) == [("discarded-update", "x", 1)]
        assert result.err.index("discarded-update") < result.err.index("Concurrent modification")
    else:
        cases.check_bug(tmp_path, suite, case)


@pytest.mark.parametrize("case", CORRECT)
def test_a_correct_program_raises_no_alarm(tmp_path, suite, case):
    cases.check_correct(tmp_path, suite, case)


@pytest.fixture(scope="module")
def suite_of_3_4():
    return kokkos_program("dualview_suite", "3.4")


# Under Kokkos 3.4 a resize on the host looks like plain allocations and a copy.
@pytest.mark.parametrize("case", [it for it in cases.BUGS if it != "bug_no_sync_after_resize_on_host"])
def test_under_kokkos_3_4_a_planted_bug_is_found_unless_it_needs_the_device(tmp_path, suite_of_3_4, case):
    cases.check_bug(tmp_path, suite_of_3_4, case, missed=cases.FOUND_BY_WATCHING_THE_DEVICE)


@pytest.mark.parametrize("case", cases.CORRECT)
def test_under_kokkos_3_4_a_correct_program_raises_no_alarm(tmp_path, suite_of_3_4, case):
    cases.check_correct(tmp_path, suite_of_3_4, case)


def test_the_guard_notices_other_dual_views_in_the_same_memory(guarded):
    report = guarded("slices_with_flags_of_their_own").json("*.dualview.json")
    assert report["findings"] == []
    assert report["views"][0]["not_watched"] == ["not checked: other DualViews may use the same allocation"]


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_are_judged_as_the_flags_of_kokkos_say(tmp_path, suite, seed):
    result = run(tmp_path, TOOL, [suite, "random_calls"], {"SEED": seed, "KOKKOSCOPE_QUIET": 1})
    rules = (cases.STALE[0], cases.DISCARDED[0])
    found = [sum(it["count"] for it in unfolded(result) if it["rule"] == rule) for rule in rules]
    assert found == [int(word) for word in result.out.split()]
    assert min(found) > 0


@pytest.mark.parametrize("seed", range(8))
def test_random_correct_calls_raise_no_error_and_give_the_same_results(guarded, seed):
    alone = guarded("random_correct_calls", {"SEED": seed}, tools=[])
    result = guarded("random_correct_calls", {"SEED": seed})
    assert result.out == alone.out
    assert [it for it in findings(result) if it["severity"] == "error"] == []


def test_a_stale_read_names_its_line_and_the_update_that_it_missed(guarded):
    result = guarded("bug_host_read")
    (finding,) = findings(result)
    read, modified = finding["places"]
    assert (finding["count"], finding["fix"]) == (3, "call sync_host() before the read")
    assert (read["function"], read["region"]) == ("bug_host_read", "output")
    assert (modified["role"], modified["kernel"], modified["region"]) == ("written", "fill", "update")
    assert "view(i) = value + i" in cases.source_line(modified)
    assert f"dualview_bugs.hpp:{read['line']}, in bug_host_read" in result.err


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("seed", range(1, 10))
def test_an_error_is_raised_only_where_one_copy_would_give_other_values(tmp_path, suite, seed, threads):
    env = GUARD | {"SEED": seed, "KOKKOSCOPE_QUIET": 1, "OMP_NUM_THREADS": threads}
    result = run(tmp_path, TOOL, [suite, "random_data"], env)
    wrong = set(result.out.split())
    errors = {it["label"] for it in unfolded(result) if it["severity"] == "error"}
    # The host sides hold no whole page, so the guard cannot see all of their reads.
    assert errors <= wrong
    # A page that is open for one thread's read hides another's, and a seed may have one stale read only.
    assert errors or threads > 1


@pytest.mark.parametrize(
    ("case", "lines", "call"),
    [
        ("bug_host_never_marked", ["part += view(i)", "view(i) = value + i"], "modify_host()"),
        ("bug_device_never_marked", ["sum += view(i)", "view(i) = value + i"], "modify_device()"),
        ("bug_unmarked_write_lost_in_a_sync", ["sync_host", "view(i) = value + i"], "modify_host()"),
        ("bug_only_a_subview_is_synced", ["sum +=", "= value + i", "FIRST_HALF).sync_host"], "whole view"),
        (
            "bug_half_of_an_update_is_lost",
            ["part +=", "= value + i", "modify_host", "sync_device"],
            "sync_host()",
        ),
    ],
)
def test_a_finding_names_each_line_and_the_call_to_add(guarded, case, lines, call):
    finding = findings(guarded(case))[0]
    assert all(text in cases.source_line(at) for text, at in zip(lines, finding["places"], strict=True))
    assert case in [it["function"] for it in finding["places"][1]["callers"]]
    assert call in finding["fix"]


def test_consequences_are_folded_under_their_cause_and_another_bug_is_not(guarded):
    result = guarded("one_cause_with_many_readers")
    first, second = findings(result)
    assert [it["label"] for it in (first, *first["consequences"], second)] == ["x", "x", "y", "z"]
    assert "2 errors" in result.err and "probably from the same cause" in result.err


def test_default_constructed_views_are_checked_from_their_first_realloc(tmp_path, suite):
    result = run(tmp_path, TOOL, [suite, "members_get_their_size_later"], GUARD)
    assert [(it["rule"], it["count"]) for it in findings(result) if it["severity"] != "advice"] == [
        ("unmarked-write", 2)
    ]
    assert "not checked" not in result.err


def test_advice_names_the_lines_that_sync(guarded):
    (finding,) = findings(guarded("bug_ping_pong"))
    assert [cases.source_line(it).strip() for it in finding["places"]] == [
        "x.sync_device();",
        "x.sync_host();",
    ]


@pytest.mark.parametrize(("case", "end"), [("abort", signal.SIGABRT), ("killed", signal.SIGKILL)])
def test_findings_outlast_the_program(guarded, case, end):
    result = guarded(f"{case}_after_a_stale_read", code=-end)
    assert counts(result) == [("stale-read", "x", 1)]
    assert ("error: stale-read" in result.err) == (end == signal.SIGABRT)


def test_a_read_in_a_helper_names_its_callers(guarded):
    (finding,) = findings(guarded("bug_copy_from_stale_host"))
    read = finding["places"][0]
    assert [it["function"] for it in (read, read["callers"][0])] == [
        "sum_of_copy",
        "bug_copy_from_stale_host",
    ]


def test_a_read_by_many_threads_is_one_finding_in_its_kernel(guarded):
    (finding,) = findings(guarded("bug_kernel_read", {"OMP_NUM_THREADS": 8}))
    assert (finding["count"], finding["places"][0]["kernel"]) == (1, "sum")


def test_a_redundant_transfer_gives_its_bytes(guarded):
    (finding,) = findings(guarded("bug_redundant_upload"))
    assert (finding["count"], finding["bytes"]) == (3, 3 * 160_000)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("bug_unmarked_write_to_a_tiny_view", "no whole page"),
        ("more_stale_views_than_traps", "no more pages could be protected"),
        ("ok_slices_of_a_pool", "the same allocation"),
        ("ok_unmanaged_host_side", "not an allocation of Kokkos"),
    ],
)
def test_the_report_says_what_was_not_watched(guarded, case, reason):
    result = guarded(case)
    assert all(reason in " ".join(it["not_watched"]) for it in result.json("*.json")["views"])
    assert reason in result.err


@pytest.mark.parametrize(
    ("case", "why"),
    [("host_only_view", "only one copy"), ("never_marked", "ever marked"), ("no_dual_view", "no DualView")],
)
def test_a_run_without_events_is_not_called_clean(guarded, case, why):
    result = guarded(case, {"KOKKOSCOPE_DUALVIEW_GUARD": int(case != "never_marked")})
    assert "nothing was checked: the run sent no DualView events" in result.err
    assert why in result.json("*.json")["nothing_checked"]
    assert "0 errors" not in result.err


@pytest.mark.parametrize("env", [{}, CATCH_SIGNALS])
@pytest.mark.parametrize(("case", "faults"), [("own_handler_first", 2), ("own_handlers_before_and_after", 1)])
def test_the_application_gets_its_own_faults_and_no_others(guarded, case, faults, env):
    result = guarded(case, env)
    assert result.out == f"0\n{faults}\n"
    assert counts(result) == [("stale-read", "x", 1)]


@pytest.mark.parametrize("env", [{}, CATCH_SIGNALS])
def test_the_old_action_for_faults_can_be_put_back(guarded, env):
    result = guarded("puts_the_old_action_back", env)
    assert (result.out, counts(result)) == ("1\n0\n", [("stale-read", "x", 1)])


@pytest.mark.parametrize("at", ["load", "call"])
@pytest.mark.parametrize("call", ["fread", "fwrite", "read", "write"])
def test_a_library_that_was_just_loaded_can_transfer_a_view(guarded, call, at):
    plugin = c_program("transfers", ["-shared", "-fPIC"], "transfers.so")
    assert guarded("transfers_in_a_new_library", {"PLUGIN": plugin, "CALL": call, "AT": at}).out == "whole\n"


@pytest.mark.parametrize("env", [{}, CATCH_SIGNALS, {"STALE_READ": 1}])
def test_a_handler_may_finalize_after_an_abort_inside_malloc(guarded, env):
    result = guarded("finalizes_after_an_abort_in_malloc", env, code=6)
    assert len(counts(result)) == ("STALE_READ" in env)


@pytest.mark.parametrize("case", ["crash_after_a_stale_read", "raise_sigsegv"])
def test_a_real_segmentation_fault_still_ends_the_program(guarded, case):
    guarded(case, code=-signal.SIGSEGV)


def test_a_crash_leaves_a_partial_report_with_the_stale_read(guarded):
    result = guarded("crash_after_a_stale_read", CATCH_SIGNALS, code=-signal.SIGSEGV)
    assert result.json("*.json")["partial"] == "SIGSEGV"
    assert counts(result) == [("stale-read", "x", 1)]
    assert "partial report (SIGSEGV), inside: output" in result.err


@pytest.mark.parametrize("tools", [TOOL, ["chain", TOOL, "kernel_logger"], ["chain", "kernel_logger", TOOL]])
def test_a_fault_of_the_guard_is_no_crash_to_any_tool(guarded, tools):
    result = guarded("bug_host_read", CATCH_SIGNALS, tools)
    assert counts(result) == [("stale-read", "x", 3)]
    assert "partial" not in result.out + result.err


def test_a_filter_that_hides_the_kernels_of_kokkos_raises_no_alarm(guarded, tmp_path):
    (tmp_path / "kernels.txt").write_text("fill\n")
    # The C library then fills new memory with something other than zeros.
    env = {"KOKKOSP_KERNEL_FILTER": "kernels.txt", "MALLOC_PERTURB_": 1}
    assert counts(guarded("ok_const_view", env, ["kernel_filter", TOOL])) == []


def test_a_forked_child_gets_its_pages_back_and_writes_nothing(guarded):
    result = guarded("fork_while_protected")
    assert result.out == "0\n0\n"
    assert counts(result) == []


def test_a_view_may_be_freed_while_tools_are_paused(tmp_path, suite):
    command = [suite, "freed_while_tools_are_paused"]
    result = run(tmp_path, TOOL, command, GUARD | {"KOKKOSCOPE_QUIET": 1})
    assert (result.out, counts(result)) == ("1\n" * 3, [])


def test_no_page_stays_protected_after_the_report(guarded):
    assert guarded("use_after_finalize").out == "1\n"


def test_an_exit_without_finalize_reports_and_can_fail_the_job(guarded):
    result = guarded("exit_without_finalize", {"KOKKOSCOPE_DUALVIEW_EXIT_CODE": 7}, code=7)
    assert (result.out, counts(result)) == ("0\n", [("stale-read", "x", 1)])


def test_a_view_whose_stale_reads_are_suppressed_is_not_protected(guarded, tmp_path):
    (tmp_path / "known.txt").write_text("stale-read:x\n")
    assert guarded("fork_while_protected", {"KOKKOSCOPE_DUALVIEW_SUPPRESSIONS": "known.txt"}).out == "0\n1\n"
