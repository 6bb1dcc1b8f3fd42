"""A report tells waiting in MPI from its messages, and names the work that a rank waits for."""

import pytest
from harness.command import analysis, kokkoscope, save, scheduled, words
from misread_cases import advice, at, line, mpi_calls_by_line, open_page, profiled
from playwright.sync_api import expect

WORK = [("for", "work", 0.01)]


def test_ranks_with_equal_totals_wait_in_each_phase_for_its_slow_kernel(tmp_path, page):
    found = profiled(tmp_path, "phases", 2)
    for mark, cause, rank in ("after fluid", "fluid", 0), ("after particles", "particles", 1):
        call = mpi_calls_by_line(found)[at(mark)]
        assert (call["cause"], call["waits_for"]) == (cause, [rank])
        assert call["waiting_ns"] > 0.5 * call["total_ns"]
    item = advice(found, "imbalance")
    assert item["share"] == pytest.approx(0.45, abs=0.15)

    open_page(page, tmp_path)
    for case in page.locator("#advice .card", has_text="Uneven work").locator("li").all():
        mark = "after fluid" if "fluid" in case.inner_text() else "after particles"
        case.get_by_role("button", name="MPI_Barrier").click()
        expect(page.locator("#mpi .revealed .place")).to_contain_text(line(mark))


def test_a_load_that_moves_between_ranks_is_waiting_and_scaling_says_so(tmp_path):
    found = profiled(tmp_path / "2", "turns", 2)
    item = advice(found, "imbalance")
    assert item["share"] == pytest.approx(0.45, abs=0.15)
    assert item["evidence"][1].startswith("`push`") and "for ranks 0-1 in turn" in item["evidence"][1]
    profiled(tmp_path / "1", "turns")
    text = words(kokkoscope(tmp_path, "scaling", "--weak", "1", "2").out)
    assert "stopped by imbalance" in text and "- push: " in text and "messages" not in text


def test_waiting_in_a_helper_is_at_the_call_that_waits(tmp_path):
    found = profiled(tmp_path, "helper", 2)
    call = mpi_calls_by_line(found)[at("allreduce")]
    assert (call["cause"], call["waits_for"]) == ("chemistry", [1])
    assert call["callers"][0]["line"] == at("second sum") and call["callers"][0]["share"] > 0.7


def test_the_time_at_stake_in_one_ranks_serial_part_includes_the_waiting_of_the_others(tmp_path):
    assert advice(profiled(tmp_path, "serial_part", 2), "outside-kokkos")["at_stake_ns"] >= 16 * 19e6


def test_the_time_at_stake_in_a_cost_of_all_ranks_includes_no_waiting(tmp_path):
    save(tmp_path, *(scheduled(*[*WORK, 0.01] * 50, *WORK, rank=rank, size=2) for rank in (0, 1)))
    assert advice(analysis(tmp_path), "outside-kokkos")["at_stake_ns"] == pytest.approx(0.5e9)
