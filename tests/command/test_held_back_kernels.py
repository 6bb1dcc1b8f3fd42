"""A profile knows that the filter or the sampler has held back kernels, and nothing false follows."""

import json

import pytest
from harness import play
from harness.command import analysis, kokkoscope, report, words

LOOP = """
    k.alloc("u", 0x1000, 64)
    for step in range(60):
        k.kernel("force", 0.001)
        if step % 10 == 0: k.kernel("sort", 0.002)
"""
ENV = {"KOKKOSCOPE_PROFILE": 1, "KOKKOS_TOOLS_SAMPLER_SKIP": 4, "KOKKOSP_KERNEL_FILTER": "../patterns"}
SELECTORS = {"kokkos_sampler": "the sampler", "kernel_filter": "the kernel filter"}


def profiled(folder, *tools, patterns="sort", script=LOOP, **env):
    (folder.parent / "patterns").write_text(patterns)
    return play(folder, list(tools), script, ENV | env)


@pytest.fixture(scope="module", params=SELECTORS)
def selector(request):
    return request.param


@pytest.fixture(scope="module")
def folder(tmp_path_factory, selector):
    """Holds the run `part`, behind the filter or the sampler, and the same run `whole`."""
    folder = tmp_path_factory.mktemp(selector)
    profiled(folder / "part", selector, "space_time_stack")
    profiled(folder / "whole", "space_time_stack")
    (folder / "limits.toml").write_text("per_step.launches = 9")
    return folder


def test_a_report_names_what_held_kernels_back_and_has_no_steps_gaps_or_advice(folder, selector):
    found, text = analysis(folder / "part"), words(report(folder / "part"))
    assert (found["loop"], found["gaps"], found["advice"]) == (None, [], [])
    assert f"Kernels were held back by {SELECTORS[selector]}: " in text and "outside Kokkos" not in text
    assert "No loop: steps cannot be counted where kernels were held back." in text


def test_the_profile_has_version_3(folder):
    [file] = folder.glob("part/*.profile.json")
    assert json.loads(file.read_text())["version"] == 3


@pytest.mark.parametrize("options", ["csv", "folded", "hatchet", "html", "text --from=0.001"])
def test_each_format_says_that_kernels_were_held_back(folder, options):
    assert "held back" in report(folder / "part", *options.split())


@pytest.mark.parametrize(
    "command",
    ["check --limits=limits.toml part", "diff --fail-above=900 whole part", "scaling whole part"],
    ids=["check", "diff", "scaling"],
)
def test_a_command_that_judges_refuses_the_run(folder, selector, command):
    assert f"held back by {SELECTORS[selector]}" in kokkoscope(folder, *command.split(), code=2).err


@pytest.mark.parametrize(
    ("tools", "env", "held_back_by"),
    [
        (["kernel_filter", "kokkos_sampler", "kernel_timer"], {}, ["filter", "sampler"]),
        (["chain", "kernel_timer", "kokkos_sampler", "hwm"], {}, None),
        (["kokkos_sampler", "chain", "kernel_timer"], {"KOKKOS_TOOLS_SAMPLER_SKIP": 0}, None),
    ],
)
def test_only_a_filter_or_sampler_to_the_left_that_rejects_a_kernel_counts(
    tmp_path, tools, env, held_back_by
):
    assert (
        profiled(tmp_path / "run", *tools, **env).json("*.profile.json").get("held_back_by") == held_back_by
    )


def test_a_tool_that_a_foreign_filter_has_loaded_says_that_kernels_were_held_back(tmp_path):
    script = """
        k.call("init_library", 1, c_uint64(20240906), 0, None)
        k.kernel("a"); k.call("finalize_library")
    """
    result = profiled(tmp_path / "run", "kernel_timer", script=script, NO_INIT=1)
    assert result.json("*.profile.json")["held_back_by"] == ["other"]


def test_one_sampled_rank_marks_the_merged_run(tmp_path):
    for rank, tools in enumerate([["space_time_stack"], ["kokkos_sampler", "space_time_stack"]]):
        profiled(tmp_path / "run", *tools, PMI_RANK=rank, PMI_SIZE=2)
    found = analysis(tmp_path / "run")
    assert (found["loop"], found["gaps"], found["advice"]) == (None, [], []) and "held back" in found[
        "warnings"
    ][0]


@pytest.mark.parametrize("as_json", [0, 1])
@pytest.mark.parametrize("tool", ["space_time_stack", "kernel_timer"])
def test_the_formats_of_the_cxx_tools_have_the_notice_and_keep_it_when_read(tmp_path, tool, as_json):
    env = {"KOKKOS_TOOLS_TIMER_JSON": 1, "KOKKOS_PROFILE_EXPORT_JSON": 1} if as_json else {}
    result = profiled(tmp_path / "run", "kokkos_sampler", tool, KOKKOSCOPE_PROFILE=0, **env)
    (tmp_path / "job.log").write_text(result.out)
    stored = result.file("*.json") if as_json else "job.log"
    assert "Kernels were held back by the sampler: " in (result.err if as_json else result.out)
    assert (
        "held back by the sampler"
        in kokkoscope(tmp_path, "diff", "--fail-above=5", stored, stored, code=2).err
    )


def test_diff_shows_no_launch_counts_and_only_the_kernels_of_which_every_call_passed(folder, selector):
    rows = {"kokkos_sampler": [], "kernel_filter": ["sort"]}[selector]
    found = json.loads(kokkoscope(folder, "diff", "--format=json", "whole", "part").out)
    assert found["verdict"] is None and [it["name"] for it in found["times"]] == ["whole run", *rows]
    assert "launches" not in [it["quantity"] for it in found["counts"]]


def test_the_page_takes_no_held_back_time_for_the_programs_own(tmp_path, page):
    (tmp_path / "page.html").write_text(
        report(profiled(tmp_path / "run", "kokkos_sampler", "space_time_stack").folder, "html")
    )
    page.goto((tmp_path / "page.html").as_uri())
    text = page.inner_text("main")
    assert "In kernels that passed" in text and "steps cannot be counted" in text
    assert "outside Kokkos" not in text and "no known pattern" not in text
