"""A report names the true cause: waiting, a crowded machine, or what a mean would hide."""

import os

import pytest
from harness import play
from harness.command import analysis, kokkoscope, report, save, scheduled, words
from harness.reports import PROFILE
from misread_cases import advice, at, line, named, open_page, profiled, rules
from playwright.sync_api import expect

WORK = [("for", "work", 0.01)]


def places(found):
    return {it["line"]: it for call in found["mpi"] for it in call["places"]}


def test_ranks_with_equal_totals_wait_in_each_phase_for_its_slow_kernel(tmp_path, page):
    found = profiled(tmp_path, "phases", 2)
    for mark, cause, rank in ("after fluid", "fluid", 0), ("after particles", "particles", 1):
        call = places(found)[at(mark)]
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
    call = places(found)[at("allreduce")]
    assert (call["cause"], call["waits_for"]) == ("chemistry", [1])
    assert call["callers"][0]["line"] == at("second sum") and call["callers"][0]["share"] > 0.7


def test_ranks_on_one_core_are_told_so_first_and_no_message_is_blamed(tmp_path):
    core = min(os.sched_getaffinity(0))
    found = profiled(tmp_path / "2", "spin", 2, ["taskset", "-c", core])
    said = "Cores are shared: ranks 0-1 on "
    assert report(tmp_path / "2").splitlines()[1].startswith(said) and "imbalance" not in rules(found)
    assert f"2 busy threads on 1 core (number {core})" in found["placement"][0]
    assert [call["waiting_ns"] for call in places(found).values() if "waiting_ns" in call] == []
    profiled(tmp_path / "1", "spin")
    text = words(kokkoscope(tmp_path, "scaling", "1", "2").out)
    assert "stopped by shared cores" in text and said in text


def placed(rank, threads, cores, wait=0.0, gpus=(), host="node"):
    times = {"wall_ns": 10**9, "cpu_ns": threads * 10**9, "core_wait_ns": round(wait * threads * 1e9)}
    own = {"rank": rank, "host": host, "threads": threads, "cores": [cores], "gpus": gpus, "page_faults": 0}
    return scheduled(*WORK * 100, rank=rank, placements=[own | times])


PLACEMENTS = {
    "a core each": ([placed(0, 1, [0, 0]), placed(1, 1, [1, 1])], None),
    "the same numbers on two hosts": (
        [placed(0, 1, [0, 0], 0.1), placed(1, 1, [0, 0], 0.1, host="other")],
        None,
    ),
    "a GPU each": ([placed(0, 1, [0, 7], gpus=["a"]), placed(1, 1, [0, 7], gpus=["b"])], None),
    "threads on one core": (
        [placed(0, 2, [3, 3], 0.5)],
        "the program ran 2 busy threads on 1 core (number 3)",
    ),
    "two of three ranks": (
        [placed(0, 1, [0, 0]), placed(1, 1, [1, 1], 0.5), placed(2, 1, [1, 1], 0.5)],
        "ranks 1-2 on node",
    ),
    "a busy machine": ([placed(0, 2, [0, 1], 0.4)], "other work was using the machine"),
    "idle cores": ([placed(0, 2, [0, 15])], "Cores are idle: 2 threads ran on 16 cores"),
    "one GPU": (
        [placed(0, 1, [0, 7], gpus=["a"]), placed(1, 1, [0, 7], gpus=["a"])],
        "A GPU is shared by ranks 0-1",
    ),
}


@pytest.mark.parametrize("name", PLACEMENTS)
def test_the_placement_is_judged(tmp_path, name):
    profiles, said = PLACEMENTS[name]
    remarks = analysis(save(tmp_path, *profiles))["placement"]
    assert [said in it for it in remarks] == ([True] if said else [])


def test_the_bound_on_an_allocation_holds_and_its_remedy_is_new_to_the_program(tmp_path):
    before, after = profiled(tmp_path / "before", "temporary"), profiled(tmp_path / "after", "kept")
    item = advice(before, "allocation-in-loop")
    gain = before["loop"]["host"]["wall"] - after["loop"]["host"]["wall"]
    assert 0 < gain <= item["at_stake_ns"] and "WithoutInitializing" not in item["remedy"]
    assert "resident-growth" not in rules(before) and "allocation-in-loop" not in rules(after)


def test_the_bound_on_one_ranks_serial_part_has_the_waiting_of_the_others(tmp_path):
    assert advice(profiled(tmp_path, "serial_part", 2), "outside-kokkos")["at_stake_ns"] >= 16 * 19e6


def test_a_cost_that_all_ranks_share_has_no_waiting_in_its_bound(tmp_path):
    save(tmp_path, *(scheduled(*[*WORK, 0.01] * 50, *WORK, rank=rank, size=2) for rank in (0, 1)))
    assert advice(analysis(tmp_path), "outside-kokkos")["at_stake_ns"] == pytest.approx(0.5e9)


def test_memory_that_grows_outside_kokkos_is_named_with_its_lines(tmp_path):
    item = advice(profiled(tmp_path, "host_work"), "resident-growth")
    assert item["evidence"][1].startswith(f"`{line('before growing')} → {line('before computing')}`")
    assert float(item["evidence"][0].split("about ")[1].split(" MiB")[0]) == pytest.approx(6, rel=0.3)


def test_a_region_that_lacks_its_pop_is_named_and_the_steps_stay(tmp_path):
    found = profiled(tmp_path, "lost_pop")
    case = advice(found, "missing-pop")["evidence"][1]
    assert found["loop"]["steps"] == 600 and case.startswith("`mixing`") and line("mixing") in case


def test_a_program_with_its_own_callbacks_is_told_why_memory_is_missing(tmp_path):
    assert "has set its own callbacks for allocations" in profiled(tmp_path, "own_callbacks")["warnings"][0]
    (tmp_path / "limits.toml").write_text("per_step.allocations = 0")
    assert "its own callbacks" in kokkoscope(tmp_path, "check", "--limits=limits.toml", ".", code=2).err


def test_one_stall_is_one_and_no_habit(tmp_path):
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


def test_time_in_python_is_told_from_a_sleep(tmp_path):
    script = """
        for _ in range(15):
            k.kernel("a"); end = time.process_time() + 0.005
            while time.process_time() < end: sum(range(1000))
            k.kernel("b"); time.sleep(0.005)
    """
    play(tmp_path, "space_time_stack", script, PROFILE)
    gaps = analysis(tmp_path)["gaps"]
    assert [list(named(gaps, name)["activities"]) for name in ("a → b", "b → a")] == [["python"], ["blocked"]]
