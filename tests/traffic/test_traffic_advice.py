"""Each slow case gets its cause, its line and its remedy, and each fast one gets no advice."""

import re

import pytest
from harness.command import analysis
from traffic_cases import SIDE, STEPS, count, kernel, marked_line

# The rule, and words of the case and of the remedy.
SLOW = {
    "row_sums": ("layout", "differ in the first index, but the second", 'Give "a" Kokkos::LayoutLeft'),
    "swapped_indices": ("layout", "32 sectors a request where 8 would do", "Reverse the order"),
    "one_column": ("layout", '"state" in `one_column`', "LayoutLeft"),
    "positions": ("layout", "24 sectors a request", 'Give "x" Kokkos::LayoutLeft'),
    "flat_index": ("index-order", "differ in the second index", "Let the first index"),
    "grid_order": (
        "mdrange-order",
        "the third is contiguous",
        "Iterate::Right>, and a tile such as {1, 4, 32}",
    ),
    "grid_order_2d": ("mdrange-order", "16 sectors a request", "Rank<2, Kokkos::Iterate::Right"),
    "thin_tile": ("mdrange-tile", "32 sectors a request", "{64, 2}"),
    "team_loop": (
        "team-loop",
        "differ in the second index",
        'first index of "a", or keep the loops and use Kokkos::LayoutRight',
    ),
    "nested_grid": ("team-loop", "differ in the second index", "Kokkos::Iterate::Left in its Rank"),
    "one_lane": ("vector-length", "differ in the second index", "as its third argument"),
    "two_sweeps": ("row-per-thread", "differ in the second index", "Other accesses need the present layout"),
    "equal_rows": ("row-per-thread", "a row of its own", 'the rows of "pool" as those of a LayoutLeft view'),
    "real_parts": ("array-of-structs", "16 sectors a request where 8 would do", 'each member of "z"'),
    "teams_of_one": ("idle-lanes", "~1 of 32 lanes work", "each thread has an item of its own"),
    "wide_tile": ("idle-lanes", "the range {8, 8192} has tiles of {64, 2}", "such as {8, 16}"),
    "few_iterations": ("idle-lanes", "a launch has only 4 iterations", "inner loops in parallel"),
    "transposition": ("transposition", '"to" in', "scratch memory"),
    "one_member": ("array-of-structs", "structs of 64 bytes", 'each member of "particles"'),
    "whole_structs": ("array-of-structs", "structs of 96 bytes", 'each member of "moved"'),
    "interleaved": ("stride", "5 elements apart", "neighbouring elements"),
    "sparse_rows": ("row-per-thread", "a row of its own", "ThreadVectorRange"),
    "gather": ("indirect", "an indirect gather", "no layout is sure to"),
    "one_sum": ("piled-atomics", "atomics on one address", "parallel_reduce"),
    "counter": ("piled-atomics", "atomics on one address", "parallel_scan"),
    "histogram": ("piled-atomics", "atomics on 16 addresses", "scratch memory"),
    "small_teams": ("idle-lanes", "~4 of 32 lanes work, since a team has only 4 threads", "multiple of 32"),
    "short_loop": ("idle-lanes", "32 lanes share a loop of at most 4", "vector length"),
    "rare_branch": ("idle-lanes", "another branch", "a kernel of their own"),
    "fence_between_kernels": ("needless-fences", "6 fences: for this input what followed", "unless a timer"),
    "fence_after_copy": ("needless-fences", "6 fences: for this input no work was queued", "Remove"),
    "same_data": ("unchanged-copies", "5 of 6 copies for this input", "after the source has changed"),
    "unread_on_host": ("unread-copies", '"u" to "u_mirror": 5 of 6 copies for this input', "is read next"),
    "overwritten_on_device": ("unread-copies", '"u_mirror" to "u": 6 of 6', "is read next"),
}
FAST = ["stencil", "stencil_right", "prefix_sum", "all_members_read", "spread_atomics", "uneven_loops"]
NEEDED = ["needed_fences", "needed_copies"]

