"""Programs that check themselves: each case of programs/, and the process around a finding."""

import re
import resource
import shutil
import signal

import pytest
from harness import run
from harness.command import kokkoscope
from sanitizer_cases import CASES, HEADING, UNCHECKED, check_case, check_clean

ONE_ERROR = [("error", "stale-mirror")]
LATE_RACE = ["race_is_in_the_last_of_many_steps", "fixed"]


@pytest.mark.parametrize("name", CASES)
def test_a_bug_is_named_at_its_line_and_correct_code_is_not(tmp_path, program, filler, name):
    check_case(tmp_path, program, name, filler)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("case", "code"), [("exit_with_3", 3), ("exit_at_once", 66), ("abort_later", -signal.SIGABRT)]
)
def test_an_error_is_printed_at_once_and_changes_only_an_exit_code_of_0(tmp_path, program, case, code):
    assert HEADING.findall(run(tmp_path, (), [program, case], code=code).err) == ONE_ERROR


def test_a_forked_child_does_not_inherit_the_errors_of_its_parent(tmp_path, program):
    result = run(tmp_path, (), [program, "fork_a_clean_child"], code=66)
    assert result.out.split() == ["0", "0"] and result.err.count("in 1 kernel") == 1


def test_the_variable_turns_checking_off_and_says_so(tmp_path, program):
    result = run(tmp_path, (), [program, "mirror_is_old"], UNCHECKED)
    assert result.err == "KokkosP: sanitizer: nothing is checked: KOKKOSCOPE_SANITIZE is 0\n"


@pytest.mark.parametrize("code", [0, 7])
def test_the_exit_code_can_be_chosen(tmp_path, program, code):
    result = run(tmp_path, (), [program, "mirror_is_old"], {"KOKKOSCOPE_DUALVIEW_EXIT_CODE": code}, code=code)
    assert HEADING.findall(result.err) == ONE_ERROR


def test_a_suppressed_finding_is_counted_and_fails_nothing(tmp_path, program):
    (tmp_path / "known").write_bytes(b"\xef\xbb\xbf# Meant.\r\n\r\nstale-mirror:h*t\r\n")
    result = run(tmp_path, (), [program, "mirror_is_old"], {"KOKKOSCOPE_DUALVIEW_SUPPRESSIONS": "known"})
    assert result.err == "KokkosP: sanitizer: 0 errors, 0 warnings in 1 kernel, 1000 suppressed\n"


def test_a_label_stays_text(tmp_path, program):
    err = run(tmp_path, (), [program, "odd_label"], code=66).err
    assert "\x1b" not in err and re.search(r'of "<b>.*\[31m.*"\(1\)', err)


def test_the_fake_gpu_is_one_device_with_the_id_0(tmp_path, program):
    assert run(tmp_path, (), [program, "ask_for_devices"]).out.split() == ["1", "0"]


@pytest.mark.native
def test_a_run_without_room_for_the_shadow_says_so_and_fails(tmp_path, program):
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (600 << 20,) * 2)}
    assert run(tmp_path, (), [program, "large_view"], UNCHECKED, **limit).out.split() == [str(300 << 20)]
    result = run(tmp_path, (), [program, "large_view"], code=1, **limit)
    assert 'cannot allocate the shadow memory for "large"' in result.err


@pytest.mark.native
def test_valgrind_finds_no_fault_in_a_checked_program(tmp_path, program):
    valgrind = [shutil.which("valgrind"), "--quiet", "--error-exitcode=9"]
    check_clean(run(tmp_path, (), [*valgrind, program, "mirror_is_old", "fixed"]).err)


@pytest.mark.native
def test_gdb_sees_no_signal(tmp_path, program):
    result = run(tmp_path, (), ["gdb", "-batch", "-ex", "run", "--args", program, "mirror_is_old"])
    assert "exited with code 0102" in result.out and HEADING.findall(result.err) == ONE_ERROR


def test_run_gathers_the_findings_of_all_processes(tmp_path, program, page):
    names = ["mirror_is_old", "mirror_is_old", "pointer_passes_the_end", "snapshot_is_meant_to_be_old"]
    script = "; ".join(f"{program} {name}" for name in names)
    result = kokkoscope(tmp_path, "run", "--tool", "sanitizer", "-o", ".", "--", "sh", "-c", script, code=66)
    assert len(result.files("*.sanitizer.json")) == len(names)
    assert re.search(r"^Sanitizer.*2 errors, 0 warnings", result.err, re.MULTILINE)
    page.goto(result.file("report.html").as_uri())
    assert sorted(page.locator(".card h3").all_inner_texts()) == [
        "out-of-bounds: odd(7)",
        "stale-mirror: heat(0)",
    ]


def test_a_process_that_dies_leaves_its_findings(tmp_path, program):
    result = run(tmp_path, "sanitizer", [program, "abort_later"], code=-signal.SIGABRT)
    file = result.json("*.sanitizer.json")
    assert file["partial"] and [it["rule"] for it in file["findings"]] == ["stale-mirror"]


@pytest.mark.parametrize("tool", ["sanitizer", "dualview"])
def test_a_run_that_is_not_checked_is_not_called_clean(tmp_path, program, tool):
    command = ["run", "--tool", tool, "-o", ".", "--", program, "cleared_side_is_read", "fixed"]
    result = kokkoscope(tmp_path, *command, env=UNCHECKED, code=2)
    assert "rebuild it" in result.json(f"*.{tool}.json")["nothing_checked"] and "rebuild it" in result.err


def test_another_tool_works_beside_the_sanitizer(tmp_path, program):
    result = run(tmp_path, "space_time_stack", [program, "mirror_is_old"], code=66)
    assert "warm" in result.out and HEADING.findall(result.err) == ONE_ERROR


def test_a_run_says_how_many_kernels_it_has_sampled(tmp_path, program):
    words = r"in 12 kernels; (\d+) kernels not fully checked for races; KOKKOSCOPE_SANITIZE=all checks all"
    alone = re.search(words, run(tmp_path, (), [program, *LATE_RACE]).err)[1]
    gathered = kokkoscope(tmp_path, "run", "--tool", "sanitizer", "-o", ".", "--", program, *LATE_RACE)
    assert re.search(f"Sanitizer: 0 errors, 0 warnings {words}", " ".join(gathered.err.split()))[1] == alone
    assert gathered.json("*.sanitizer.json")["kernels_sampled"] == int(alone) > 0


def test_one_setting_checks_every_launch(tmp_path, program):
    err = run(tmp_path, (), [program, *LATE_RACE], {"KOKKOSCOPE_SANITIZE": "all"}, code=66).err
    assert HEADING.findall(err) == [("error", "race")] and "not fully checked" not in err
    assert "iteration 1 and iteration 0 both wrote it" in err
