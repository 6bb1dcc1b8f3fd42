"""A profile knows that a gate has held back kernels, and nothing false follows from it."""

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
GATES = {"kokkos_sampler": "the sampler", "kernel_filter": "the kernel filter"}


def gated(folder, *tools, patterns="sort", script=LOOP, **env):
    (folder.parent / "patterns").write_text(patterns)
    return play(folder, list(tools), script, ENV | env)


@pytest.mark.parametrize("gate", GATES)
def test_a_report_says_so_and_has_no_steps_gaps_or_advice(tmp_path, gate):
    result = gated(tmp_path / "run", gate, "space_time_stack")
    found, text = analysis(result.folder), words(report(result.folder))
    assert (found["loop"], found["gaps"], found["advice"]) == (None, [], [])
    assert f"Kernels were held back by {GATES[gate]}: " in text and "outside Kokkos" not in text
    assert "No loop: steps cannot be counted where kernels were held back." in text
    assert all("held back" in report(result.folder, form) for form in ("csv", "folded", "hatchet", "html"))
    assert "held back" in report(result.folder, "text", "--from=0.001")
    assert result.json("*.profile.json")["version"] == 3


@pytest.mark.parametrize("gate", GATES)
def test_check_diff_and_scaling_refuse_it(tmp_path, gate):
    gated(tmp_path / "part", gate, "space_time_stack")
    gated(tmp_path / "whole", "space_time_stack")
    (tmp_path / "limits.toml").write_text("per_step.launches = 9")
    for command in (
        "check --limits=limits.toml part",
        "diff --fail-above=900 whole part",
        "scaling whole part",
    ):
        assert f"held back by {GATES[gate]}" in kokkoscope(tmp_path, *command.split(), code=2).err
    counts = json.loads(kokkoscope(tmp_path, "diff", "--format=json", "whole", "part").out)["counts"]
    assert "launches" not in [it["quantity"] for it in counts]


@pytest.mark.parametrize(
    ("tools", "env", "gates"),
    [
        (["kernel_filter", "kokkos_sampler", "kernel_timer"], {}, ["filter", "sampler"]),
        (["chain", "kernel_timer", "kokkos_sampler", "hwm"], {}, None),
        (["kokkos_sampler", "chain", "kernel_timer"], {"KOKKOS_TOOLS_SAMPLER_SKIP": 0}, None),
    ],
)
def test_only_a_gate_to_the_left_that_rejects_a_kernel_counts(tmp_path, tools, env, gates):
    assert gated(tmp_path / "run", *tools, **env).json("*.profile.json").get("held_back_by") == gates


def test_a_tool_that_a_foreign_gate_has_loaded_knows_it(tmp_path):
    script = """
        k.call("init_library", 1, c_uint64(20240906), 0, None)
        k.kernel("a"); k.call("finalize_library")
    """
    result = gated(tmp_path / "run", "kernel_timer", script=script, NO_INIT=1)
    assert result.json("*.profile.json")["held_back_by"] == ["other"]


def test_one_gated_rank_marks_the_merged_run(tmp_path):
    for rank, tools in enumerate([["space_time_stack"], ["kokkos_sampler", "space_time_stack"]]):
        gated(tmp_path / "run", *tools, PMI_RANK=rank, PMI_SIZE=2)
    found = analysis(tmp_path / "run")
    assert (found["loop"], found["gaps"], found["advice"]) == (None, [], []) and "held back" in found[
        "warnings"
    ][0]


@pytest.mark.parametrize("as_json", [0, 1])
@pytest.mark.parametrize("tool", ["space_time_stack", "kernel_timer"])
def test_the_classic_outputs_say_so_and_read_back_so(tmp_path, tool, as_json):
    env = {"KOKKOS_TOOLS_TIMER_JSON": 1, "KOKKOS_PROFILE_EXPORT_JSON": 1} if as_json else {}
    result = gated(tmp_path / "run", "kokkos_sampler", tool, KOKKOSCOPE_PROFILE=0, **env)
    (tmp_path / "job.log").write_text(result.out)
    stored = result.file("*.json") if as_json else "job.log"
    assert "Kernels were held back by the sampler: " in (result.err if as_json else result.out)
    assert (
        "held back by the sampler"
        in kokkoscope(tmp_path, "diff", "--fail-above=5", stored, stored, code=2).err
    )


@pytest.mark.parametrize(("gate", "rows"), [("kokkos_sampler", []), ("kernel_filter", ["sort"])])
def test_diff_shows_only_the_kernels_of_which_every_call_passed(tmp_path, gate, rows):
    gated(tmp_path / "part", gate, "space_time_stack")
    gated(tmp_path / "whole", "space_time_stack")
    found = json.loads(kokkoscope(tmp_path, "diff", "--format=json", "whole", "part").out)
    assert found["verdict"] is None and [it["name"] for it in found["times"]] == ["whole run", *rows]


def test_the_page_takes_no_held_back_time_for_the_programs_own(tmp_path, page):
    (tmp_path / "page.html").write_text(
        report(gated(tmp_path / "run", "kokkos_sampler", "space_time_stack").folder, "html")
    )
    page.goto((tmp_path / "page.html").as_uri())
    text = page.inner_text("main")
    assert "In kernels that passed" in text and "steps cannot be counted" in text
    assert "outside Kokkos" not in text and "no known pattern" not in text
