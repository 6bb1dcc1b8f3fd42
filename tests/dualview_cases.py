"""What the checker must say about each case of programs/dualview_suite.cpp, on any device."""

from pathlib import Path

from harness import ROOT, run

TOOL = "dualview_checker"
GUARD = {"KOKKOSCOPE_DUALVIEW_GUARD": 1}
STALE = ("stale-read", "error")
UNMARKED = ("unmarked-write", "error")
DISCARDED = ("discarded-update", "warning")
REDUNDANT = ("redundant-transfer", "advice")

FOUND_FROM_EVENTS = {
    "bug_copy_from_stale_host": STALE,
    "bug_copy_from_stale_device": STALE,
    "bug_copy_from_stale_subview": STALE,
    "bug_copy_of_one_element": STALE,
    "bug_sync_in_the_wrong_direction": STALE,
    "bug_sync_of_a_namesake": STALE,
    "bug_marked_through_a_subview": STALE,
    "bug_no_sync_after_resize": STALE,
    "bug_no_sync_after_resize_on_host": STALE,
    "bug_no_sync_after_resize_with_the_old_sides_kept": STALE,
    "bug_no_sync_after_realloc": STALE,
    "bug_in_wrapped_views": STALE,
    "bug_in_a_wrapped_mirror": STALE,
    "bug_both_sides_modified": DISCARDED,
    "bug_ping_pong": ("ping-pong", "advice"),
}
FOUND_BY_WATCHING_THE_HOST = {
    "bug_host_read": STALE,
    "bug_host_read_after_resize": STALE,
    "bug_host_read_by_threads": STALE,
    "bug_host_read_by_memcpy": STALE,
    "bug_host_increment": STALE,
    "bug_host_read_after_one_write": STALE,
    "bug_unmarked_first_write": UNMARKED,
    "bug_unmarked_write_to_a_tiny_view": UNMARKED,
    "bug_unmarked_fill": UNMARKED,
    "bug_unmarked_write_lost_in_a_sync": ("unmarked-write", "warning"),
    "bug_redundant_upload": REDUNDANT,
    "bug_redundant_download": REDUNDANT,
}
FOUND_ON_THE_FAKE_DEVICE = {
    "bug_kernel_read": STALE,
    "bug_kernel_read_of_a_tiny_view": STALE,
    "bug_unmarked_kernel_write": UNMARKED,
}
BUGS = FOUND_FROM_EVENTS | FOUND_BY_WATCHING_THE_HOST | FOUND_ON_THE_FAKE_DEVICE

CORRECT = [
    "ok_a_copy_of_a_side_is_resized",
    "ok_a_mirror_that_is_not_the_host_side",
    "ok_a_plain_namesake_is_resized",
    "ok_asynchronous_syncs",
    "ok_clear_sync_state_and_read",
    "ok_const_view",
    "ok_copy_a_part_by_hand",
    "ok_copy_by_hand",
    "ok_deep_copy_of_dual_views",
    "ok_default_constructed_and_empty",
    "ok_destructors_run_on_the_stale_side",
    "ok_fill_both_sides",
    "ok_freed_while_stale_and_addresses_reused",
    "ok_many_marks_and_idle_syncs",
    "ok_mark_before_the_write",
    "ok_one_host_buffer_for_two_views",
    "ok_overwrite_the_stale_side",
    "ok_overwrite_the_stale_side_by_copy",
    "ok_realloc",
    "ok_repeated_labels",
    "ok_resize_on_either_side",
    "ok_sides_outlive_their_dual_view",
    "ok_slices_of_a_pool",
    "ok_subviews_share_their_flags",
    "ok_synced_through_an_empty_subview_at_the_end",
    "ok_unmanaged_host_side",
    "ok_views_on_other_threads",
    "ok_without_initializing",
]
CORRECT_ON_THE_FAKE_DEVICE = ["ok_execution_spaces_name_the_sides", "ok_sequential_host_init"]
CORRECT_ON_CUDA = ["ok_managed_memory", "ok_pinned_memory"]
# These discard an update on purpose, with clear_sync_state().
WARNED_OF = {"ok_overwrite_the_stale_side", "ok_overwrite_the_stale_side_by_copy"}


def findings(result):
    return result.json("*.dualview.json")["findings"]


def run_three_ways(folder, suite, case):
    """The findings from events and with the guard. Neither may change what the case prints."""
    alone = run(folder / "alone", [], [suite, case])
    found = []
    for mode, env in (("events", {}), ("guard", GUARD)):
        result = run(folder / mode, TOOL, [suite, case], env | {"KOKKOSCOPE_QUIET": 1})
        assert result.out == alone.out
        found.append(findings(result))
    return found


def source_line(place):
    # By name, since the program may have been built in another checkout.
    return (
        (ROOT / "tests" / "programs" / Path(place["file"]).name).read_text().splitlines()[place["line"] - 1]
    )


def check_bug(folder, suite, case, can_be_found=True):
    from_events, with_guard = run_three_ways(folder, suite, case)
    for found, is_due in ((from_events, case in FOUND_FROM_EVENTS), (with_guard, can_be_found)):
        assert [(it["rule"], it["severity"], it["label"]) for it in found] == is_due * [(*BUGS[case], "x")]
        if is_due and BUGS[case] == STALE:
            assert source_line(found[0]["places"][0]).endswith("// STALE")


def check_correct(folder, suite, case):
    for found in run_three_ways(folder, suite, case):
        alarms = {(it["rule"], it["severity"]) for it in found if it["severity"] != "advice"}
        assert alarms == ({DISCARDED} if case in WARNED_OF else set())
        assert "ping-pong" not in [it["rule"] for it in found]
