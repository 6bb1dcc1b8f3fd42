"""A step is what the program's author would call one, and a report says what it counted."""

import pytest
from harness.command import analysis, kokkoscope, report, save, scheduled, words
from misread_cases import advice, at, line, named, profiled
from playwright.sync_api import expect


def kernels(**seconds):
    return [("for", name, time) for name, time in seconds.items()]


STEP = kernels(drift=0.001, force=0.004, zero=0.001, kick=0.001)
FIRST_FORCES, SWEEP = STEP[1:3], kernels(apply=0.003, norm=0.001)
LISTS, COPY = kernels(wrap=0.001, lists=0.05), ("copy", "state", 0.01)
PACKS, CG = kernels(halo_pack=0.001, halo_unpack=0.001) * 6, kernels(spmv=0.001, dot=0.001)
# Each program has its events, its steps, its other levels, and whether the choice is in doubt.
PROGRAMS = {
    "an inner solver": (
        [*kernels(assemble=0.001), *SWEEP * 30, *kernels(update=0.001)] * 50,
        50,
        [1500],
        False,
    ),
    "costly output": ([*STEP[:2] * 10, *kernels(output=0.2)] * 10, 100, [10], False),
    "output before the first step too": (
        [*kernels(dump=0.2), *[*STEP * 10, *kernels(dump=0.2)] * 10],
        100,
        [10],
        False,
    ),
    "three solves for each matrix": (
        [*kernels(matrix=0.01), *[*kernels(solve_start=0.005), *CG * 9] * 3] * 20,
        20,
        [60, 540],
        False,
    ),
    "an exchange before the only kernel": ([*PACKS, *kernels(stencil=0.001)] * 40, 40, [], False),
    "lists that the set-up builds too": (
        [*LISTS, *FIRST_FORCES, *STEP * 7, *[STEP[0], *LISTS, *STEP[1:], *STEP * 7] * 9],
        79,
        [9],
        False,
    ),
    "a copy that each output makes necessary": (
        [*[COPY, *STEP * 20, *kernels(measure=0.01)] * 10],
        200,
        [10],
        True,
    ),
    "a short first run": ([*STEP * 30, 0.5, *STEP * 900], 930, [], False),
    "a slow first step": ([STEP[0], 0.5, *STEP[1:], *STEP * 99], 100, [], False),
    "unknown work after every ten": ([*SWEEP * 10, *kernels(other=0.05)] * 10, 100, [10], True),
    "stages": (
        [*kernels(stage=0.004, limit=0.001), *kernels(cfl=0.001), *kernels(stage=0.004, limit=0.001)] * 50,
        100,
        [50],
        True,
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_step_and_the_other_levels_are_found(tmp_path, name):
    events, steps, levels, is_in_doubt = PROGRAMS[name]
    loop = analysis(save(tmp_path, scheduled(*events)))["loop"]
    assert (loop["steps"], [it["calls"] for it in loop["levels"]]) == (steps, levels)
    assert any(it["could_be_step"] for it in loop["levels"]) == is_in_doubt


def test_the_last_output_is_part_of_the_loop(tmp_path):
    content = scheduled(*PROGRAMS["costly output"][0])
    assert analysis(save(tmp_path, content))["loop"]["to_ns"] == content["wall"]["total_ns"]


def check(folder, limits, *flags, code):
    (folder / "limits.toml").write_text(limits)
    done = kokkoscope(folder, "check", "--limits=limits.toml", *flags, ".", code=code)
    return words(done.out + done.err)


def test_a_solver_does_not_hide_what_each_step_allocates(tmp_path):
    found = profiled(tmp_path, "solver")
    assert (
        found["loop"]["steps"] == 20
        and "20 times 1.00 MiB" in advice(found, "allocation-in-loop")["evidence"][1]
    )
    counted = "A step is a call of `assemble`. Other levels: 240 calls of `apply`."
    assert counted in words(report(tmp_path))
    text = check(tmp_path, 'per_step.bytes_allocated = "100 KiB"', code=1)
    assert "1.00 MiB 100 KiB broken" in text and counted in text


def test_labels_with_the_number_of_their_step_count_together(tmp_path):
    case = advice(profiled(tmp_path, "numbered"), "allocation-in-loop")["evidence"][1]
    assert "and labels like it: 30 times 1.00 MiB" in case
    assert "1 0 broken" in check(tmp_path, "per_step.allocations = 0", code=1)


def test_a_second_call_from_another_line_is_no_step_and_keeps_its_line(tmp_path):
    found = profiled(tmp_path, "two_lines")
    assert (found["loop"]["steps"], named(found["kernels"], "sort")["line"]) == (200, at("full sort"))
    # The program has no view at all.
    assert "0 0 kept" in check(tmp_path, "per_step.allocations = 0", code=0)


def test_a_limit_refuses_a_step_in_doubt_until_one_is_chosen(tmp_path):
    save(
        tmp_path,
        *(scheduled(*PROGRAMS["unknown work after every ten"][0], rank=rank, size=2) for rank in (0, 1)),
    )
    limit = "per_step.launches = 3\n"
    assert "`apply`, with 100 calls; `other`, with 10 calls" in check(tmp_path, limit, code=2)
    assert "100 steps" in check(tmp_path, 'step = "norm"\n' + limit, code=0)
    assert "21 3 broken" in check(tmp_path, 'step = "other"\n' + limit, code=1)
    assert "10 steps" in check(tmp_path, 'step = "norm"\n' + limit, "--step=other", code=1)
    assert "no kernel, copy or region `nrom` that repeats" in check(tmp_path, limit, "--step=nrom", code=2)


def test_a_chosen_step_goes_by_its_short_name_and_covers_the_whole_loop(tmp_path):
    content = scheduled(*[*SWEEP * 10, ("for", "md::Write<Kokkos::Cuda>/md::Tag", 0.05)] * 10)
    loop = analysis(save(tmp_path, content), "--step=Write/Tag")["loop"]
    assert (loop["steps"], loop["from_ns"], loop["to_ns"]) == (10, 0, content["wall"]["total_ns"])


def test_a_merged_file_says_why_its_step_cannot_be_chosen(tmp_path):
    save(tmp_path / "ranks", *(scheduled(*STEP * 9, rank=rank, size=2) for rank in (0, 1)))
    (tmp_path / "all.profile.json").write_text(report(tmp_path / "ranks", "json"))
    assert (
        "holds merged ranks" in kokkoscope(tmp_path, "report", "--step=kick", "all.profile.json", code=2).err
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_another_loop_is_no_set_up_or_wind_down(tmp_path, page, ranks):
    found = profiled(tmp_path, "two_loops", ranks)
    assert [(it["marker"], it["steps"]) for it in (found["loop"], *found["other_loops"])] == [
        ("settle", 40),
        ("advance", 30),
    ]
    item = advice(found, "allocation-in-loop")
    assert item["share_of"] == "other loop" and line("work") in item["evidence"][1]
    assert "`settle`, with 40 calls; `advance`, with 30 calls" in check(
        tmp_path, "per_step.allocations = 0", code=2
    )
    assert "1 0 broken" in check(tmp_path, 'step = "advance"\nper_step.allocations = 0', code=1)

    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("button", name="Other loop ·").click()
    expect(page.locator("main")).to_contain_text("A step is a call of advance.")
