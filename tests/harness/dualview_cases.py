"""What the checker must say about each case of dualview_suite.cpp, on any device."""

from pathlib import Path

from .programs import source_file
from .running import run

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
    "bug_sync_of_another_with_the_same_label": STALE,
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
    "bug_stale_side_is_written_to_a_file": STALE,
    "bug_unmarked_first_write": UNMARKED,
    "bug_unmarked_write_to_a_tiny_view": UNMARKED,
    "bug_unmarked_fill": UNMARKED,
    "bug_unmarked_write_lost_in_a_sync": ("unmarked-write", "warning"),
    "bug_redundant_upload": REDUNDANT,
    "bug_redundant_download": REDUNDANT,
}
FOUND_BY_WATCHING_THE_DEVICE = {
    "bug_kernel_read": STALE,
    "bug_kernel_read_of_a_tiny_view": STALE,
    "bug_unmarked_kernel_write": UNMARKED,
    "bug_only_a_subview_is_synced": STALE,
    "bug_host_never_marked": UNMARKED,
    "bug_one_element_never_marked": UNMARKED,
    "bug_device_never_marked": UNMARKED,
    "bug_half_of_an_update_is_lost": ("discarded-update", "error"),
}
# The guard alone does not see what the kernels of a real device read.
NEEDS_KERNELS = {
    "bug_kernel_read",
    "bug_kernel_read_of_a_tiny_view",
    "bug_host_never_marked",
    "bug_one_element_never_marked",
    "bug_half_of_an_update_is_lost",
}
# These cases get only a warning, since an unwatched kernel may have written the same values again.
UNCERTAIN_WITHOUT_KERNELS = {
    "bug_unmarked_fill",
    "bug_unmarked_first_write",
    "bug_unmarked_write_to_a_tiny_view",
}
BUGS = FOUND_FROM_EVENTS | FOUND_BY_WATCHING_THE_HOST | FOUND_BY_WATCHING_THE_DEVICE

CORRECT = [
    "ok_a_copy_of_a_side_is_resized",
    "ok_a_crash_handler_is_installed_late",
    "ok_a_handler_with_a_full_mask_saves_the_view",
    "ok_a_mirror_that_is_not_the_host_side",
    "ok_a_plain_view_with_the_same_label_is_resized",
    "ok_a_thread_blocks_all_signals",
    "ok_asynchronous_syncs",
    "ok_clear_sync_state_and_read",
    "ok_const_view",
    "ok_copy_a_part_by_hand",
    "ok_copy_by_hand",
    "ok_deep_copy_of_dual_views",
    "ok_default_constructed_and_empty",
    "ok_destructors_run_on_the_stale_side",
    "ok_each_side_keeps_to_its_half",
    "ok_files_are_read_into_the_host_side",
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
    "ok_send_buffer",
    "ok_sides_outlive_their_dual_view",
    "ok_slices_of_a_pool",
    "ok_stale_side_is_zeroed_again_and_accumulated",
    "ok_subviews_share_their_flags",
    "ok_synced_through_an_empty_subview_at_the_end",
    "ok_unmanaged_host_side",
    "ok_views_on_other_threads",
    "ok_without_initializing",
]
CORRECT_ON_THE_FAKE_GPU = ["ok_execution_spaces_name_the_sides"]
CORRECT_WITH_THE_HEADER = [*CORRECT_ON_THE_FAKE_GPU, "ok_one_loop_uses_both_sides", "ok_sequential_host_init"]
CORRECT_ON_CUDA = ["ok_managed_memory", "ok_pinned_memory"]
# These cases discard an update on purpose, with clear_sync_state(), which only the guard sees.
WARNED_OF = {
    "ok_files_are_read_into_the_host_side",
    "ok_overwrite_the_stale_side",
    "ok_overwrite_the_stale_side_by_copy",
    "ok_stale_side_is_zeroed_again_and_accumulated",
}
# The errors of each case of dualview_mpi.cpp.
OVER_MPI = {
    "kernel_beside_isend": [],
    "collectives": [],
    "strided": [],
    "from_the_device": [],
    "to_no_one": [],
    "persistent": [],
    "stale_send": [("stale-read", "out")],
    "stale_after_wait": [("stale-read", "out")],
    "received_never_marked": [("unmarked-write", "in")],
}


def findings(result):
    return result.json("*.dualview.json")["findings"]


def unfolded(result):
    return [it for cause in findings(result) for it in (cause, *cause.get("consequences", []))]


def run_three_ways(folder, suite, case, more_env):
    """What the case prints, and the findings from events and with the guard, which must not change that."""
    alone = run(folder / "alone", [], [suite, case])
    found = []
    for mode, env in (("events", {}), ("guard", GUARD)):
        result = run(folder / mode, TOOL, [suite, case], env | {"KOKKOSCOPE_QUIET": 1} | (more_env or {}))
        assert result.out == alone.out
        found.append(findings(result))
    return alone.out, *found


def source_line(place):
    # The file is found by its name, since the program may have been built in another checkout.
    return source_file(Path(place["file"]).name).read_text().splitlines()[place["line"] - 1]


def check_findings(found, case, expected):
    """`expected` is a rule and a severity, or None."""
    found = [it for it in found if it["severity"] != "advice" or BUGS[case][1] == "advice"]
    assert [(it["rule"], it["severity"], it["label"]) for it in found] == (
        [(*expected, "x")] if expected else []
    )
    if expected == STALE:
        assert source_line(found[0]["places"][0]).endswith("// STALE")


def check_bug(folder, suite, case, missed=(), env=None):
    """`missed` are the cases that the guard cannot see on this device."""
    _, from_events, with_guard = run_three_ways(folder, suite, case, env)
    rule, severity = BUGS[case]
    if missed and case in UNCERTAIN_WITHOUT_KERNELS:
        severity = "warning"
    if case == "bug_half_of_an_update_is_lost":
        assert [(it["rule"], it["severity"]) for it in from_events] == [DISCARDED]
        from_events = []
    can_be_found = case not in missed
    for found, is_due in ((from_events, case in FOUND_FROM_EVENTS), (with_guard, can_be_found)):
        check_findings(found, case, (rule, severity) if is_due else None)


def check_correct(folder, suite, case, env=None):
    """Returns what the case prints."""
    printed, from_events, with_guard = run_three_ways(folder, suite, case, env)
    for found, is_warned in ((from_events, case in WARNED_OF), (with_guard, False)):
        alarms = {(it["rule"], it["severity"]) for it in found if it["severity"] != "advice"}
        assert alarms == ({DISCARDED} if is_warned else set()), case
        assert "ping-pong" not in [it["rule"] for it in found]
    return printed
