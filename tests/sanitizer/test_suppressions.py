"""A file of suppressions hides the findings that it names, and a bad file fails the run."""

import pytest
from harness import run
from sanitizer_cases import gate, last_line

SUPPRESSIONS = "KOKKOSCOPE_DUALVIEW_SUPPRESSIONS"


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
