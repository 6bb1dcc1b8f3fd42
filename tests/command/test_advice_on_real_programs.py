"""Advice on the faults of real programs names the line and what is at stake."""

import functools
import json

import pytest
from harness import kokkos_program
from harness.command import analysis, kokkoscope, report, words
from harness.programs import marked_line
from misread_cases import advice, line, profiled, rules


def test_keeping_a_view_gains_at_most_the_time_at_stake_and_no_remedy_in_use_is_offered(tmp_path):
    before, after = profiled(tmp_path / "before", "temporary"), profiled(tmp_path / "after", "kept")
    item = advice(before, "allocation-in-loop")
    gain = before["loop"]["host"]["wall"] - after["loop"]["host"]["wall"]
    assert 0 < gain <= item["at_stake_ns"] and "WithoutInitializing" not in item["remedy"]
    assert "resident-growth" not in rules(before) and "allocation-in-loop" not in rules(after)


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


@pytest.fixture(scope="module")
def time_loop(tmp_path_factory):
    """Gives the folder with the profile of a variant of time_loop.cpp. Each variant runs once."""

    @functools.cache
    def folder_of(variant):
        folder = tmp_path_factory.mktemp(variant)
        return kokkoscope(folder, "run", "--output=.", kokkos_program("time_loop"), variant).folder

    return folder_of


@pytest.fixture
def advice_on(time_loop):
    """Gives a variant's advice by rule, without the rules that a busy machine alone can trigger."""

    def by_rule(variant):
        noise = () if variant in ("serial", "graph") else ("outside-kokkos", "stall")
        return {it["rule"]: it for it in analysis(time_loop(variant))["advice"] if it["rule"] not in noise}

    return by_rule


@pytest.mark.parametrize(
    ("variant", "rule", "mark", "said"),
    [
        (
            "serial",
            "outside-kokkos",
            "fence",
            f"→ time_loop.cpp:{marked_line('time_loop', 'diffuse')}`: 49 times",
        ),
        ("scratch", "allocation-in-loop", "scratch", "times 4.00 MiB of Host memory"),
        ("hoard", "memory-growth", "hoard", "and labels like it: about 6"),
        ("neighbours", "tiny-kernels", "scale", "directly before `shift`"),
    ],
    ids=["serial", "scratch", "hoard", "neighbours"],
)
def test_advice_names_the_line_and_its_share_of_the_loop(advice_on, variant, rule, mark, said):
    item, place = advice_on(variant)[rule], f"time_loop.cpp:{marked_line('time_loop', mark)}"
    assert any(said in case and place in case for case in item["evidence"]), item
    assert item["share_of"] == "loop" and (0.01 <= item["share"] < 1 or rule == "memory-growth")


def test_a_healthy_program_gets_no_advice(advice_on):
    assert advice_on("none") == {}


def test_an_empty_view_costs_its_allocation_and_no_initialization(advice_on):
    item = advice_on("empty")["allocation-in-loop"]
    assert "the allocator up to" in item["evidence"][0] and "nitializ" not in json.dumps(item)


def test_temporary_views_are_not_called_growth(advice_on):
    assert "memory-growth" not in advice_on("scratch")


def test_views_that_are_kept_are_not_called_repeated_allocations(advice_on):
    assert "allocation-in-loop" not in advice_on("hoard")


def test_only_kernels_that_directly_follow_each_other_are_to_be_fused(advice_on):
    assert "Fuse" in advice_on("neighbours")["tiny-kernels"]["remedy"]
    assert "Fuse" not in json.dumps(advice_on("apart"))


def test_the_kernels_of_a_graph_are_not_called_host_code(time_loop, advice_on):
    assert "Graph" not in json.dumps(advice_on("graph"))
    assert "may hold kernels of a Kokkos::Graph" in words(report(time_loop("graph")))
