"""Advice on what a mean over the run would hide: a stall, a slowdown or a long set-up."""

import pytest
from harness.command import analysis, save, scheduled
from misread_cases import advice, rules

WORK = [("for", "work", 0.01)]


def test_a_single_stall_is_named_as_a_stall_and_gets_no_other_advice(tmp_path):
    found = analysis(save(tmp_path, scheduled(*WORK * 20, 0.6, *WORK * 20)))
    assert rules(found) == {"stall"}
    assert "one stall of 600 ms, about 200 ms into the run" in advice(found, "stall")["evidence"][1]


def test_a_kernel_that_slows_down_is_named_and_one_that_varies_is_not(tmp_path):
    def run(name, length):
        steps = [event for step in range(100) for event in (("for", "push", length(step)), *WORK)]
        return analysis(save(tmp_path / name, scheduled(*steps)))

    case = advice(run("slows", lambda step: 0.001 + 0.00015 * step), "slowdown")["evidence"][1]
    assert case.startswith("`push`: 1.00 ms a call at the start and 15.") and "16 times" in case
    assert rules(run("varies", lambda step: 0.016 if step % 7 == 0 else 0.001)) == set()


def test_a_solver_that_needs_more_and_more_iterations_is_named(tmp_path):
    def run(name, sweeps):
        def step(number):
            return [*WORK, *[("for", "spmv", 0.002)] * sweeps(number), ("for", "update", 0.001)]

        return analysis(
            save(tmp_path / name, scheduled(*[it for number in range(50) for it in step(number)]))
        )

    found = run("rises", lambda step: 5 + step // 10 * 10)
    item = advice(found, "more-calls")
    assert item["evidence"][1] == "`spmv`: about 5 calls a step in the first fifth, and 45 in the last"
    assert (item["at_stake_ns"], found["loop"]["to_ns"]) == (pytest.approx(2e9), 3.05e9)
    assert rules(run("varies", lambda step: 5 + step % 4 * 10)) == set()


def test_a_set_up_that_is_most_of_the_run_is_named(tmp_path):
    item = advice(analysis(save(tmp_path, scheduled(("for", "mesh", 3), *WORK * 100))), "long-set-up")
    assert (item["share"], item["share_of"], item["evidence"][1]) == (0.75, "run", "`mesh`: 3.00 s in 1 call")
