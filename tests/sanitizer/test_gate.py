"""`kokkoscope run` as a gate: its verdict, suppressions, annotations, and the stop at the first error."""

import re
import signal

import pytest
from harness import ROOT, kokkos_program, run
from harness.command import kokkoscope
from sanitizer_cases import CASES, HEADING, ORDER_CASES

SUPPRESSIONS = "KOKKOSCOPE_DUALVIEW_SUPPRESSIONS"
HALT = {"KOKKOSCOPE_HALT_ON_ERROR": 1}


def gate(folder, *command, tool="sanitizer", **options):
    return kokkoscope(folder, "run", "--tool", tool, "-o", "out", "--", *command, **options)


def last_line(result):
    return result.err.splitlines()[-1]


@pytest.mark.parametrize("tool", ["sanitizer", "dualview"])
@pytest.mark.parametrize(
    ("script", "code", "verdict"),
    [
        ("$0 mirror_is_old fixed", 0, "passed: 0 errors, 0 warnings"),
        ("$0 iterations_stop_early_at_a_flag", 0, "passed: 0 errors, 1 warning"),
        ("$0 exit_at_once_after_finalize fixed", 0, "passed: 0 errors, 0 warnings"),
        ("$0 mirror_is_old fixed; $0 kernels_of_the_host_only", 0, "passed: 0 errors, 0 warnings"),
        ("$0 mirror_is_old; true", 66, "failed: 1 error, 0 warnings"),
        ("$0 exit_with_3 fixed", 3, "failed: 0 errors, 0 warnings; the command ended with exit status: 3"),
        ("true", 2, "failed: 0 errors, 0 warnings; nothing was checked"),
        ("$0 kernels_of_the_host_only", 2, "failed: 0 errors, 0 warnings; no kernel ran on the fake GPU"),
        ("$0 abort_later fixed; true", 2, "failed: 0 errors, 0 warnings; a process died before its report"),
        (
            "$0 mirror_is_old fixed; KOKKOSCOPE_SANITIZE=0 $0 mirror_is_old",
            2,
            "failed: 0 errors, 0 warnings; some processes were not checked",
        ),
    ],
)
def test_the_gate_passes_only_a_whole_check_without_errors(tmp_path, program, tool, script, code, verdict):
    assert (
        last_line(gate(tmp_path, "sh", "-c", script, program, tool=tool, code=code))
        == f"kokkoscope: {verdict}"
    )


def test_a_program_that_is_not_on_the_fake_gpu_fails_the_gate(tmp_path):
    assert "configure it with `kokkoscope cmake`" in gate(tmp_path, kokkos_program("tour"), code=2).err


def test_the_exit_code_0_turns_the_gate_off_and_says_so(tmp_path):
    assert "not judged" in last_line(gate(tmp_path, "true", env={"KOKKOSCOPE_DUALVIEW_EXIT_CODE": 0}))


def test_a_command_is_named_by_its_program_and_files_and_not_by_other_arguments(tmp_path, program):
    (tmp_path / "in.melt").touch()
    result = gate(tmp_path, program, "old_bug_and_new_bug", "--token=hunter2", "in.melt", code=66)
    assert f"made by: {program} ... in.melt\n" in result.err
    assert not any(b"hunter2" in file.read_bytes() for file in result.files("out/*"))


def test_the_offered_line_hides_an_old_bug_and_not_a_new_one_beside_it(tmp_path, program):
    old = gate(tmp_path, program, "old_bug_and_new_bug", "fixed", code=66)
    (line,) = old.text("out/suppressions.txt").splitlines()
    assert f"suppress with: {line}\n" in old.err
    env = {SUPPRESSIONS: "out/suppressions.txt"}
    assert "1 suppressed" in gate(tmp_path, program, "old_bug_and_new_bug", "fixed", env=env).err
    new = gate(tmp_path, program, "old_bug_and_new_bug", env=env, code=66)
    assert '"temperature"(2)' in new.err and '"temperature"(1)' not in new.err
    assert old.text("out/suppressions.txt") == f"{line}\n"


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("stale-mirror function=mirror_is_old", 0),
        ("* file=programs/mirrors.hpp  # Known.", 0),
        ('stale-* label="heat" file=*.hpp', 0),
        ("stale-mirror file=irrors.hpp", 66),
        ("stale-mirror function=main", 66),
        ("race function=mirror_is_old", 66),
    ],
)
def test_a_line_matches_a_function_or_a_file_and_is_reported_if_unused(tmp_path, program, line, code):
    (tmp_path / "known").write_bytes(f"\ufeff\r\n{line}\r\n".encode())
    alone = run(tmp_path, (), [program, "mirror_is_old"], {SUPPRESSIONS: "known"}, code=code)
    script = f"{program} mirror_is_old; {program} mirror_is_old fixed"
    gated = gate(tmp_path, "sh", "-c", script, env={SUPPRESSIONS: "known"}, code=code)
    for result in (alone, gated):
        assert (f"nused suppression: known:2: {line}" in result.err) == (code == 66)


@pytest.mark.parametrize(
    "line", [None, "stale-mirorr:x", "race", "race line=3", 'race label="x', "race id=1 id=2"]
)
def test_a_bad_file_of_suppressions_fails(tmp_path, program, line):
    if line:
        (tmp_path / "known").write_text(f"{line}\n")
    command, env = [program, "mirror_is_old", "fixed"], {SUPPRESSIONS: "known"}
    cause = "known:1: " if line else "cannot read known"
    assert cause in run(tmp_path, (), command, env, code=66).err
    refused = gate(tmp_path, *command, env=env, code=2)
    assert cause in refused.err and not refused.out
    inside = gate(tmp_path, "sh", "-c", f"{SUPPRESSIONS}=known {program} mirror_is_old fixed; true", code=2)
    assert last_line(inside).endswith("the suppressions file is bad")


def test_a_finding_is_an_annotation_on_its_line_under_github_actions(tmp_path, program):
    file, line = CASES["mirror_is_old"].expected[3].split(":")
    err = gate(
        tmp_path,
        program,
        "mirror_is_old",
        env={"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": ROOT / "tests"},
        code=66,
    ).err
    (annotation,) = re.findall(r"^\s*::.*", err, re.MULTILINE)
    assert annotation.startswith(
        f'::error file=sanitizer/programs/{file},line={line},title=stale-mirror of "heat"(0)::'
    )
    assert "%0Afix: deep_copy()" in annotation
    assert "::error" not in gate(tmp_path, program, "mirror_is_old", code=66).err


def test_the_first_error_aborts_on_request(tmp_path, program):
    result = run(tmp_path, (), [program, "old_bug_and_new_bug"], HALT, code=-signal.SIGABRT)
    assert len(HEADING.findall(result.err)) == 1 and not result.out
    assert run(tmp_path, (), [program, "iterations_stop_early_at_a_flag"], HALT).code == 0


@pytest.mark.native
@pytest.mark.parametrize(
    "name",
    [
        "mirror_is_old",
        "functor_follows_a_pointer_to_an_object",
        "unused_member_is_copied_and_then_one_is_used",
        "threads_fill_a_histogram_in_scratch",
    ],
)
def test_gdb_then_has_the_faulty_line_on_the_stack(tmp_path, program, order_program, name):
    command = ["gdb", "-batch", "-ex", "run", "-ex", "backtrace", "--args"]
    out = run(tmp_path, (), [*command, program if name in CASES else order_program, name], HALT).out
    assert "SIGABRT" in out and re.search(
        rf"^#.*/{(CASES | ORDER_CASES)[name].expected[3]}$", out, re.MULTILINE
    )