# Sectors per request as Nsight Compute has counted them on an H200, for the slow and the fixed form.
COUNTED = {
    "row_sums": (31.6, 8.0),
    "grid_order": (32.0, 8.0),
    "grid_order_2d": (16.0, 8.0),
    "team_loop": (31.1, 7.8),
    "transposition": (20.0, 8.0),
    "stencil": (9.5, 9.5),
    "stencil_right": (5.6, 5.6),
    "all_members_read": (20.0, 8.0),
    "gather": (14.7, 6.7),
    "one_sum": (20.0, 7.9),
    "counter": (2.5, 4.0),
    "histogram": (6.2, 4.0),
    "uneven_loops": (3.1, 3.1),
}


@pytest.mark.parametrize("case", SLOW)
def test_a_slow_case_gets_one_item_with_its_line(tmp_path, case):
    rule, finding, remedy = SLOW[case]
    count(tmp_path, case)
    (advice,) = analysis(tmp_path)["advice"]
    assert advice["rule"] == rule
    assert finding in advice["evidence"][1] and remedy in advice["remedy"], advice
    assert re.search(r"\w+\.hpp:\d+", advice["evidence"][1])[0] == marked_line(case)
    assert advice["at_stake_ns"] == 0


@pytest.mark.parametrize("case", [*SLOW, *FAST, *NEEDED])
def test_a_fast_case_gets_no_advice(tmp_path, case):
    assert "No advice" in count(tmp_path, case, form="fixed" if case in SLOW else "slow").err
    assert analysis(tmp_path)["advice"] == []


@pytest.mark.parametrize("form", ["slow", "fixed"])
@pytest.mark.parametrize("case", COUNTED)
def test_the_sectors_of_a_request_are_those_of_a_gpu(tmp_path, case, form):
    count(tmp_path, case, form=form, side=1024, steps=1)
    metrics, (slow, fixed) = kernel(tmp_path, case), COUNTED[case]
    counted = slow if form == "slow" else fixed
    assert metrics["sectors"] / metrics["requests"] == pytest.approx(counted, rel=0.03)


def test_a_sample_gives_the_bytes_of_all_launches(tmp_path):
    count(tmp_path, "flat_index", steps=300)
    metrics, of_views = kernel(tmp_path, "flat_index"), 300 * 2 * 8 * SIDE**2
    assert metrics["needed_bytes"] == pytest.approx(of_views, rel=0.02)
    assert metrics["moved_bytes"] == pytest.approx(4 * of_views, rel=0.02)


def test_a_complex_number_moves_whole_and_once(tmp_path):
    count(tmp_path, "real_parts", form="fixed")
    metrics = kernel(tmp_path, "real_parts")
    assert metrics["moved_bytes"] == metrics["needed_bytes"] == pytest.approx(STEPS * SIDE**2 * 32, rel=0.02)


def test_waste_that_the_cache_hides_is_listed_and_is_not_counted_as_wasted(tmp_path):
    count(tmp_path, "all_members_read")
    (line,) = analysis(tmp_path)["traffic"]
    assert f"{line['at']['file'].split('/')[-1]}:{line['at']['line']}" == marked_line("all_members_read")
    # Each of three loads asks for a third of the sectors that it touches.
    assert line["wasted_bytes"] == 0
    assert line["hidden_bytes"] == pytest.approx(STEPS * SIDE**2 * 3 * 16, rel=0.05)


def test_the_most_wasted_bytes_come_first_and_what_hardly_matters_is_left_out(tmp_path):
    count(tmp_path, "one_member", "thin_tile", "gather", "stencil", "fence_between_kernels", "grid_order")
    advice = analysis(tmp_path)["advice"]
    wasted = [item["wasted_bytes"] for item in advice]
    assert wasted == sorted(wasted, reverse=True)
    assert [item["rule"] for item in advice][2:] == ["indirect", "needless-fences"]
