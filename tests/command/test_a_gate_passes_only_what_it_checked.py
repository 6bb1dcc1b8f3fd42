"""`check` and `diff --fail-above` refuse a run whose files lack something."""

import pytest
from harness import play
from harness.command import (
    MIB,
    kernel,
    kokkoscope,
    on_gpu,
    profile,
    report,
    save,
    scheduled,
    space,
    words,
)

STEPS = [("for", "a", 0.01)] * 10


def ranks(numbers, **more):
    return [
        profile(1, kernel("a", 0.5), rank=it, size=4, spaces=[space("Host", u=MIB)], **more) for it in numbers
    ]


def check(folder, run, code, limits='peak_memory.Host = "1 GiB"'):
    (folder / "limits.toml").write_text(limits)
    done = kokkoscope(folder, "check", "--limits=limits.toml", run, code=code)
    return words(done.out + done.err)


def diff(folder, old, new, code):
    done = kokkoscope(folder, "diff", "--fail-above=1000", old, new, code=code)
    return words(done.err)


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_run_with_missing_ranks_is_refused(tmp_path, is_merged):
    save(tmp_path / "whole", *ranks(range(4)))
    save(tmp_path / "part", *ranks([0, 2]))
    (tmp_path / "merged.profile.json").write_text(report(tmp_path / "part", "json"))
    part, why = "merged.profile.json" if is_merged else "part", "Missing ranks: 1, 3 (2 of 4)"
    assert "0 of 1 limit broken" in check(tmp_path, "whole", 0) and diff(tmp_path, "whole", "whole", 0) == ""
    assert why in check(tmp_path, part, 2)
    assert f"the new run. {why}" in diff(tmp_path, "whole", part, 2)
    assert f"the old run. {why}" in diff(tmp_path, part, "whole", 2)


def test_without_a_gate_missing_ranks_are_named_and_the_rest_is_compared(tmp_path):
    save(tmp_path / "part", *ranks([1, 2, 3]))
    said = words(kokkoscope(tmp_path, "diff", "part", "part").out)
    assert "Missing ranks: 0 (1 of 4)" in said and "no verdict" not in said


def test_a_run_with_a_damaged_file_is_refused(tmp_path):
    save(tmp_path / "run", *ranks(range(4)))
    (tmp_path / "run" / "other.profile.json").touch()
    why = "run/other.profile.json is empty"
    assert why in check(tmp_path, "run", 2) and why in diff(tmp_path, "run", "run", 2)


@pytest.mark.parametrize("tool", ["space_time_stack", "kernel_timer"])
@pytest.mark.parametrize(
    ("ending", "env", "why"),
    [
        ("", {"PMI_RANK": 0, "PMI_SIZE": 4}, "Missing ranks: 1-3 (3 of 4)"),
        (
            "k.push('r'); kill('SIGTERM')",
            {"KOKKOSCOPE_CATCH_SIGNALS": 1},
            "Partial profile (SIGTERM), inside: r",
        ),
    ],
)
def test_a_log_of_one_rank_or_of_part_of_a_run_is_refused(tmp_path, tool, ending, env, why):
    (tmp_path / "job.log").write_text(
        play(tmp_path, tool, f"k.kernel('a', 0.01); {ending}", env, code=None).out
    )
    assert why in diff(tmp_path, "job.log", "job.log", 2)


@pytest.mark.parametrize(
    ("timing", "why"),
    [
        (on_gpu(0.5, 0.5, dropped=7), "28 device records were dropped"),
        ({"timing": ["stopped"]}, "CUPTI failed"),
    ],
)
def test_lost_gpu_times_stop_a_comparison_but_not_a_count(tmp_path, timing, why):
    save(tmp_path / "old", *ranks(range(4), **on_gpu(0.5, 0.5)))
    save(tmp_path / "new", *ranks(range(4), **timing))
    assert why in diff(tmp_path, "old", "new", 2) and "0 of 1 limit broken" in check(tmp_path, "new", 0)


def test_a_limit_per_step_needs_the_loop_of_every_rank(tmp_path):
    save(tmp_path / "run", scheduled(*STEPS, rank=0), scheduled(("for", "a", 0.1), rank=1))
    assert "these ranks have no loop: 1" in check(tmp_path, "run", 2, "per_step.launches = 5")


def test_every_repeat_must_keep_the_limits(tmp_path):
    for turn, size in enumerate([1, 1, 3], 1):
        memory = [space("Host", u=size * MIB)]
        save(tmp_path / "run", profile(turn, job=f"x-repeat-{turn}-of-3", after=10 * turn, spaces=memory))
    assert "All 3 repeats were checked. This is number 3." in check(
        tmp_path, "run", 1, 'peak_memory.Host = "2 MiB"'
    )
    assert "0 of 1 limit broken" in check(tmp_path, "run", 0)


def test_the_longest_program_of_a_repeat_does_not_answer_for_the_others(tmp_path):
    for turn in 1, 2:
        for seconds in 1, 2:
            run = {"job": f"x-repeat-{turn}-of-2", "after": 10 * turn + seconds}
            save(tmp_path / "run", profile(seconds, spaces=[space("Host", u=MIB)], **run))
    assert "2 Kokkos runs in a repeat: choose with --run NUMBER" in check(tmp_path, "run", 2)


def test_files_with_no_figure_in_common_are_refused(tmp_path):
    script = "k.alloc('u', 0x1000, 64); k.kernel('a', 0.01)"
    play(tmp_path / "old", "kernel_timer", script, {"KOKKOS_TOOLS_TIMER_BINARY": 1})
    play(tmp_path / "new", "memory_events", script)
    assert "no figure in common" in diff(tmp_path, "old", "new", 2)
