"""`kokkoscope run` as a gate in CI: its verdict, its exit code and its annotations."""

import re

import pytest
from harness import ROOT, kokkos_program
from sanitizer_cases import CASES, gate, last_line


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
